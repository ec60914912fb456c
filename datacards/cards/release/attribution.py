"""ATTRIBUTION.csv: a row for every document whose licence asks for credit."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from ...artifacts.manifest import FileEntry
from ...artifacts.schemas import UNKNOWN_LICENSE
from ...base.location import Location, at_once
from ...licenses.expressions import Expression, Term, parse_license
from ...licenses.spellings import PUBLIC_DOMAIN
from ..safe_csv import write_csv
from ..tallies.groups import whole

ATTRIBUTION_FILE = "ATTRIBUTION.csv"
# Every other licence is taken to ask for credit or for a notice: a row too many harms nobody.
_ASK_NOTHING = {"0BSD", "CC-PDDC", "CC-PDM-1.0", "CC0-1.0", "MIT-0", "PDDL-1.0", "Unlicense", "WTFPL", PUBLIC_DOMAIN}
# A column, and the keys of `metadata` that may fill it, best first.
_CREDITS: dict[str, tuple[str, ...]] = {
    "title": ("title", "Title"),
    "author": ("author", "Author", "authors", "creator", "byline"),
    "copyright": ("copyright", "Copyright", "rights", "attribution"),
}
_CONTAINERS = ((), ("metadata",), ("meta",))
_COPIED = ("doc_id", "source", "source_id", "url", "license")
_PARSED_AT_ONCE = 4096
_FETCHED_AT_ONCE = 8


class Extent(NamedTuple):
    file: Location
    start: int
    size: int

    def read(self) -> pa.Buffer:
        return self.file.read_range(self.start, self.size)


def asks_for_attribution(license: str) -> bool:
    """Where there is a choice, the alternative that asks least counts."""
    expression = parse_license(license)
    return expression is None or _asks(expression)


def _asks(expression: Expression) -> bool:
    if isinstance(expression, Term):
        return expression.license not in _ASK_NOTHING
    return (all if expression.operator == "OR" else any)(map(_asks, expression.operands))


def license_urls(license: str) -> list[str]:
    """SPDX's page for each licence of an expression. One of the user's own has none."""
    return list(
        dict.fromkeys(f"https://spdx.org/licenses/{id}.html" for id in license_ids(license) if "Ref-" not in id)
    )


def license_ids(license: str) -> list[str]:
    def ids(expression: Expression | None) -> list[str]:
        if isinstance(expression, Term):
            return [expression.license.removesuffix("+")]
        return [id for operand in expression.operands for id in ids(operand)] if expression else []

    return ids(parse_license(license))


def _columns(own_fields: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """`own_fields` are further keys of `metadata` to give."""
    return _CREDITS | {f"metadata.{key}": (key,) for key in own_fields if key not in (*_CREDITS, "source_id", "url")}


def _as_csv(columns: Sequence[Any], own_fields: Sequence[str], *, header: bool) -> pa.Buffer:
    schema = pa.schema((name, pa.string()) for name in (*_COPIED, "license_url", *_columns(own_fields)))
    table = pa.table(columns, schema) if columns else schema.empty_table()
    write_csv(table.to_reader(), stream := pa.BufferOutputStream(), header=header)
    return stream.getvalue()


def attribution_rows(shard: pa.Table, own_fields: Sequence[str]) -> pa.Buffer | bytes:
    """Those of one shard, in its order."""
    present = pc.unique(shard["license"]).drop_null().to_pylist()
    if not (licenses := [name for name in present if name != UNKNOWN_LICENSE and asks_for_attribution(name)]):
        return b""
    places = pc.index_in(shard["license"], pa.array(licenses, pa.string()))
    credited = shard.select([*_COPIED, "metadata"]).filter(places.is_valid())
    pages = pa.array([" ".join(license_urls(name)) for name in licenses]).take(whole(places.drop_null()))
    metadata, wanted = whole(credited["metadata"]), list(_columns(own_fields).values())
    slices = (metadata.slice(start, _PARSED_AT_ONCE) for start in range(0, len(metadata), _PARSED_AT_ONCE))
    credits = map(pa.chunked_array, zip(*(_credits(some, wanted) for some in slices), strict=True))
    return _as_csv([*credited.select(_COPIED).columns, pages, *credits], own_fields, header=False)


def _credits(metadata: pa.Array, wanted: Sequence[tuple[str, ...]]) -> list[pa.Array]:
    """For each of the `wanted` columns, the value of the first of its keys that a record has."""
    texts, parsed, columns = metadata.to_pylist(), dict[int, Any](), []
    everything = "".join(filter(None, texts))
    for keys in wanted:
        values: list[str | None] = [None] * len(texts)
        for key in keys:
            # Looking for the key's name is far cheaper than parsing every record's JSON for every key.
            path = key.split(".")
            if (name := json.dumps(path[-1], ensure_ascii=False)) not in everything:
                continue
            paths = [(*outer, *path) for outer in _CONTAINERS]
            for row, text in enumerate(texts):
                if text and values[row] is None and name in text:
                    if row not in parsed:
                        parsed[row] = _parsed(text)
                    values[row] = _first_at(parsed[row], paths)
        columns.append(pa.array(values, pa.string()))
    return columns


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def _first_at(record: Any, paths: Sequence[Sequence[str]]) -> str | None:
    for path in paths:
        value = record
        for step in path:
            if isinstance(value, list) and step.isdecimal():
                value = value[int(step)] if int(step) < len(value) else None
            else:
                value = value.get(step) if isinstance(value, dict) else None
        if value is not None:
            return value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return None


def write_attribution(own_fields: Sequence[str], out: Location, rows: Sequence[Extent]) -> FileEntry:
    """Join the shards' `rows` under a header."""
    digest, rows = hashlib.sha256(header := _as_csv([], own_fields, header=True)), [each for each in rows if each.size]
    with (out / ATTRIBUTION_FILE).create() as file:
        size = file.write(header)
        for start in range(0, len(rows), _FETCHED_AT_ONCE):
            for content in at_once(rows[0].file, [each.read for each in rows[start : start + _FETCHED_AT_ONCE]]):
                size += file.write(content)
                digest.update(content)
    return FileEntry(path=ATTRIBUTION_FILE, bytes=size, sha256=digest.hexdigest(), card=True)
