"""Writing shards with their lineage, and publishing them as a pack."""

import hashlib
import inspect
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
from numpy.typing import ArrayLike

from ...datacards.artifacts.canaries import CANARY_VERSION, Canary
from ...datacards.artifacts.details import PackDetails, PackShardEntry, RowCounts, SubsetEntry
from ...datacards.artifacts.manifest import (
    FileEntry,
    PackArtifact,
    Parent,
    digest_of,
    new_manifest,
    publish,
    software_versions,
)
from ...datacards.artifacts.out_folders import require_new
from ...datacards.artifacts.schemas import SPLITS
from ...datacards.base.location import Location, PathLike
from ...datacards.cards.pack import ControlToken, pack_card
from ...datacards.verification.kinds.recount_pack import pack_counts
from ..corruption.examples import Chunks, Documents
from ..packs.subsets import Subset, subset_of
from ..tokenization.tokenizer import TOKENIZER_FILE, TOKENIZING_VERSION, Tokenizer
from ..tokenization.vocabulary import NO_TARGET
from .catalogue import BUILT_IN
from .text import PackedShard, Packer

if TYPE_CHECKING:
    from .images import ImagePacker

ALGORITHMS = {"tokenizing": TOKENIZING_VERSION, "corruption_randomness": 1, "packing": 1, "row_order": 1}
SUBSETS_VERSION = 1
LINEAGE = pa.schema(
    [
        ("doc_id", pa.string()),
        ("start", pa.int64()),
        ("end", pa.int64()),
        ("row", pa.int32()),
        ("segment", pa.int32()),
        ("license", pa.string()),
        ("partner", pa.bool_()),
    ]
)
Create = Callable[[Location], AbstractContextManager[Any]]


class ReadyShard(NamedTuple):
    stored: dict[str, Any]
    lineage: pa.Table
    counts: RowCounts
    measures: dict[str, dict[str, int]]


class Written(PackShardEntry):
    files: list[dict[str, Any]]
    measures: dict[str, dict[str, int]]  # of the first draw only


def lineage_of(shard: PackedShard) -> pa.Table:
    """A row for each segment in the order of the documents, then one for each borrowed partner."""
    chunks, seating, documents = shard.chunks, shard.seating, shard.chunks.documents
    rows, segments = np.empty(len(chunks), np.int32), np.empty(len(chunks), np.int32)
    rows[seating.sequence] = seating.rows
    segments[seating.sequence] = np.arange(len(chunks)) - seating.firsts[seating.rows] + 1
    columns = np.stack([chunks.document, chunks.starts, chunks.lengths, rows, segments])
    if chunks.partner_lengths is not None:
        borrowed = [chunks.partner_document, chunks.partner_starts, chunks.partner_lengths, rows, segments]
        columns = np.hstack([columns, np.array(borrowed)[:, chunks.partner_lengths > 0]])
    document, starts, lengths, rows, segments = columns
    starts = starts - documents.offsets[document]
    doc_ids, licenses = documents.doc_ids.take(document), documents.licenses.take(document)
    partner = np.arange(len(document)) >= len(chunks)
    return pa.table([doc_ids, starts, starts + lengths, rows, segments, licenses, partner], schema=LINEAGE)


def _parquet_bytes(lineage: pa.Table) -> bytes:
    encodings = dict.fromkeys(("start", "end", "row"), "BYTE_STREAM_SPLIT") | {"doc_id": "DELTA_BYTE_ARRAY"}
    sink = pa.BufferOutputStream()
    pq.write_table(lineage, sink, compression="zstd", use_dictionary=["license", "segment"], column_encoding=encodings)
    return bytes(sink.getvalue())


def _counts(shard: PackedShard) -> RowCounts:
    chunks, examples = shard.chunks, shard.examples
    return {
        "rows": len(shard.stored["input_ids"]),
        "segments": len(chunks),
        "tokens": len(examples.input_ids),
        "targets": int(np.count_nonzero(examples.targets != NO_TARGET)),
        "document_tokens": int(chunks.lengths.sum()),
        # A document that runs on into the next shard is counted where it begins.
        "documents": int(chunks.is_first.sum()),
    }


