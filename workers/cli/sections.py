"""The commands, in the sections and the order in which `afterturn --help` lists them.

`--help` prints this table and imports no command, because importing them all takes most of a second.
To add a command, write its function in a module of this package and give it a row here.
"""

from typing import NamedTuple


class CommandRow(NamedTuple):
    name: str
    function: str
    """Where the command is defined in this package, as `module.function`."""
    summary: str


SECTIONS = {
    "Everyday": [
        CommandRow("recall", "recall.recall", "Search a store for what is relevant to a query."),
        CommandRow("profile", "recall.profile", "Show who a user is and what they want."),
        CommandRow("remember", "memories.remember", "Store one memory, word for word."),
        CommandRow("list", "memories.list_memories", "List a store's memories."),
        CommandRow("feedback", "feedback.feedback", "Correct or confirm memories in plain words."),
        CommandRow("update", "update.update", "Change a memory's text, tags, metadata or expiry."),
        CommandRow("forget", "memories.forget", "Archive a memory, so that it is not recalled again."),
        CommandRow("ingest", "ingest.ingest", "Learn from conversations in files or folders."),
        CommandRow("status", "jobs.status", "Show which processes run and how much work is pending."),
    ],
    "Setting up": [
        CommandRow("demo", "demo.demo", "See afterturn at work, in a temporary folder."),
        CommandRow("install", "hosts.install", "Connect an agent host to afterturn."),
        CommandRow("uninstall", "hosts.uninstall", "Disconnect an agent host."),
        CommandRow("mcp", "mcp.mcp", "Serve a store to an MCP client."),
        CommandRow("doctor", "doctor.doctor", "Check the setup, and say how to fix each problem."),
        CommandRow("eval", "evaluation.eval_command", "Measure memory on your own events and questions."),
    ],
    "Inspecting memories": [
        CommandRow("read", "recall.read", "Show a memory with its sources, or a whole message."),
        CommandRow("why", "evidence.why", "Show a memory's evidence, checks and history."),
        CommandRow("timeline", "evidence.timeline", "Show how the facts about an entity have changed."),
        CommandRow("summary", "recall.summary", "Summarise a store or a session."),
        CommandRow("events", "event_history.events", "Find events by user, session, time or text."),
        CommandRow("event", "event_history.event", "Show what was said in an event, and what came of it."),
        CommandRow("dropped", "evidence.dropped", "Show what validation rejected, and why."),
        CommandRow("check", "evidence.check", "Validate claims from a file, without storing them."),
    ],
    "Improving a store": [
        CommandRow("approve", "memories.approve", "Let a quarantined instruction take effect."),
        CommandRow("pin", "memories.pin", "Keep a memory in every prompt block."),
        CommandRow("unpin", "memories.unpin", "Make a pinned memory an ordinary one again."),
        CommandRow("dream", "dream.dream", "Merge duplicates and resolve conflicts now."),
        CommandRow("skills", "skills.skills", "List, add, approve and roll back skills."),
        CommandRow("schema", "schema.schema", "Choose the entities and properties that a store tracks."),
    ],
    "History and repair": [
        CommandRow("log", "journal.log", "List a store's commits."),
        CommandRow("changes", "changes.changes", "Follow the changes to memories and skills."),
        CommandRow("show", "repair.show", "Show what a commit changed."),
        CommandRow("revert", "repair.revert", "Undo commits, keeping later work."),
        CommandRow(
            "reconsolidate", "repair.reconsolidate", "Extract a store's memories again from its messages."
        ),
        CommandRow("verify", "journal.verify", "Check that files, journal and index agree."),
        CommandRow("repair", "journal.repair", "Mend a damaged journal."),
        CommandRow("reindex", "journal.reindex", "Rebuild a store's index from its files."),
    ],
    "Stores and users' data": [
        CommandRow("stores", "stores.stores", "List the stores, or change one's settings."),
        CommandRow("users", "stores.users", "List a store's users."),
        CommandRow("sessions", "stores.sessions", "List a store's sessions."),
        CommandRow("export", "portability.export", "Write a store, or one user's data, to a file."),
        CommandRow("import", "portability.import_", "Load an export or a MemFlywheel folder."),
        CommandRow("erase", "erase.erase_command", "Delete a session, a user or a memory permanently."),
    ],
    "Running a server": [
        CommandRow("up", "processes.up", "Run the whole pipeline and the HTTP API."),
        CommandRow("serve", "processes.serve", "Run only the HTTP API."),
        CommandRow("worker", "processes.worker", "Run the worker of one stage."),
        CommandRow("tokens", "tokens.tokens", "Create, list and revoke API tokens."),
        CommandRow("webhooks", "changes.webhooks", "Have a store's changes posted to an address."),
        CommandRow("backup", "backups.backup", "Write the whole home to a file, while it runs."),
        CommandRow("restore", "backups.restore", "Fill an empty home from a backup."),
        CommandRow("migrate", "migrate.migrate", "Copy the home into a cluster's database."),
    ],
    "Managing jobs": [
        CommandRow("wait", "jobs.wait", "Wait until no work is pending."),
        CommandRow("trace", "jobs.trace", "Follow one event through the stages."),
        CommandRow("dead", "jobs.dead", "List, retry or discard jobs that have failed."),
        CommandRow("pause", "control.pause", "Stop starting jobs."),
        CommandRow("resume", "control.resume", "Start jobs again after a pause."),
        CommandRow("budget", "control.budget", "Show token budgets and daily use."),
    ],
}
