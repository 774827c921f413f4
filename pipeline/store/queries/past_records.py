"""Finding the part of a store's history that holds some names: see history_keys.py."""

import json
from collections.abc import Iterable

from afterturn.pipeline.store.catalog import IN_LIST, Catalog
from afterturn.pipeline.store.history_keys import Name, key_of


def paths_naming(catalog: Catalog, names: Iterable[Name]) -> set[str]:
    """The files of which any version has one of the names."""
    sql = f"SELECT path FROM history_keys WHERE key {IN_LIST} AND path != ''"
    return {path for (path,) in catalog.query(sql, _keys(names))}


def commits_naming(catalog: Catalog, names: Iterable[Name]) -> set[int]:
    """The commits whose record has one of the names outside its files."""
    sql = f"SELECT number FROM history_keys WHERE key {IN_LIST} AND path = ''"
    return {number for (number,) in catalog.query(sql, _keys(names))}


def paths_under(catalog: Catalog, folder: str) -> set[str]:
    """Every file that a commit ever changed in the folder, whose name ends with a slash or is empty."""
    sql = "SELECT DISTINCT path FROM touched WHERE path >= ?1 AND path < ?1 || char(1114111)"
    return {path for (path,) in catalog.query(sql, folder)}


def commits_changing(catalog: Catalog, paths: Iterable[str]) -> set[int]:
    sql = f"SELECT number FROM touched WHERE path {IN_LIST}"
    return {number for (number,) in catalog.query(sql, json.dumps([*paths]))}


def record_hash(catalog: Catalog, number: int) -> str:
    """The hash that the journal expects of a commit's record."""
    return str(catalog.query("SELECT record FROM commits WHERE number = ?", number).fetchone()[0])


def _keys(names: Iterable[Name]) -> str:
    return json.dumps([key_of(name) for name in names if name[1]])
