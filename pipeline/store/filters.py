"""Filters on reads, and the labels under which the index files each row so that a filter can find it.

A label is a tag, a pair of metadata, an agent or a session, written as one string. A row matches a filter if it
has every label of the filter.
"""

import json
from collections.abc import Iterable
from typing import get_args

from afterturn.contracts.annotations import Annotations
from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.queries import Filter
from afterturn.pipeline.events.annotations import parse_metadata, parse_tags
from afterturn.pipeline.events.fields import user_name


def read_filter(
    tags: object = None,
    metadata: object = None,
    kind: object = None,
    agent: object = None,
    session: object = None,
) -> Filter:
    if kind not in (None, *get_args(Kind)):
        raise InvalidInput(f"kind must be one of {', '.join(get_args(Kind))}")
    return Filter.model_validate(
        {
            "tags": parse_tags(tags),
            "metadata": parse_metadata(metadata),
            "kind": kind,
            # A blank name, as from a variable that is not set, is refused. Ignoring it would match everything.
            "agent": user_name(agent, "agent"),
            "session": user_name(session, "session"),
        }
    )


def wanted_labels(wanted: Filter) -> list[str]:
    return _labels(wanted, [wanted])


def labels_of(item: Memory | Source) -> list[str]:
    """A memory belongs to every agent and session in which it was said."""
    return _labels(item, item.sources if isinstance(item, Memory) else [item])


def matches(memory: Memory, wanted: Filter) -> bool:
    return wanted.kind in (None, memory.kind) and set(wanted_labels(wanted)).issubset(labels_of(memory))


def comparable_value(value: str | bool | float) -> str:
    """A value of metadata as text, because a command line and a query string cannot tell 3 from "3"."""
    if isinstance(value, str):
        return value
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _labels(item: Annotations | Filter, places: Iterable[Source | Evidence | Filter]) -> list[str]:
    labels = [f"tag:{tag}" for tag in item.tags]
    labels += [
        f"metadata:{json.dumps(key)}={comparable_value(value)}" for key, value in item.metadata.items()
    ]
    for place in places:
        labels += [f"agent:{place.agent}"] if place.agent else []
        labels += [f"session:{place.session}"] if place.session else []
    return list(dict.fromkeys(labels))
