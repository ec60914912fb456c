"""`manifest.json`: what an artifact holds, what it was made from, and the `id` that follows from both."""

import builtins
import gc
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import metadata
from typing import Annotated, Any, Generic, Literal, overload

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidateAs, ValidationError
from typing_extensions import TypeVar

from ..base.errors import CorpusmithError, UsageError
from ..base.location import Location, PathLike, at_once
from ..base.settings import is_none
from .details import CheckpointDetails, CheckpointSettings, PackChoices, PackDetails, ReleaseDetails, ReleaseSettings

MANIFEST = "manifest.json"
SIGNATURE = "manifest.sig"
UNFINISHED = ".unfinished"
Kind = Literal["release", "pack", "checkpoint", "scorer", "export", "model", "tokenizer"]
FORMAT_VERSIONS: dict[str, int] = {
    "release": 1,
    "pack": 1,
    "checkpoint": 1,
    "scorer": 1,
    "export": 1,
    "model": 1,
    "tokenizer": 1,
}
_Settings = TypeVar("_Settings", default=Any)
_Details = TypeVar("_Details", default=Any)
_PLAIN_DICT = ValidateAs(dict[str, Any], dict)


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True)


class FileEntry(_Entry):
    path: str
    bytes: int
    sha256: str
    # Cards describe the data and may name paths, so they are checksummed but stay out of the id.
    card: bool = False

    @classmethod
    def of(cls, folder: Location, path: str, *, card: bool = False) -> "FileEntry":
        file = folder / path
        return cls(path=path, bytes=file.info().size, sha256=file.sha256(), card=card)

    @classmethod
    def written(cls, folder: Location, path: str, content: builtins.bytes, *, card: bool = False) -> "FileEntry":
        """Write a file, and describe it without reading it back."""
        (folder / path).write_bytes(content)
        return cls(path=path, bytes=len(content), sha256=hashlib.sha256(content).hexdigest(), card=card)

    @property
    def part(self) -> str:
        """In a release, a part's files have the same name in every table."""
        return self.path.rpartition("/")[2]


class InputEntry(_Entry):
    """A raw file. `role` says what it was to the job ("source", "benchmark", ...), and `name` which one."""

    role: str
    name: str
    path: str
    bytes: int
    sha256: str
    commit: str | None = Field(default=None, exclude_if=is_none)  # of a file on the Hugging Face Hub


class Parent(_Entry):
    """An artifact that this one was made from. `hint` is where it lay, relative to this one."""

    id: str
    role: str
    hint: str

    @classmethod
    def of(cls, parent: "Artifact", role: str, child: Location) -> "Parent":
        both_local = parent.location.is_local and child.is_local
        hint = os.path.relpath(parent.location.uri, child.uri) if both_local else parent.location.uri
        return cls(id=parent.manifest.id, role=role, hint=hint)


class Manifest(_Entry, Generic[_Settings, _Details]):
    kind: Kind
    format_version: PositiveInt
    id: str
    parents: list[Parent]
    inputs: list[InputEntry]
    settings: Annotated[_Settings, _PLAIN_DICT]
    algorithms: dict[str, int | str]
    software: dict[str, str]
    counts: dict[str, int]
    # Facts about the contents that readers need and that are not settings, such as a pack's table of shards.
    details: Annotated[_Details, _PLAIN_DICT]
    files: list[FileEntry]


class Artifact(Generic[_Settings, _Details]):
    """A published folder and its manifest."""

    def __init__(self, location: Location, manifest: Manifest[_Settings, _Details]) -> None:
        self.location = location
        self.manifest = manifest

    @property
    def manifest_sha256(self) -> str:
        """Unlike the id, it covers every field and every card."""
        return (self.location / MANIFEST).sha256()

    def files(self, prefix: str) -> list[Location]:
        return [self.location / file.path for file in self.manifest.files if file.path.startswith(prefix)]


ReleaseManifest = Manifest[ReleaseSettings, ReleaseDetails]
PackManifest = Manifest[PackChoices, PackDetails]
Release = Artifact[ReleaseSettings, ReleaseDetails]
PackArtifact = Artifact[PackChoices, PackDetails]
CheckpointArtifact = Artifact[CheckpointSettings, CheckpointDetails]


