"""Commands that undo commits, and rebuild stores from their sources."""

from collections.abc import Sequence
from typing import Any

import click

from afterturn.contracts.repairs import MemoryChange, Rebuild, Rebuilds
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home.waiting import report_once
from afterturn.pipeline.operations.status import Watch
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_option,
    timeout_option,
    warn,
)
from afterturn.workers.cli.progress import progress_bar
from afterturn.workers.cli.whole_home import client_of_whole_home


@click.command()
@click.argument("commit")
@store_option
@timeout_option
@json_option
def show(commit: str, store: str | None, timeout: float | None, as_json: bool) -> None:
    """Show a commit, with a diff of each file that it changed."""
    shown = Client(timeout=timeout).store(store).show(commit)
    if as_json:
        print_json(shown)
        return
    say(f"{shown.id}  {shown.at.isoformat(timespec='seconds')}  {shown.stage}: {shown.summary}")
    if shown.model:
        say(f"Model {shown.model}, prompt {shown.prompt}")
    if shown.memories:
        _print_changes(shown.memories, "")
    for file in shown.files:
        say(f"\n{file.diff}")


@click.command()
@click.argument("commits", metavar="[COMMIT]...", nargs=-1)
@click.option("--since", metavar="TIME", help="Undo commits made at or after this time.")
@click.option("--until", metavar="TIME", help="Undo commits made up to this time.")
@click.option("--session", help="Undo everything learned from this session.")
@click.option("--user", help="The session's user, if several users have a session of that name.")
@click.option("--model", help="Undo what this model extracted. The messages can be extracted again.")
@click.option(
    "--prompt",
    metavar="VERSION",
    help="Undo what this prompt version extracted. The messages can be extracted again.",
)
@click.option("--dry-run", "--preview", is_flag=True, help="Only show what would change.")
@click.option("--preview-id", metavar="ID", help="Revert only if it still does what this dry run showed.")
@click.option("--yes", "-y", is_flag=True, hidden=True, expose_value=False)
@store_option
@json_option
def revert(
    commits: Sequence[str], dry_run: bool, store: str | None, as_json: bool, **conditions: Any
) -> None:
    """Undo commits, keeping later work. The revert is itself a commit, so it can be undone too."""
    result = Client().store(store).revert(*commits, dry_run=dry_run, **conditions)
    if as_json:
        print_json(result)
    else:
        _print_changes(result.changes, "No memory changes.")
        for path in result.files:
            say(f"undone  {path}")
        say(f"Reverted, as commit {result.commit}." if result.commit else "Nothing was changed.")
        if dry_run and (result.changes or result.files):
            say(f"To revert exactly this, give --preview-id {result.preview_id} in place of --dry-run.")
    for warning in result.warnings:
        warn(warning)
    for conflict in result.conflicts:
        warn(f"conflict: {conflict.path} is left as it is, because {conflict.reason}")
    raise SystemExit(1 if result.conflicts and not dry_run else 0)


@click.command()
@click.option("--all-stores", is_flag=True, help="Rebuild every store.")
@click.option("--apply", is_flag=True, help="Replace the store's memories with the result, in one commit.")
@click.option("--preview-id", metavar="ID", help="The preview to apply. The default is the latest.")
@click.option("--estimate", is_flag=True, help="Only say what it would cost.")
@click.option("--cancel", is_flag=True, help="Stop a rebuild, and discard its results.")
@click.option("--no-wait", is_flag=True, help="Queue the work, print its progress and return.")
@store_option
@json_option
def reconsolidate(
    all_stores: bool,
    apply: bool,
    preview_id: str | None,
    estimate: bool,
    cancel: bool,
    no_wait: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Extract a store's memories again from its messages, and show what would change.

    It uses the current reasoner, prompts and schema. The store changes only with --apply.
    """
    from afterturn.pipeline.ledger.statistics import rebuild_progress
    from afterturn.pipeline.operations.repair import reconsolidation, shadow

    with client_of_whole_home() as client:
        names = client.stores.names() if all_stores else [client.store(store).name]
        estimates = [shadow.estimate(client.stores.existing(name), client.settings) for name in names]
        results: list[Rebuild] = []
        if cancel:
            with Watch(client.settings) as watch:
                ended = sum(shadow.cancel(client.stores, watch.ledger, name) for name in names)
            click.echo(f"Cancelled {counted(ended, 're-consolidation')}.", err=as_json)
        else:
            messages, calls = sum(one.messages for one in estimates), sum(one.calls for one in estimates)
            tokens = sum(one.input_tokens + one.output_tokens for one in estimates)
            click.echo(
                f"Estimate: {counted(messages, 'message')}, {calls:,} model calls, {tokens:,} tokens.",
                err=as_json,
            )
        if not (cancel or estimate):
            with progress_bar("Rebuilding") as advance:
                report_obstacles = report_once(warn)

                def tick(watch: Watch) -> None:
                    report_obstacles(watch.obstacles())
                    states = [rebuild_progress(watch.ledger, name) for name in names]
                    advance(sum(s.jobs - s.pending for s in states), sum(s.jobs for s in states))

                lease = None if no_wait else client.lease
                results = reconsolidation.reconsolidate(
                    client.settings,
                    client.stores,
                    lease,
                    names,
                    apply=apply,
                    preview_id=preview_id,
                    tick=tick,
                )
                advance(1, 1)
    if as_json:
        print_json(Rebuilds(estimates=estimates, stores=results))
    else:
        for result in results:
            _print_rebuild(result)
    raise SystemExit(1 if any(result.dead for result in results) else 0)


def _print_rebuild(result: Rebuild) -> None:
    if result.pending:
        say(f"{result.store}: {result.jobs - result.pending:,} of {result.jobs:,} jobs so far.")
        return
    changes = [*result.added, *result.changed, *result.dropped]
    counts = f"{len(result.added):,} added, {len(result.changed):,} changed, {len(result.dropped):,} dropped"
    say(f"\n{result.store}: {counts}, {result.unchanged:,} unchanged")
    _print_changes(changes, "No difference.")
    if result.without_sources:
        kept = counted(result.without_sources, "memory", "memories")
        say(f"Kept and not rebuilt: {kept} whose messages are no longer kept (keep-sources).")
    if result.dead:
        say(f"{counted(result.dead, 'job')} failed; `afterturn dead list` says why.")
    elif result.commit or changes:
        say(
            f"Applied, as commit {result.commit}."
            if result.applied
            else f"This is preview {result.preview_id}. Run it with --apply to swap this in."
        )


def _print_changes(changes: Sequence[MemoryChange], empty: str) -> None:
    print_table(["change", "id", "text"], [(one.change, one.id, one.text) for one in changes], empty)
