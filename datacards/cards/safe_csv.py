"""CSV in which no text is taken for a formula by the spreadsheet that opens it."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

_FORMULA = r"^([\t\r]|\s*[=+\-@＝＋－＠])"
_IS_FIRST_BYTE = np.isin(np.arange(256), [first.encode()[0] for first in "=+-@＝＋－＠ \t\r\n\f"])


def write_csv(batches: pa.RecordBatchReader, file: Any, *, header: bool = True) -> None:
    """Stream flat rows to a binary file. Text that starts like a formula gets a leading apostrophe."""
    names = _as_text(pa.array(batches.schema.names, pa.string())).to_pylist()
    schema = pa.schema(field.with_name(name) for field, name in zip(batches.schema, names, strict=True))
    with csv.CSVWriter(file, schema, write_options=csv.WriteOptions(include_header=header)) as writer:
        for batch in batches:
            writer.write_batch(pa.record_batch([_as_text(column) for column in batch.columns], schema=schema))


def _as_text(column: pa.Array) -> pa.Array:
    if not pa.types.is_string(column.type) or not _may_hold_a_formula(column):
        return column
    return pc.replace_substring_regex(column, _FORMULA, r"'\1")


def _may_hold_a_formula(column: pa.StringArray) -> bool:
    """Most columns hold none, and a look at first bytes costs far less than the pattern."""
    _, offsets, data = column.buffers()
    if not data:
        return False
    starts = np.frombuffer(offsets, np.int32, len(column), 4 * column.offset)
    return bool(_IS_FIRST_BYTE[np.frombuffer(data, np.uint8).take(starts, mode="clip")].any())
