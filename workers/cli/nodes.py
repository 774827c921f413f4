"""`afterturn nodes`: finding the node of a store, and moving a store between nodes."""

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations import moves
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import say, store_option, warn


@click.group()
def nodes() -> None:
    """Find a store's node, or move the store to another."""


@nodes.command()
@store_option
def where(store: str | None) -> None:
    """Print the name and URL of the node that a store is placed on."""
    client = Client()
    client.require_local()
    if client.node.is_single:
        say("This is a single node.")
        return
    placement = client.node.placement()
    node = placement.node_of(client.store(store).name)
    say(f"{node} {placement.urls[node]}")


@nodes.command()
@store_option
@click.option(
    "--timeout",
    type=click.FloatRange(0),
    metavar="SECONDS",
    help="Stop waiting after this long. Default: no limit.",
)
def pause(store: str | None, timeout: float | None) -> None:
    """Prepare a store for a move: finish its running work, then refuse writes on this node. New events wait."""
    with Client() as client:
        name = client.store(store).name
        dead = moves.pause(client, name, timeout)
    say(f"Paused {name}. It can be exported.")
    if dead:
        warn(f"{counted(dead, 'dead letter')} will not move; to retry, resume the store here first")


@nodes.command()
@store_option
def resume(store: str | None) -> None:
    """Finish a move: let this node write the store, provided that no other node still does."""
    with Client() as client:
        moves.resume(client, name := client.store(store).name)
    say(f"Resumed {name}.")