def _measures(packer: Packer, shard: PackedShard, lineage: pa.Table) -> dict[str, dict[str, int]]:
    measured = packer.objective.measure(shard.chunks, shard.examples, packer.vocabulary)
    spans = [] if measured.span_lengths is None else np.bincount(measured.span_lengths).tolist()
    licenses = lineage["license"].combine_chunks().dictionary_encode()
    tokens = np.bincount(licenses.indices.to_numpy(), lineage["end"].to_numpy() - lineage["start"].to_numpy())
    return {
        "unknown": {"tokens": _unknown_tokens(shard.chunks, packer.vocabulary.special.get("unk"))},
        "corruption": {name: int(count) for name, count in measured.counts.items()},
        "span_lengths": {str(length): count for length, count in enumerate(spans) if count},
        "license_tokens": dict(zip(licenses.dictionary.to_pylist(), map(int, tokens), strict=True)),
    }


def _unknown_tokens(chunks: Chunks, unknown: int | None) -> int:
    if unknown is None:
        return 0
    starts, ends = chunks.starts, chunks.starts + chunks.lengths
    places = starts.min() + np.flatnonzero(chunks.documents.tokens[starts.min() : ends.max()] == unknown)
    return int((places.searchsorted(ends) - places.searchsorted(starts)).sum())


def text_shards(packer: Packer, documents: Documents, draw: int) -> Iterator[ReadyShard]:
    for shard in packer.shards(documents, draw):
        lineage = lineage_of(shard)
        yield ReadyShard(shard.stored, lineage, _counts(shard), _measures(packer, shard, lineage) if draw == 0 else {})