def digest_of(value: Any) -> str:
    """SHA-256 of a value's canonical JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def artifact_id(kind: str, files: Iterable[FileEntry], parents: Iterable[Parent], settings: Mapping[str, Any]) -> str:
    data = {file.path: file.sha256 for file in files if not file.card}
    return digest_of({"kind": kind, "files": data, "parents": [p.id for p in parents], "settings": settings})


def software_versions(*libraries: str) -> dict[str, str]:
    return {name: metadata.version(name) for name in ("corpusmith", *libraries)}


def new_manifest(
    kind: Kind,
    *,
    files: Iterable[FileEntry],
    settings: Mapping[str, Any],
    algorithms: Mapping[str, int | str],
    software: Mapping[str, str],
    counts: Mapping[str, int],
    parents: Iterable[Parent] = (),
    inputs: Iterable[InputEntry] = (),
    details: Mapping[str, Any] | None = None,
) -> Manifest:
    """Describe data files that are already written. `settings` must be JSON values, and hold no paths."""
    listed, made_from = sorted(files, key=lambda file: file.path), list(parents)
    return Manifest(
        kind=kind,
        format_version=FORMAT_VERSIONS[kind],
        id=artifact_id(kind, listed, made_from, settings),
        parents=made_from,
        inputs=list(inputs),
        settings=dict(settings),
        algorithms=dict(algorithms),
        software=dict(software),
        counts=dict(counts),
        details=dict(details or {}),
        files=listed,
    )


def with_files(manifest: Manifest[_Settings, _Details], more: Iterable[FileEntry]) -> Manifest[_Settings, _Details]:
    """With the id that follows from them."""
    files = sorted([*manifest.files, *more], key=lambda file: file.path)
    fields: Any = manifest.settings
    return manifest.model_copy(
        update={"files": files, "id": artifact_id(manifest.kind, files, manifest.parents, fields)}
    )


def write_card_files(folder: Location, cards: Mapping[str, str]) -> list[FileEntry]:
    writes = [partial(FileEntry.written, folder, path, text.encode(), card=True) for path, text in cards.items()]
    return at_once(folder, writes)


def publish(folder: Location, manifest: Manifest, cards: Mapping[str, str] | None = None) -> Artifact:
    """Write the cards (name to text), then the manifest, which is what makes the folder an artifact."""
    files = [*manifest.files, *write_card_files(folder, cards or {})]
    manifest = manifest.model_copy(update={"files": sorted(files, key=lambda file: file.path)})
    (folder / MANIFEST).write_bytes(manifest.model_dump_json(indent=1).encode() + b"\n")
    return Artifact(folder, manifest)


def publish_export(staging: Location, origin: Artifact, settings: Mapping[str, Any], counts: Mapping[str, int]) -> None:
    """Make an artifact of files in another tool's format. `staging` lies beside the folder that it will become."""
    manifest = new_manifest(
        "export",
        files=[FileEntry.of(staging, name) for name in staging.names()],
        settings=settings,
        algorithms={},
        software=software_versions(),
        counts=counts,
        parents=[Parent.of(origin, origin.manifest.kind, staging)],
    )
    publish(staging, manifest)


@contextmanager
def _without_collector() -> Iterator[None]:
    """A large manifest is millions of objects without a cycle, which Python's collector would walk again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _parsed(folder: Location) -> Manifest:
    fields = json.loads((folder / MANIFEST).read_bytes())
    if fields["format_version"] > FORMAT_VERSIONS[fields["kind"]]:
        raise CorpusmithError(f"{folder}: written by a newer corpusmith. Upgrade to open it.")
    return Manifest.model_validate(fields)


@overload
def open_artifact(path: PathLike | Location, kind: Literal["release"]) -> Release: ...
@overload
def open_artifact(path: PathLike | Location, kind: Literal["pack"]) -> PackArtifact: ...
@overload
def open_artifact(path: PathLike | Location, kind: Kind | None = None) -> Artifact: ...
def open_artifact(path: PathLike | Location, kind: Kind | None = None) -> Artifact:
    """Read the manifest of a published folder, which must be of `kind` if one is given."""
    folder = Location.of(path)
    wanted = kind or "release, pack or checkpoint"
    if not folder.is_folder():
        raise UsageError(f"{folder}: no such folder. Give the folder of a {wanted}.")
    if not (folder / MANIFEST).is_file():
        if (folder / UNFINISHED).exists():
            raise CorpusmithError(f"{folder}: unfinished. Run the command that started it again.")
        raise UsageError(f"{folder}: no {MANIFEST} here. Give the folder of a {wanted}.")
    try:
        with _without_collector():
            manifest = _parsed(folder)
    except (ValueError, LookupError, TypeError, RecursionError, ValidationError) as error:
        raise CorpusmithError(f"{folder / MANIFEST}: damaged, or not corpusmith's. Restore it from a copy.") from error
    for file in manifest.files:
        if file.path.startswith("/") or "/../" in f"/{file.path}/":
            raise CorpusmithError(f"{folder / MANIFEST}: lists {file.path}, which is outside the artifact.")
    if kind and manifest.kind != kind:
        article = "an" if manifest.kind == "export" else "a"
        raise UsageError(f"{folder}: this is {article} {manifest.kind}. Give the folder of a {kind}.")
    return Artifact(folder, manifest)
