"""`afterturn nodes`: where a store lives, and the two ends of a move."""

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations import moves
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import say, store_option, warn


@click.group()
def nodes() -> None:
    """Find a store's node, and move it to another."""


@nodes.command()
@store_option
def where(store: str | None) -> None:
    """Name the node on which a store is placed."""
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
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Default: no limit.")
def pause(store: str | None, timeout: float | None) -> None:
    """Finish a store's work under way, and then let nothing write it here. New events wait."""
    with Client() as client:
        name = client.store(store).name
        dead = moves.pause(client, name, timeout)
    say(f"Paused {name}. It can be exported.")
    if dead:
        warn(f"{counted(dead, 'dead letter')} will not move; to retry, resume the store here first")


@nodes.command()
@store_option
def resume(store: str | None) -> None:
    """Let this node write a store, once no other node does."""
    with Client() as client:
        moves.resume(client, name := client.store(store).name)
    say(f"Resumed {name}.")
