"""The scan phase: read a portion, run the stages over it, and stage what survives."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import chain, count
from typing import Any, TypedDict

import numpy as np
import pyarrow as pa

from ...datacards.base.errors import CorpusmithError
from ...datacards.base.location import Location, in_parallel
from ..dedup.candidates import entries_of, write_keys
from ..dedup.validation_split import ScannedFingerprints
from ..engine.broadcast import received
from ..engine.shuffle import joined
from ..engine.tasks import TaskContext
from ..inputs.files import stamp_of
from ..kernels.arrow_buffers import string_buffers
from ..readers.base.records import NOT_A_PAGE
from ..recipe.model import Recipe
from ..recipe.source_kinds import kind_of
from ..recipe.stage_order import STAGES, make_stages
from ..sites.missing_urls import UrlsSeen, look_for_urls
from ..sources.batches import PortionReader
from ..sources.portions import Portion
from ..stages.apply import STAGED_ROWS, Screened, screen_and_measure
from ..staging.parts import ENTRY, Part, Staging
from ..staging.text_files import text_writer
from .file_names import FileNames
from .signals_table import Columns, stage_signals

# A part becomes one shard of each split.
_PART_BYTES = 64 << 20
_PART_RECORDS = 100_000
_Measured = tuple[Screened, pa.Table]


class ScanReceipt(TypedDict):
    rank: int
    parts: list[dict[str, Any]]  # each a Part
    inputs: list[dict[str, Any]]  # each an InputEntry
    readable: int
    faults: int
    first_rejection: str | None
    notes: dict[str, str]  # by kind of assumption
    fields: list[str]
    formats: list[str]
    urls: UrlsSeen
    signals: list[Columns]  # those of each part


@dataclass(frozen=True)
class ScanTask:
    work: Location
    name: str
    recipe: Recipe
    rank: int
    portion: Portion

    @property
    def size(self) -> int:
        return self.portion.size

    def run(self, context: TaskContext) -> ScanReceipt:
        source = self.recipe.sources[self.rank]
        receipt = ScanReceipt(
            rank=self.rank,
            parts=[],
            inputs=[],
            readable=0,
            faults=0,
            first_rejection=None,
            notes={},
            fields=[],
            formats=[],
            urls=UrlsSeen(any=False, hints={}),
            signals=[],
        )
        reader = kind_of(source).reader(source, self.portion, self.recipe.sample)
        names = FileNames(self.recipe.for_source(source).pii, received(self.work, "stages")["takedown"])
        batches = self._screened(reader, names, context, receipt)
        for number, first in zip(count(), batches):
            part, signals = self._fill_part(f"{self.name}-{number:04}", chain([first], batches), context)
            receipt["parts"].append(asdict(part))
            receipt["signals"].append(signals)
        stamps = in_parallel(stamp_of, [file.location for file in reader.opened])
        for file, stamp in zip(reader.opened, stamps, strict=True):
            if not self.portion.span.start:  # a file is listed once, by its first span
                entry = file.source_entry(source.name, bool(self.recipe.sample), self.portion.sha256)
                receipt["inputs"].append(entry.model_dump() | {"path": names.path(entry.path)})
            if stamp != file.stamp:
                raise CorpusmithError(f"{file.location}: changed during the build. Run the same command again.")
        receipt["notes"] = {kind: names.note(note) for kind, note in reader.notes.items()}
        receipt["fields"] = sorted(reader.fields_found)
        receipt["formats"] = sorted(reader.formats)
        return receipt

    def _screened(
        self, reader: PortionReader, names: FileNames, context: TaskContext, receipt: ScanReceipt
    ) -> Iterator[_Measured]:
        source, prepared = self.recipe.sources[self.rank], received(self.work, "stages")
        keys = [key for key in STAGES if key not in kind_of(source).skips]
        stages = make_stages(self.recipe.for_source(source), prepared, keys)
        for intake in reader.batches():
            context.advance(intake.bytes_read)
            if self.recipe.address_tables:
                look_for_urls(intake.records, receipt["urls"])
            (rows, survivors), signals = screen_and_measure(intake, stages)
            receipt["readable"] += len(rows) - len(intake.rejected)
            faults = [row for row, drop in intake.rejected.items() if drop.method != NOT_A_PAGE]
            if (faults and not receipt["faults"]) or (intake.rejected and not receipt["first_rejection"]):
                row = rows.slice(min(faults or intake.rejected), 1).to_pylist()[0]
                detail = reader.in_full.get(row["detail"], row["detail"])
                receipt["first_rejection"] = f"{row['file']}, record {row['record']}: {detail}"
            receipt["faults"] += len(faults)
            yield Screened(names.scrub(rows), survivors), signals

    def _fill_part(self, name: str, batches: Iterator[_Measured], context: TaskContext) -> tuple[Part, Columns]:
        """Take batches until the part is full."""
        staging, pieces = Staging(self.work), [np.empty(0, ENTRY)]
        records = text_bytes = row_bytes = 0
        measured = []
        with ExitStack() as stack:

            def create(kind: str) -> pa.NativeFile:
                return stack.enter_context(context.send(staging.file(kind, name)))

            write_text = stack.enter_context(text_writer(staging.file("text", name), context))
            rows, entries, keys = map(create, ("rows", "entries", "keys"))
            fingerprints = None
            if self.recipe.split.needs_fingerprints and not self.recipe.dedup.cuts:
                fingerprints = ScannedFingerprints(
                    self.recipe.split, self.recipe.seed, *map(create, ScannedFingerprints.KINDS)
                )
            row_writer = stack.enter_context(pa.ipc.new_stream(rows, STAGED_ROWS))
            if own_columns := kind_of(self.recipe.sources[self.rank]).own_columns:
                column_writer = stack.enter_context(pa.ipc.new_stream(create("columns"), own_columns))
            for batch, signals in batches:
                measured.append(signals)
                if own_columns:
                    column_writer.write_batch(own := batch.survivors.documents.select(own_columns.names))
                    row_bytes += own.nbytes
                row_writer.write_batch(batch.rows)
                data, bounds = string_buffers(batch.survivors.text)
                write_text(data[bounds[0] : bounds[-1]])
                if len(batch.survivors):
                    pieces.append(entries_of(batch.survivors, text_bytes))
                    if fingerprints:
                        fingerprints.add(batch.survivors.words, pieces[-1])
                text_bytes += int(bounds[-1] - bounds[0])
                records, row_bytes = records + len(batch.rows), row_bytes + batch.rows.nbytes
                if text_bytes + row_bytes >= _PART_BYTES or records >= _PART_RECORDS:
                    break
            if fingerprints:
                fingerprints.finish()
            survivors = joined(pieces, ENTRY)
            entries.write(survivors.view(np.uint8))
            write_keys(keys, survivors, self.recipe.dedup)
            columns = stage_signals(create("signals"), measured)
        return Part(name, self.rank, records, len(survivors), text_bytes), columns
