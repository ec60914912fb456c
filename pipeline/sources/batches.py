"""From a source's files to batches: every record becomes a row, with its `doc_id` and provenance."""

import math
import threading
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from typing import Any

import pyarrow as pa

from ...datacards.artifacts.doc_id import Identity
from ...datacards.artifacts.schemas import UNKNOWN_LICENSE
from ...datacards.licenses.in_text import license_in_text
from ..inputs.files import InputFile, requested_ahead
from ..readers.base import limits
from ..readers.base.content import content_of
from ..readers.base.extractors import BUILT_IN
from ..readers.base.fields import FieldReader, without_field_names
from ..readers.base.guard import as_unreadable
from ..readers.base.records import Fields, Record, Rejection, too_large
from ..readers.registry import named_format, open_files
from ..stages.columns import RECORDS, Intake
from ..stages.contract import Drop, Edit
from .portions import Portion
from .settings import Source

_BATCH_BYTES = 2 << 20
_BATCH_RECORDS = 8192
# A sample of a source without text has to end too.
_REJECTIONS_A_SAMPLED_DOCUMENT = 100
# Reading pages needs the GIL nearly all the time, and lets go of it dozens of times a page. Two threads that do it at
# once only pass the GIL to and fro. So one reads a batch, while the others run the stages over theirs.
_page_turn = threading.Lock()

_ROW = (
    *("doc_id", "text", "source_id", "url", "license", "license_origin", "created", "metadata", "opt_out"),
    *("file", "record"),
)


