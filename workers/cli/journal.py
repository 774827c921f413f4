"""Commands about a store's history and health."""

import click

from afterturn.contracts.results import Verifications
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.ledger_recovery import dismiss_rebuild
from afterturn.pipeline.operations.store_setup import rebuild_index
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_option,
    timeout_option,
)
from afterturn.workers.cli.whole_home import client_of_whole_home


@click.command()
@click.option("--all", "everything", is_flag=True, help="Include commits that changed no memory.")
@click.option("--limit", "-n", type=click.IntRange(1), help="Show at most this many commits.")
@store_option
@timeout_option
@json_option
def log(everything: bool, limit: int | None, store: str | None, timeout: float | None, as_json: bool) -> None:
    """List a store's commits, newest first."""
    commits = Client(timeout=timeout).store(store).log(all=everything, limit=limit)
    if as_json:
        print_json(commits)
    else:
        rows = [(c.id, c.at.isoformat(timespec="seconds"), c.stage, len(c.paths), c.summary) for c in commits]
        print_table(["commit", "at", "stage", "files", "summary"], rows, "No commits.")


@click.command()
@click.option("--store", metavar="NAME", help="The store to check. Default: every store.")
@timeout_option
@json_option
def verify(store: str | None, timeout: float | None, as_json: bool) -> None:
    """Check that the files, the journal and the index agree. The exit status is 1 if they do not."""
    client = client_of_whole_home(timeout)
    if client.remote and not store:
        raise click.UsageError("on a server, name the store to verify with --store")
    checked = [client.store(name).verify() for name in ([store] if store else client.stores.names())]
    result = Verifications(ok=not any(one.damage for one in checked), stores=checked)
    if as_json:
        print_json(result)
    else:
        for one in checked:
            totals = f"commits: {one.commits:,}, memories: {one.memories:,}, messages: {one.messages:,}"
            say(f"{one.store}: DAMAGED" if one.damage else f"{one.store}: whole ({totals})")
            for line in [*one.damage, *(f"{path} was edited by hand" for path in one.edits)]:
                say(f"  {line}")
        if not checked:
            say("No stores yet.")
    raise SystemExit(0 if result.ok else 1)


@click.command()
@click.option("--store", metavar="NAME", help="The store to repair. Default: every store.")
@json_option
def repair(store: str | None, as_json: bool) -> None:
    """Mend damaged journals. Without --store, also dismiss the notice of a rebuilt ledger."""
    client = client_of_whole_home()
    if client.remote and not store:
        raise click.UsageError("on a server, name the store to repair with --store")
    results = [client.store(name).repair() for name in ([store] if store else client.stores.names())]
    dismissed = not store and dismiss_rebuild(client.settings)
    if as_json:
        print_json(results)
        return
    for one in (repaired := [one for one in results if one.repaired]):
        if one.kept:
            say(
                f"{one.store}: repaired (lines restored: {len(one.restored)}); `afterturn verify` checks the rest"
            )
        else:
            say(f"{one.store}: this node's cache was damaged, and was fetched again from the database")
    if not repaired:
        say("No journal is damaged.")
    if dismissed:
        say("Dismissed the notice of the ledger's rebuild.")


@click.command()
@store_option
def reindex(store: str | None) -> None:
    """Rebuild a store's index from its files."""
    client = Client()
    chosen = client.stores.open_as_is(client.store(store).name)
    rebuild_index(chosen)
    say(f"Rebuilt the index of {chosen.name}.")
