"""The work folder between scan and write.

A scan leaves parts of bounded size. Each has a row for every record, and for its survivors (the documents that no
filter dropped) their redacted text and a fixed-size entry, both of which can be read for one document at a time.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...datacards.base.location import TEMPORARY_SUFFIX, Location, at_once
from ..engine.shuffle import Piece, Records, Shuffle, write_buckets
from ..engine.tasks import TaskContext
from ..kernels.minhash import PERMUTATIONS
from .text_files import Read, range_reader, text_reader

# Raise it when a file of the work folder changes its form, so that older remains are not resumed.
WORK_VERSION = 7
# `text_hash` and `signature` are filled in by the matcher of the document's kind.
ENTRY = np.dtype(
    [("doc_id", "S32"), ("text_hash", "V16"), ("start", "<i8"), ("bytes", "<i8"), ("signature", "<u4", PERMUTATIONS)]
)
_RAW = np.dtype((np.void, ENTRY.itemsize))
# The rank of an earlier release's documents: ahead of every source.
EARLIER = -1
_OPEN_FILES = 32
# What lies this near together is read at once. A request takes as long as a few megabytes do.
_LOCAL_GAP_BYTES = 8 << 10
_REMOTE_GAP_BYTES = 4 << 20

Refs = NDArray[np.int64]  # a ref names a survivor: its part's number << 32 | its position among the part's survivors


def part_of(refs: Refs) -> Refs:
    return refs >> 32


def position_of(refs: Refs) -> Refs:
    return refs & 0xFFFFFFFF


@dataclass(frozen=True)
class Part:
    name: str
    rank: int  # its source's place in the recipe, or EARLIER
    records: int
    survivors: int
    text_bytes: int


@dataclass(frozen=True, eq=False)
class Staging:
    """What the phases so far have left. The driver keeps it, and hands it to each task."""

    work: Location
    parts: Sequence[Part] = ()  # numbered when the scan has ended
    sent: Mapping[str, Shuffle] = field(default_factory=dict)  # to the parts, by kind

    def file(self, kind: str, name: str) -> Location:
        return self.work / kind / name

    def pieces_written(self, kind: str) -> list[Piece]:
        """All that a finished phase wrote of this kind."""
        sizes = {name: size for name, size in (self.work / kind).files().items() if not name.endswith(TEMPORARY_SUFFIX)}
        if kind == "keys":
            return [Piece(self.file(kind, p.name), sizes[p.name], number << 32) for number, p in enumerate(self.parts)]
        return [Piece(self.file(kind, name), size) for name, size in sizes.items()]

    def send_to_parts(self, context: TaskContext, kind: str, name: str, records: Records) -> None:
        """Write a task's file, with each record in the bucket of the part that its ref names."""
        if len(records):
            with context.send(self.file(kind, name)) as file:
                write_buckets(file, records, part_of(records["ref"]), len(self.parts))

    def having(self, kind: str, sent: Shuffle) -> Self:
        return replace(self, sent={**self.sent, kind: sent})

    def addressed_to(self, part: int, kind: str, dtype: np.dtype[np.void]) -> Records:
        """What the tasks of a phase sent to one part. Nothing if that phase has not run."""
        return self.sent.get(kind, Shuffle(dtype)).read(range(part, part + 1))

    def rows(self, part: int) -> pa.Table:
        return self._table("rows", part)

    def signals(self, part: int) -> pa.Table:
        """A row for every record."""
        return self._table("signals", part)

    def columns(self, part: int) -> pa.Table:
        """What the survivors of a part have besides text, if its kind of source has more."""
        return self._table("columns", part)

    def _table(self, kind: str, part: int) -> pa.Table:
        file = self.file(kind, self.parts[part].name)
        with file.open() if file.is_local else pa.BufferReader(file.read_bytes()) as stream:
            return pa.ipc.open_stream(stream).read_all()

    def entries(self, part: int) -> Records:
        return np.frombuffer(self.file("entries", self.parts[part].name).read_bytes(), ENTRY)

    def text_reader(self, part: int) -> Read:
        return text_reader(self.file("text", self.parts[part].name), self.parts[part].text_bytes)

    def entries_at(self, refs: Refs) -> Records:
        entries, order = np.empty(len(refs), ENTRY), np.argsort(refs)

        def fill(rows: NDArray[np.int64]) -> None:
            positions, file = position_of(refs[rows]), self.file("entries", self.parts[refs[rows[0]] >> 32].name)
            starts = positions * ENTRY.itemsize
            for run, content in self._read_runs(range_reader(file), starts, starts + ENTRY.itemsize):
                entries.view(_RAW)[rows[run]] = np.frombuffer(content, _RAW)[positions[run] - positions[run.start]]

        of_parts = np.split(order, np.flatnonzero(np.diff(part_of(refs[order]))) + 1) if len(refs) else []
        at_once(self.work, [partial(fill, rows) for rows in of_parts])
        return entries

    def texts_at(self, part: int, entries: Records) -> list[bytes]:
        """The texts of some entries of a part, which are in its order."""
        if not entries["bytes"].any():  # an earlier release has no file of text
            return [b""] * len(entries)
        starts, ends = entries["start"], entries["start"] + entries["bytes"]
        return [
            bytes(content[start - starts[run.start] : end - starts[run.start]])
            for run, content in self._read_runs(self.text_reader(part), starts, ends)
            for start, end in zip(starts[run], ends[run], strict=True)
        ]

    def _read_runs(
        self, read: Read, starts: NDArray[np.int64], ends: NDArray[np.int64]
    ) -> Iterator[tuple[slice, pa.Buffer]]:
        """Each run of the sorted spans that lie near each other, and the bytes from its start to its end."""
        gap = _LOCAL_GAP_BYTES if self.work.is_local else _REMOTE_GAP_BYTES
        for first, last in pairwise([0, *(np.flatnonzero(starts[1:] - ends[:-1] > gap) + 1).tolist(), len(starts)]):
            yield slice(first, last), read(int(starts[first]), int(ends[last - 1] - starts[first]))


def texts_of(read: Read, entries: Records) -> pa.StringArray:
    """Of consecutive entries of a part, from its `text_reader`."""
    bounds = np.append(0, np.cumsum(entries["bytes"])).astype(np.int32)
    start = int(entries["start"][0]) if len(entries) else 0
    return pa.StringArray.from_buffers(len(entries), pa.py_buffer(bounds), read(start, int(bounds[-1])))


class Staged:
    """Single documents, for one task that asks for many."""

    def __init__(self, staging: Staging) -> None:
        self.entries_at = staging.entries_at
        self._reader = lru_cache(_OPEN_FILES)(staging.text_reader)

    def text_at(self, ref: int, entry: np.void) -> bytes:
        return bytes(self._reader(ref >> 32)(int(entry["start"]), int(entry["bytes"])))


@dataclass(frozen=True)
class BucketTask:
    """A task for a range of a shuffle's hash buckets."""

    staging: Staging
    shuffle: Shuffle
    buckets: range

    @property
    def name(self) -> str:
        return f"{self.buckets.start:04}"

    @property
    def size(self) -> int:
        return len(self.buckets)