def write_shards(
    shards: Iterable[ReadyShard],
    out: Location,
    create: Create,
    *,
    split: str,
    source: str,
    stem: str,
    draw: int,
    subset: Subset | None = None,
) -> Iterator[Written]:
    """Write one draw of one source, or of one subset of it, into files whose names begin with `stem`."""
    for number, shard in enumerate(shards):
        name = f"{split}/draw-{draw}/{stem}-{number:03}"
        data, lineage, files = f"data/{name}.safetensors", f"lineage/{name}.parquet", []
        # The files are in the pack's id and its details are not, so the lineage carries the labels too.
        origins = (
            shard.lineage.replace_schema_metadata({"subset": json.dumps(subset._asdict())}) if subset else shard.lineage
        )
        for path, content in ((data, safetensors.numpy.save(shard.stored)), (lineage, _parquet_bytes(origins))):
            with create(out / path) as file:
                file.write(content)
            files.append({"path": path, "bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()})
        entry = PackShardEntry(
            path=data,
            lineage=lineage,
            split=split,
            source=source,
            draw=draw,
            **shard.counts,  # type: ignore[typeddict-item]  # beside a **, mypy asks for the optional keys too
        )
        if subset:
            entry["subset"] = subset.name
        yield {**entry, "files": files, "measures": shard.measures if draw == 0 else {}}


def manifest_settings(
    packer: "Packer | ImagePacker", canaries: Sequence[Canary] = (), group_by: str | None = None
) -> dict[str, Any]:
    planted = {"canaries": sorted({canary.repeats for canary in canaries} - {0})} if canaries else {}
    grouped = {} if group_by is None else {"group_by": group_by}
    return {**packer.settings.model_dump(mode="json"), "tokenizer": packer.tokenizer.hash, **planted, **grouped}


def manifest_algorithms(
    packer: "Packer | ImagePacker", canaries: Sequence[Canary] = (), has_subsets: bool = False
) -> dict[str, int | str]:
    algorithms: dict[str, int | str] = {**ALGORITHMS, "objective": packer.objective.version}
    if canaries:
        algorithms["canaries"] = CANARY_VERSION
    if has_subsets:
        algorithms["subsets"] = SUBSETS_VERSION
    if not isinstance(packer, Packer):  # another Pillow may decode and resize to slightly other pixels
        algorithms["pillow"] = software_versions("pillow")["pillow"]
    elif packer.settings.objective not in BUILT_IN:
        # Nobody raises a version while trying things out, and an edited objective must not pass for the old one.
        with suppress(OSError, TypeError):
            algorithms["objective_source"] = digest_of(inspect.getsource(inspect.getmodule(packer.objective)))  # type: ignore[arg-type]
    return algorithms


def manifest_software() -> dict[str, str]:
    return software_versions("numba", "numpy", "pyarrow", "safetensors", "tokenizers")


def publish_pack(
    packer: "Packer | ImagePacker",
    out: Location,
    written: Iterable[Written],
    domains: Mapping[str, str | None],
    text_bytes: Mapping[tuple[str, str], int],
    *,
    parents: Sequence[Parent] = (),
    documents_without_tokens: int = 0,
    canaries: Sequence[Canary] = (),
    group_by: str | None = None,
    subsets: Sequence[SubsetEntry] = (),
) -> PackArtifact:
    """Write the tokenizer, the card and the manifest. `domains` has every source, in the recipe's order.

    `text_bytes` is by split and source.
    """
    rank = {name: number for number, name in enumerate([subset["name"] for subset in subsets] or domains)}
    shards = sorted(written, key=lambda shard: (SPLITS.index(shard["split"]), shard["draw"], rank[subset_of(shard)]))
    files = [FileEntry.written(out, TOKENIZER_FILE, packer.tokenizer.to_json().encode())]
    files += (FileEntry(**file) for shard in shards for file in shard["files"])
    measures = {name: Counter[str]() for name in ("corruption", "span_lengths", "license_tokens")}
    for shard in shards:
        for name, counts in shard["measures"].items():
            if name != "unknown":
                measures[name].update(counts)
            elif counts["tokens"]:
                measures.setdefault("unknown_tokens", Counter())[shard["source"]] += counts["tokens"]
    vocabulary = packer.vocabulary
    details: PackDetails = {
        **packer.details,  # type: ignore[typeddict-item]
        "tokenizer": packer.tokenizer.name,
        "vocabulary": {
            "size": vocabulary.size,
            "special": vocabulary.special,
            "sentinels": vocabulary.sentinels,
            "control_ids": vocabulary.control_ids,
        },
        "sources": [
            {
                "name": name,
                "domain": domain,
                "text_bytes": {split: text_bytes.get((split, name), 0) for split in SPLITS},
            }
            for name, domain in domains.items()
        ],
        "documents_without_tokens": documents_without_tokens,
        "canaries": list(map(asdict, canaries)),
        "measures": {name: dict(sorted(counts.items())) for name, counts in measures.items()},
        "shards": list(map(_entry, shards)),
    }
    if not canaries:
        del details["canaries"]
    if subsets:
        details["subsets"] = list(subsets)
    manifest = new_manifest(
        "pack",
        files=files,
        parents=parents,
        settings=manifest_settings(packer, canaries, group_by),
        algorithms=manifest_algorithms(packer, canaries, bool(subsets)),
        software=manifest_software(),
        counts=pack_counts(shards, packer.shape.seq_len, packer.shape.decoder_len),
        details=details,
    )
    return publish(out, manifest, {"README.md": pack_card(manifest, _control_tokens(packer.tokenizer))})


def _control_tokens(tokenizer: Tokenizer) -> list[ControlToken]:
    special = tokenizer.vocabulary.special
    named = zip(special.items(), tokenizer.names_of(special.values()), strict=True)
    return [ControlToken(role, name, number, number >= tokenizer.given_size) for (role, number), name in named]


def _entry(shard: Written) -> PackShardEntry:
    return cast(PackShardEntry, {key: value for key, value in shard.items() if key not in ("files", "measures")})


def write_pack(
    out: PathLike,
    splits: Mapping[str, Mapping[str, Sequence[str | ArrayLike]]],
    *,
    tokenizer: PathLike | Tokenizer = "bytes",
    settings: Mapping[str, Any] | None = None,
    domains: Mapping[str, str | None] | None = None,
    **choices: Any,
) -> PackArtifact:
    """A pack of documents that are in memory, by split and source. It has no release for a parent."""
    packer, folder = Packer.checked(tokenizer, settings, **choices), Location.of(out)
    require_new(folder)
    sources = {source: (domains or {}).get(source) for by_source in splits.values() for source in by_source}
    written: list[Written] = []
    text_bytes = {}
    for split, by_source in splits.items():
        for source, texts in by_source.items():
            documents = Documents.of(texts, packer.tokenizer, [f"{source}/{split}/{n}" for n in range(len(texts))])
            text_bytes[split, source] = sum(len(text.encode()) for text in texts if isinstance(text, str))
            stem = f"{list(sources).index(source):02}-00000"
            for draw in range(packer.settings.draws):
                shards = text_shards(packer, documents, draw)
                written += write_shards(
                    shards, folder, Location.create, split=split, source=source, stem=stem, draw=draw
                )
    return publish_pack(packer, folder, written, sources, text_bytes)
