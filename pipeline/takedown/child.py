"""A child release: its parent, with some files written anew. All the others are linked or copied."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from typing import Any, TypedDict

import pyarrow as pa
import pyarrow.compute as pc
import tomli_w

from ...datacards.artifacts.checked_files import ListedFiles, damaged
from ...datacards.artifacts.details import ReleaseDetails, ShardEntry
from ...datacards.artifacts.manifest import Artifact, FileEntry, InputEntry, Parent, Release, new_manifest, with_files
from ...datacards.artifacts.parents import Search, find_parent
from ...datacards.artifacts.parquet_writer import table_writer
from ...datacards.artifacts.schemas import CONTAMINATION_FILE, SPLITS, side_tables, table_schemas
from ...datacards.base.errors import CorpusmithError
from ...datacards.base.location import Location
from ...datacards.base.settings import read_toml
from ...datacards.cards.release.publish import publish_release
from ...datacards.cards.release.tally import survey_of
from ...datacards.cards.tallies.ledger import LedgerTally
from ...datacards.parts.tasks import Tasks
from ..inputs.recipe_paths import as_private

_COPIES_A_TASK = 256
_RECIPE = "recipe.toml"
_SHARD_FOLDERS = tuple(f"data/{split}" for split in SPLITS)


def files_holding(files: ListedFiles, part: str, doc_ids: pa.Array) -> list[str]:
    """The files of a part that lose a row when these kept documents leave."""
    if not len(doc_ids):
        return []
    counts = Counter[str]()
    for path in (f"{folder}/{part}" for folder in _SHARD_FOLDERS):
        for group in files.row_groups(files[path], ["doc_id"]) if path in files.entries else ():
            counts[path] += pc.is_in(group["doc_id"], doc_ids).combine_chunks().true_count
    if counts.total() != len(doc_ids):
        raise CorpusmithError(
            f"{files.artifact.location}: its ledger and shards disagree about {part}. Restore it from a copy."
        )
    beside = [name for name, table in side_tables(files.artifact.manifest).items() if table["rows"] == "documents"]
    return [path for path, count in counts.items() if count] + [f"{folder}/{part}" for folder in ("index", *beside)]


def _copy(parent: Location, child: Location, files: list[FileEntry]) -> None:
    for file in files:
        if (parent / file.path).info().size != file.bytes:
            raise damaged(parent / file.path)
        (child / file.path).remove_file()  # an interrupted run may have left it
        (parent / file.path).copy_to(child / file.path)


class Written(TypedDict):
    """What a task wrote of a child, for the driver to publish."""

    files: list[dict[str, Any]]  # each a FileEntry
    shards: list[ShardEntry]
    emptied: list[str]


class ChildRelease:
    """Several threads may each write a file of their own. The child keeps its parent's format version."""

    def __init__(
        self,
        files: ListedFiles,
        out: Location,
        details: ReleaseDetails,
        create: Callable[[Location], AbstractContextManager[pa.NativeFile]] = Location.create,
    ) -> None:
        """`details` are the parent's with the caller's additions, such as a side table. `shards` is kept up here."""
        self._files, self._out, self._details, self._create = files, out, details, create
        self._parent: Release = files.artifact
        self._schemas = table_schemas(self._parent.manifest.model_copy(update={"details": details}))
        self._shards = {shard["path"]: shard.copy() for shard in details["shards"]}
        self._listed: dict[str, FileEntry] = {}
        self._emptied: set[str] = set()

    def write(self, path: str, groups: Iterable[pa.Table]) -> None:
        """Write one file of a table. One without rows is left out, as in a build."""
        shard, rows, text_bytes = self._shards.get(path), 0, 0
        filled = filter(len, groups)
        if (first := next(filled, None)) is None:
            self._emptied.add(path)
        else:
            schema = self._schemas[path.partition("/")[0]]
            with self._create(self._out / path) as file, table_writer(file, schema) as writer:
                for group in chain([first], filled):
                    writer.write_table(group.cast(writer.schema))
                    rows += len(group)
                    text_bytes += pc.sum(pc.binary_length(group["text"])).as_py() if shard else 0
            self._listed[path] = FileEntry.of(self._out, path)
        if shard:
            shard.update({"documents": rows, "text_bytes": text_bytes})

    def written(self) -> Written:
        paths = sorted({*self._listed, *self._emptied})
        return {
            "files": [file.model_dump() for file in self._listed.values()],
            "shards": [self._shards[path] for path in paths if path in self._shards],
            "emptied": sorted(self._emptied),
        }

    def include(self, written: Written) -> None:
        self._listed |= {file["path"]: FileEntry(**file) for file in written["files"]}
        self._shards |= {shard["path"]: shard for shard in written["shards"]}
        self._emptied.update(written["emptied"])

    def remove_documents(self, path: str, doc_ids: pa.Array) -> None:
        groups = self._files.row_groups(self._files[path])
        self.write(path, (group.filter(pc.invert(pc.is_in(group["doc_id"], doc_ids))) for group in groups))

    def adopt(self, source: Location, file: FileEntry) -> None:
        (self._out / file.path).remove()  # an interrupted run may have left it
        source.copy_to(self._out / file.path)
        self._listed[file.path] = file

    def publish(
        self,
        role: str,
        search: Search,
        tasks: Tasks,
        inputs: Iterable[InputEntry] = (),
        recipe: dict[str, Any] | None = None,
    ) -> Release:
        """`role` is the parent's, and `inputs` are those besides the parent's."""
        parent, old = self._parent, self._parent.manifest
        settled = {CONTAMINATION_FILE, *self._listed, *self._emptied}
        unchanged = [file for file in old.files if not file.card and file.path not in settled]
        runs = [unchanged[start : start + _COPIES_A_TASK] for start in range(0, len(unchanged), _COPIES_A_TASK)]
        tasks.run("copy", partial(_copy, parent.location, self._out), runs)
        self._listed |= {file.path: file for file in unchanged}
        for folder in (*_SHARD_FOLDERS, *self._schemas):
            if not any(path.startswith(f"{folder}/") for path in self._listed):
                (self._out / folder).remove()
        # The ledger still names documents of the releases that the build came after.
        earlier = [
            Parent.of(found, each.role, self._out) if (found := find_parent(each, parent.location, search)) else each
            for each in old.parents
            if each.role in ("after", "tombstones")
        ]
        shards = [shard for shard in self._shards.values() if shard["documents"]]
        removed = old.counts["kept"] - sum(shard["documents"] for shard in shards)
        manifest = new_manifest(
            "release",
            files=self._listed.values(),
            settings=old.settings,
            algorithms=old.algorithms,
            software=old.software,
            counts=old.counts | {"kept": old.counts["kept"] - removed, "dropped": old.counts["dropped"] + removed},
            parents=[Parent.of(parent, role, self._out), *earlier],
            inputs=[*old.inputs, *inputs],
            details=self._details | {"shards": shards},
        ).model_copy(update={"format_version": old.format_version})
        survey = survey_of(Artifact(self._out, manifest), tasks)
        if CONTAMINATION_FILE in self._files.entries:
            manifest = with_files(manifest, [self._write_contamination(survey.total.ledger)])
        return publish_release(Artifact(self._out, manifest), tomli_w.dumps(recipe or self.recipe()), survey, tasks)

    def _write_contamination(self, ledger: LedgerTally) -> FileEntry:
        """A benchmark item that only a removed document held is in the release no more."""
        report = json.loads(self._files.read(CONTAMINATION_FILE))
        left = {item for item, _, is_published in ledger.items if is_published}
        for name, benchmark in report.items():
            benchmark["in_release"] = [item for item in benchmark["in_release"] if f"{name}:{item}" in left]
        return FileEntry.written(self._out, CONTAMINATION_FILE, json.dumps(report, indent=1).encode() + b"\n")

    def recipe(self) -> dict[str, Any]:
        """The parent's, with its paths relative to the child."""
        old, new = self._parent.location, self._out

        def moved(value: Any, setting: Any) -> Any:
            if isinstance(value, dict) and isinstance(setting, dict):
                return {key: moved(each, setting.get(key, each)) for key, each in value.items()}
            if isinstance(value, list) and isinstance(setting, list):
                return list(map(moved, value, setting))
            # The manifest's settings have null wherever the recipe has a path.
            if isinstance(value, str) and setting is None and "://" not in value and old.is_local:
                path = os.path.normpath(old.local / value)
                path = os.path.relpath(path, new.uri) if new.is_local else path
                return path if shows_paths else as_private(path)
            return value

        recipe = read_toml(self._files.checked(self._files[_RECIPE]))
        shows_paths = recipe.get("publish", {}).get("paths", True)
        return dict(moved(recipe, self._parent.manifest.settings))
