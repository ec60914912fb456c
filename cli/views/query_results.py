"""A query's rows as a table, as CSV or as JSON. The last two stream, whatever the size."""

import io
import json
import logging
import math
import sys
from collections.abc import Iterator
from datetime import date, time
from decimal import Decimal
from itertools import islice
from typing import Any

import pyarrow as pa

from ...datacards.cards.safe_csv import write_csv
from ...datacards.queries.sql import distinct_names
from .terminal import print_table, printable

log = logging.getLogger(__name__)
_MOST_TABLE_ROWS = 200
_LONGEST_CELL = 300


def print_as_table(result: pa.RecordBatchReader) -> None:
    rows = list(islice(_rows(result), _MOST_TABLE_ROWS + 1))
    shown = [[_cell(value) for value in row] for row in rows[:_MOST_TABLE_ROWS]]
    print_table(result.schema.names, ([_shortened(cell) for cell in row] for row in shown), separators=False)
    if len(rows) > _MOST_TABLE_ROWS:
        log.warning("Only the first %d rows are shown. --csv and --json give all.", _MOST_TABLE_ROWS)
    elif any(_shortened(cell) is not cell for row in shown for cell in row):
        log.info("Long values end in an ellipsis. --csv and --json give them whole.")


def print_as_json(result: pa.RecordBatchReader) -> None:
    names, start = distinct_names(result.schema.names), "["
    for row in _rows(result):
        print(start, json.dumps(dict(zip(names, row, strict=True))), sep="\n", end="")
        start = ","
    print("[]" if start == "[" else "\n]")


def print_as_csv(result: pa.RecordBatchReader) -> None:
    def is_flat(kind: pa.DataType) -> bool:
        return bool(pa.types.is_string(kind) or pa.types.is_integer(kind) or pa.types.is_floating(kind))

    def flat(column: pa.Array) -> pa.Array:
        if is_flat(column.type) or pa.types.is_decimal(column.type):
            return column
        cells = (_cell(_plain(value)) for value in column.to_pylist())
        return pa.array((cell if cell is None else str(cell) for cell in cells), pa.string())

    schema = pa.schema((field.name, flat(pa.nulls(0, field.type)).type) for field in result.schema)
    batches = (pa.record_batch([flat(column) for column in batch.columns], schema=schema) for batch in result)
    write_csv(pa.RecordBatchReader.from_batches(schema, batches), _Stdout())


class _Stdout(io.RawIOBase):
    """A file or a pipe gets the values as they are, and a terminal gets no escape sequence."""

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        text = bytes(data).decode()  # whole rows, so no character is split
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
        return len(data)


def _rows(result: pa.RecordBatchReader) -> Iterator[tuple[Any, ...]]:
    for batch in result:
        yield from zip(*(map(_plain, column.to_pylist()) for column in batch.columns), strict=True)


def _plain(value: Any) -> Any:
    """As a JSON value."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, str | int) else str(value)


def _cell(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, bool | list | dict) else value


def _shortened(cell: Any) -> Any:
    return f"{cell[:_LONGEST_CELL]}…" if isinstance(cell, str) and len(cell) > _LONGEST_CELL else cell
