"""The stages of the pipeline: intake, extract, validate, dream, evolve and deliver.

Each is a package whose `stage.py` opens with `run(context, jobs) -> list[Ending]`. It is given a batch of
one store's jobs, and returns one ending for each. Its steps follow in this order and under these names,
and a stage leaves out those that it does not need:

1. `_read` loads what the jobs work on, from the outbox or the store.
2. `_plan` decides what to change. It runs outside the store's lock, because it may call a model.
3. `_commit` writes the plan under the lock, after checking that what was read still holds.
4. `_follow_up` returns the jobs to queue next. They reach the ledger in the endings.

A job can be delivered again after a crash, so running it twice must change nothing twice. A stage never
writes to the ledger: `runner.py` does that, and turns an exception into a retry.

To add a stage, add a member to `contracts.jobs.Stage`, a package of this shape, and an entry in
`runner.STAGES`. `feedback/` is not a stage: it holds the part of validation that applies corrections.
"""
