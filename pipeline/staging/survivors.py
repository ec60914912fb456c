"""A part's documents as the phases so far have left them: duplicates out, and repeated passages cut."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ...datacards.base.location import at_once
from ..engine.shuffle import Records, make_records
from ..engine.tasks import TaskContext
from ..kernels.arrow_buffers import code_point_offsets, with_values
from ..stages.contract import Edit
from ..stages.edits import apply_edits, replacements
from .parts import Staging, position_of, texts_of
from .records import CUT, CUT_KINDS, VERDICT, is_duplicate

_CHUNK_BYTES = 8 << 20
_CHUNKS_AT_ONCE = 8  # from remote storage


@dataclass(frozen=True)
class PartTask:
    """A task for one staged part."""

    staging: Staging
    part: int
    size: int

    @property
    def name(self) -> str:
        return f"{self.part:06}"


class Chunk(NamedTuple):
    positions: NDArray[np.int64]  # among the part's survivors
    texts: pa.StringArray
    cuts: dict[int, list[Edit]]  # by position, in code points of the staged text


class Survivors:
    def __init__(self, staging: Staging, part: int) -> None:
        self._staging = staging
        self._part = part
        sent = partial(staging.addressed_to, part)
        reads = partial(staging.entries, part), partial(sent, "verdicts", VERDICT), partial(sent, "cuts", CUT)
        self.entries, self.verdicts, cuts = at_once(staging.work, reads)
        self.is_kept = np.ones(len(self.entries), np.bool_)
        self.is_kept[position_of(self.verdicts["ref"][is_duplicate(self.verdicts)])] = False
        self._cuts = _merged(cuts)

    @cached_property
    def _edits(self) -> pa.ChunkedArray:
        """What the scan did to each survivor."""
        rows = self._staging.rows(self._part)
        return rows["edits"].filter(pc.equal(rows["decision"], "kept"))

    def chunks(self, context: TaskContext) -> Iterator[Chunk]:
        """The kept documents in order, a few megabytes at a time."""
        borders = np.flatnonzero(np.diff(self.entries["start"] // _CHUNK_BYTES)) + 1
        runs = [run for run in np.split(np.arange(len(self.entries)), borders) if self.is_kept[run].any()]
        read = self._staging.text_reader(self._part)
        ahead = 1 if self._staging.work.is_local else _CHUNKS_AT_ONCE
        for first in range(0, len(runs), ahead):
            some = runs[first : first + ahead]
            reads = [partial(texts_of, read, self.entries[run[0] : run[-1] + 1]) for run in some]
            for run, texts in zip(some, at_once(self._staging.work, reads), strict=True):
                context.advance(int(self.entries["start"][run[0]]))
                positions = run[self.is_kept[run]]
                yield self._cut(positions, texts if len(positions) == len(run) else texts.filter(self.is_kept[run]))

    def _cut(self, positions: NDArray[np.int64], texts: pa.StringArray) -> Chunk:
        cuts = self._cuts[np.isin(position_of(self._cuts["ref"]), positions)]
        originals = self._staging.entries_at(cuts["original"])["doc_id"]
        spans: dict[int, list[tuple[str, int, int, str]]] = {}
        for (ref, start, end, kind, _), original in zip(cuts.tolist(), originals, strict=True):
            spans.setdefault(ref & 0xFFFFFFFF, []).append((CUT_KINDS[kind], start, end, original.decode()))
        edits, shorter = {}, {}
        for position, found in spans.items():
            row = int(np.searchsorted(positions, position))
            text = texts[row].as_py()
            at = code_point_offsets(text.encode(), [offset for span in found for offset in span[1:3]])
            placeholders = list(_placeholders(Edit(**edit) for edit in self._edits[position].as_py()))
            made = [
                Edit("dedup", kind, "cut", *_widened(at[start], at[end], placeholders), original, "")
                for kind, start, end, original in found
            ]
            left = apply_edits(text, made)
            if any(map(str.isalnum, left)):
                edits[position], shorter[row] = made, left
            else:  # other documents may name this one as the copy that was kept, so it is never emptied
                edits[position] = [edit._replace(action="report", replacement=None) for edit in made]
        return Chunk(positions, with_values(texts, shorter), edits)


def _placeholders(edits: Iterable[Edit]) -> Iterator[tuple[int, int]]:
    """Where the replacements stand in the edited text."""
    shift = 0
    for start, end, replacement in replacements(edits):
        yield start + shift, start + shift + len(replacement)
        shift += len(replacement) - (end - start)


def _widened(start: int, end: int, placeholders: list[tuple[int, int]]) -> tuple[int, int]:
    """A passage runs from word to word, which would leave a bracket of [EMAIL] behind."""

    def around(offset: int) -> tuple[int, int]:
        before = bisect_left(placeholders, (offset,))
        return placeholders[before - 1] if before and offset < placeholders[before - 1][1] else (offset, offset)

    return around(start)[0], around(end)[1]


def _merged(cuts: Records) -> Records:
    """Overlapping cuts become one, which keeps the kind and the original of the first."""
    if not len(cuts):
        return cuts
    import polars as pl

    reach = pl.col("end").cum_max().shift(fill_value=0).over("ref")
    passage = (pl.col("start") >= reach).cum_sum().alias("passage")
    ordered = pl.DataFrame(cuts).sort("ref", "start", "kind", maintain_order=True)
    merged = ordered.group_by(passage, maintain_order=True).agg(pl.exclude("end").first(), pl.max("end"))
    return make_records(CUT, **merged.drop("passage").to_dict())
