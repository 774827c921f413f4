"""`afterturn mcp`."""

import os

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.events.fields import user_name
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.hosts.identity import store_for
from afterturn.pipeline.hosts.users import default_user


@click.command()
@click.option(
    "--store",
    metavar="NAME",
    help="The store. Default: AFTERTURN_STORE, else the current repository's store.",
)
@click.option(
    "--user",
    metavar="USER",
    help="The user that every tool acts for. Default: AFTERTURN_USER, else none.",
)
def mcp(store: str | None, user: str | None) -> None:
    """Serve a store to an MCP client, over standard input and output."""
    import anyio

    from afterturn.workers.mcp.server import ToolScope, build_server
    from afterturn.workers.mcp.stdio import serve_stdio

    with Client() as client:
        name = store_name(store) if store else store_for(client.settings.home, os.getcwd())
        reach = ToolScope(name, user_name(user, "--user") or default_user())
        anyio.run(serve_stdio, build_server(client, lambda call, level: reach))
