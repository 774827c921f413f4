"""The options `--tag`, `--meta` and `--expires`, and the filters of the commands that read."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, get_args

import click

from afterturn.contracts.candidates import Kind

Command = TypeVar("Command", bound=Callable[..., Any])


def _tags(_context: click.Context, _option: click.Parameter, tags: Sequence[str]) -> list[str] | None:
    return list(tags) or None


def _metadata(
    _context: click.Context, _option: click.Parameter, pairs: Sequence[str]
) -> dict[str, str] | None:
    metadata: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter("write it as KEY=VALUE")
        if metadata.setdefault(key, value) != value:
            raise click.BadParameter("one key is given two values")
    return metadata or None


def _options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _tag_option(description: str) -> Callable[[Command], Command]:
    return click.option("--tag", "tags", multiple=True, callback=_tags, help=f"{description} Repeatable.")


def _meta_option(description: str) -> Callable[[Command], Command]:
    return click.option(
        "--meta",
        "metadata",
        metavar="KEY=VALUE",
        multiple=True,
        callback=_metadata,
        help=f"{description} Repeatable.",
    )


def annotation_options(command: Command) -> Command:
    """The command gets `tags`, `metadata` and `expires`, each None if it was not given."""
    return _options(
        _tag_option("A tag to attach."),
        _meta_option("Metadata to attach."),
        click.option("--expires", metavar="WHEN", help="Never serve it after this duration or time."),
    )(command)


def filter_options(command: Command) -> Command:
    """The command gets `tags`, `metadata`, `kind`, `agent` and `session`, each None if it was not given."""
    kinds = click.Choice(get_args(Kind), case_sensitive=False)
    return _options(
        _tag_option("Only what has this tag."),
        _meta_option("Only what has this metadata."),
        click.option("--kind", type=kinds, help="Only memories of this kind."),
        click.option("--agent", help="Only what was said to or by this agent."),
        click.option("--session", help="Only what was said in this session."),
    )(command)