def clean_text(text: str) -> str:
    """The only changes that all text undergoes: no byte order mark, and LF line ends."""
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class PortionReader:
    """Reads a portion once. With `sample`, it stops after that many readable records."""

    def __init__(self, source: Source, portion: Portion, sample: int | None = None) -> None:
        self._source = source
        self._portion = portion
        self._sample = sample
        self._identity = Identity.from_environment()
        self._source_license = (source.license, "source") if source.license else (UNKNOWN_LICENSE, None)
        self._file_name = ""
        self._finished = 0
        self._fields = FieldReader(source.fields, source.date_format, self._note, source.template)
        self.opened: list[InputFile] = []
        self.notes: dict[str, str] = {}
        self.formats: set[str] = set()
        self.in_full: dict[str, str] = {}  # for messages, by the ledger's `detail` where that says less

    @property
    def fields_found(self) -> set[str]:
        return self._fields.found

    def _note(self, kind: str, message: str) -> None:
        self.notes.setdefault(kind, f"{self._file_name}: {message}")

    def batches(self) -> Iterator[Intake]:
        batches, turn = self._batches(), _page_turn if self._reads_local_pages() else nullcontext()
        while True:
            with turn:
                intake = next(batches, None)
            if intake is None:
                return
            yield intake

    def _reads_local_pages(self) -> bool:
        source, files = self._source, self._portion.files
        formats = {source.format or named_format(file.name) for file in files}
        is_ours = source.extractor == BUILT_IN and not source.reader
        return is_ours and formats <= {"warc", "html"} and all(file.location.is_local for file in files)

    def _batches(self) -> Iterator[Intake]:
        rows: list[tuple[Any, ...]] = []
        rejected: dict[int, Drop] = {}
        edits: list[tuple[int, Edit]] = []
        size = readable = unreadable = 0
        most_unreadable = 1000 + _REJECTIONS_A_SAMPLED_DOCUMENT * self._sample if self._sample else math.inf
        for record in self._records():
            try:
                row = self._row(record) if isinstance(record, Record) else record
            except BaseException as error:
                row = as_unreadable(error).at(record.number)
            if isinstance(row, Rejection):
                row, rejected[len(rows)] = self._rejected(row, self._file_name)
                unreadable += 1
            else:
                readable += 1
                if isinstance(record, Record) and (own := self._edits(record)):
                    edits += [(len(rows), edit) for edit in own]
            rows.append(row)
            size += len(row[1]) + len(row[2] or "") + len(row[3] or "") + len(row[7] or "")
            if len(row) > len(_ROW):
                size += self._weight(row)
            if readable == self._sample or unreadable > most_unreadable:
                break
            if size >= _BATCH_BYTES or len(rows) == _BATCH_RECORDS:
                yield Intake(self._checked_batch(rows, rejected), rejected, self._bytes_read(), tuple(edits))
                rows, rejected, edits, size = [], {}, [], 0
        if rows:
            yield Intake(self._checked_batch(rows, rejected), rejected, self._portion.size, tuple(edits))

    def _rejected(self, rejection: Rejection, file_name: str) -> tuple[tuple[Any, ...], Drop]:
        number, reason, detail, source_id, url, method = rejection
        row = (None, b"", source_id, url, *self._source_license, None, None, None, file_name, number)
        return row, Drop(reason, method=method, detail=detail)

    def _checked_batch(self, rows: list[tuple[Any, ...]], rejected: dict[int, Drop]) -> pa.RecordBatch:
        """A value that its column cannot hold costs its row."""
        with suppress(ValueError, TypeError, OverflowError):
            return self._batch(rows)
        for at, row in enumerate(rows):
            try:
                self._batch([row])
            except (ValueError, TypeError, OverflowError) as error:
                file_name, number = row[_ROW.index("file")], row[_ROW.index("record")]
                rows[at], rejected[at] = self._rejected(as_unreadable(error).at(number), file_name)
        return self._batch(rows)

    def _records(self) -> Iterator[Record | Rejection]:
        for file, requested in requested_ahead(self._portion.files):
            self.opened.append(file)
            with content_of(file, self._source, self._portion.span, self.notes, requested) as self._content:
                for name, format, items in open_files(self._content):
                    self._file_name = name
                    self.formats.add(format)
                    if self._source.template and format in ("text", "html", "warc"):
                        self._note("template", f"read as {format}, which has no fields, so template is not used")
                    for item in items:
                        try:
                            record = self._fields(item) if isinstance(item, Fields) else item
                        except BaseException as error:
                            record = as_unreadable(error).at(item.number)
                        if isinstance(record, Rejection) and format in ("csv", "tsv"):
                            record = self._without_header(record)
                        yield record
            self._finished += file.size

    def _without_header(self, rejection: Rejection) -> Rejection:
        """A table without a text column may have no header either. Its names are then the cells of its first record."""
        if (detail := without_field_names(rejection.detail)) != rejection.detail:
            self.in_full.setdefault(detail, rejection.detail)
        return rejection._replace(detail=detail)

    def _bytes_read(self) -> int:
        return self._finished + max(int(self._content.file.tell()) - self._portion.span.start, 0)

    def _row(self, record: Record) -> tuple[Any, ...] | Rejection:
        """The values of `_ROW`."""
        number, text, source_id, url, license, created, metadata, origin, opt_out, _ = record
        if "\r" in text or "\ufeff" in text:
            text = clean_text(text)
        try:
            encoded = text.encode()
        except UnicodeEncodeError:
            return Rejection(number, "encoding", "the text holds half of a surrogate pair", source_id, url)
        if len(encoded) + len(metadata) > limits.MAX_RECORD_BYTES + 2:
            return too_large().at(number, source_id, url)
        if license is None:
            license, origin = license_in_text(text) or self._source_license
        doc_id = self._identity.doc_id(self._source.name, source_id, encoded)
        return doc_id, encoded, source_id, url, license, origin, created, metadata, opt_out, self._file_name, number

    def _edits(self, record: Record) -> list[Edit]:
        """What reading did to it."""
        return [record.edit] if record.edit else []

    def _weight(self, row: tuple[Any, ...]) -> int:
        """The bytes of what a subclass has added to a row."""
        return 0

    def _batch(self, rows: list[tuple[Any, ...]]) -> pa.RecordBatch:
        columns = dict(zip(_ROW, zip(*rows, strict=True), strict=True))
        # `_row` has encoded the text itself, so Arrow need not check that it is UTF-8.
        given = {"text": pa.array(columns.pop("text"), pa.binary()).view(pa.string())}
        given |= {name: pa.array(values, RECORDS.field(name).type) for name, values in columns.items()}
        same = {"source": self._source.name, "domain": self._source.domain}
        arrays = [
            given[name] if name in given else pa.repeat(pa.scalar(same.get(name), kind), len(rows))
            for name, kind in zip(RECORDS.names, RECORDS.types, strict=True)
        ]
        return pa.RecordBatch.from_arrays(arrays, schema=RECORDS)
