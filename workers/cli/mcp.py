"""`afterturn mcp`."""

import os

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.home import store_name
from afterturn.pipeline.hosts.identity import store_for


@click.command()
@click.option("--store", metavar="NAME", help="Default: AFTERTURN_STORE, else this repository's own.")
def mcp(store: str | None) -> None:
    """Serve a store to an MCP client, over standard input and output."""
    from afterturn.workers.mcp.server import build_server

    with Client() as client:
        name = store_name(store) if store else store_for(client.settings.home, os.getcwd())
        build_server(client, lambda call, level: name).run("stdio")


COMMANDS = (mcp,)
