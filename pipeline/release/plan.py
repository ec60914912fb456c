"""All that a release depends on, found and checked before any work."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...datacards.artifacts.doc_id import DOC_ID_VERSION, Identity, has_key_of, path_hashes
from ...datacards.artifacts.manifest import (
    InputEntry,
    Release,
    ReleaseManifest,
    digest_of,
    open_artifact,
    software_versions,
)
from ...datacards.base.errors import UsageError
from ...datacards.base.location import Location, PathLike, at_once
from ...objectives.tokenization.tokenizer import Tokenizer, load_tokenizer
from ..dedup.embeddings import embed
from ..dedup.validation_split import SPLIT_VERSION
from ..inputs.files import InputFile
from ..kernels.minhash import minhash_version
from ..kernels.words import WORDS_VERSION
from ..readers.base.decompress import COMPRESSION_SUFFIXES
from ..readers.earlier_releases import missed_readers
from ..readers.formats import READER_LIBRARIES, reader_differs_in, reader_versions
from ..readers.registry import named_format
from ..recipe.model import Recipe, load_recipe
from ..recipe.pins import MODEL_PINS, with_pins
from ..recipe.source_kinds import kind_of, with_kind_told
from ..recipe.stage_order import STAGES, prepare_stages, stages_in
from ..sources.source_files import files_of
from ..stages.spec import Planning
from ..staging.parts import WORK_VERSION

log = logging.getLogger(__name__)
_COMPRESSION = 3
_ENGINE_LIBRARIES = ("apache-beam", "numba", "pyarrow")


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    place: str  # the recipe's name in messages
    sources: list[list[InputFile]]
    other_inputs: list[InputEntry]
    prepared: dict[str, Any]  # by the key of each stage
    earlier: list[Release]
    algorithms: dict[str, int | str]
    text_bytes: int  # a guess at how much will be read, for choosing an engine
    limits: dict[str, dict[str, float]]  # by signal
    carried: dict[str, bytes]  # by path in the release
    tokenizer: Tokenizer | None  # for counting tokens
    tombstones: list[Release]  # those of which nothing else is taken

    @property
    def parents(self) -> list[tuple[str, Release]]:
        """Each with its role."""
        return [*(("after", each) for each in self.earlier), *(("tombstones", each) for each in self.tombstones)]

    @property
    def libraries(self) -> list[str]:
        """Those whose versions decide what the scan keeps."""
        of_stages = (name for spec in stages_in(self.recipe.without_paths()).values() for name in spec.libraries)
        of_kinds = (name for source in self.recipe.sources for name in kind_of(source).libraries)
        of_extractors = (name for source in self.recipe.sources for name in source.extractor_libraries)
        return sorted({*READER_LIBRARIES, *of_stages, *of_kinds, *of_extractors})

    @property
    def software(self) -> dict[str, str]:
        return software_versions(*_ENGINE_LIBRARIES, *self.libraries)

    def fingerprint(self) -> str:
        return digest_of(
            [
                WORK_VERSION,
                self.recipe.model_dump(mode="json"),
                [[(file.location.uri, file.stamp) for file in files] for files in self.sources],
                [entry.model_dump() for entry in self.other_inputs],
                [(role, release.manifest.id) for role, release in self.parents],
                self.algorithms | reader_versions(),
                self.software,
                Identity.from_environment().key_check,
            ]
        )

    def produced(self, manifest: ReleaseManifest) -> bool:
        return (
            manifest.settings == self.recipe.without_paths()
            and has_key_of(manifest)
            and [(each.role, each.id) for each in manifest.parents]
            == [(role, each.manifest.id) for role, each in self.parents]
            and _comparable(manifest.inputs) == _comparable([*self._source_inputs(manifest), *self.other_inputs])
        )

    def other_algorithms(self, release: Release) -> list[str]:
        """Those that made the release at another version than today's. One that it does not name was at its first."""
        manifest, today = release.manifest, reader_versions() | self.algorithms
        used = {
            name: version for name, version in self.algorithms.items() if name not in MODEL_PINS
        } | manifest.algorithms
        others = (name for name in used if manifest.algorithms.get(name, 1) != today.get(name))
        changed = (
            name
            for name in others
            if (STAGES[name].differs_in(release) if name in STAGES else reader_differs_in(release, name))
        )
        return list(dict.fromkeys([*changed, *missed_readers(release)]))

    def in_order(self, opened: Iterable[InputEntry]) -> list[InputEntry]:
        """Images are opened as their tables name them, and some twice."""
        by_name = {(entry.name, path_hashes(entry.path)): entry for entry in opened}
        own = zip(self.recipe.sources, self.sources, strict=True)
        keys = ((source.name, path_hashes(file.name)) for source, files in own for file in files)
        return [by_name[key] for key in keys if key in by_name]

    def _source_inputs(self, manifest: ReleaseManifest) -> Iterator[InputEntry]:
        opened = {(each.name, path_hashes(each.path)) for each in manifest.inputs if each.role.startswith("source")}
        for source, files in zip(self.recipe.sources, self.sources, strict=True):
            for file in files:
                if not self.recipe.sample or (source.name, path_hashes(file.name)) in opened:
                    yield file.source_entry(source.name, bool(self.recipe.sample))


def _comparable(inputs: Iterable[InputEntry]) -> list[dict[str, Any]]:
    """A release may have a hash in place of a file's name, and the same file from another commit."""
    return [entry.model_dump(exclude={"commit"}) | {"path": path_hashes(entry.path)} for entry in inputs]


def _text_bytes(sources: list[list[InputFile]]) -> int:
    packed = (*COMPRESSION_SUFFIXES, ".parquet", ".zip")
    return sum(f.size * (_COMPRESSION if f.name.lower().endswith(packed) else 1) for own in sources for f in own)


def plan_build(
    given: PathLike | Mapping[str, Any],
    out: Location,
    after: Sequence[PathLike],
    sample: int | None,
    tombstones: Sequence[PathLike] = (),
) -> Plan:
    recipe = load_recipe(given)
    if sample is not None:
        if sample < 1:
            raise UsageError(f"--sample: must be 1 or more, not {sample}.")
        recipe = recipe.model_copy(update={"sample": sample})
    # A source may be the very folder that holds the recipe and the release.
    ours = [out] if isinstance(given, Mapping) else [out, Location.of(given)]
    place = "recipe" if isinstance(given, Mapping) else str(ours[1])
    recipe, pins = with_pins(recipe, place)
    if recipe.dedup.semantic:
        embed(recipe.dedup.semantic.model, ["A model that cannot be loaded should fail before the work."])
    earlier = [open_artifact(path, "release") for path in after]
    forgetful = [open_artifact(path, "release") for path in tombstones]
    for release in (release for release in forgetful if not release.files("tombstones/")):
        log.warning(
            "--tombstones %s: nothing was forgotten there. Is it the release that `forget` wrote?", release.location
        )
    prepared = prepare_stages(planning := Planning(place, dict(recipe), ours, [*earlier, *forgetful]))
    for source in recipe.sources:
        source.check_own_code(planning, f'{place}: source "{source.name}"')
    skip = [*ours, *planning.not_sources]
    finds = [partial(files_of, source, f'{place}: source "{source.name}"', skip) for source in recipe.sources]
    remote = (path for source in recipe.sources for path in map(Location, source.path) if not path.is_local)
    sources = at_once(next(remote, out), finds)
    told = tuple(map(with_kind_told, recipe.sources, sources))
    for rank, source in enumerate(told):
        sources[rank], others = kind_of(source).prepare(sources[rank], source)
        planning.inputs += others
    recipe = recipe.model_copy(update=planning.tables | {"sources": told})
    # The scan adds the formats that it finds in archives, or by content.
    formats = {s.format or named_format(file.name) for s, files in zip(told, sources, strict=True) for file in files}
    algorithms = _algorithms(recipe) | reader_versions(formats) | planning.algorithms | pins
    tokenizer = load_tokenizer(name) if (name := recipe.signals.tokenizer or recipe.decontamination.tokenizer) else None
    if tokenizer and recipe.signals.tokenizer:
        algorithms["signals_tokenizer"] = tokenizer.hash
    for release in earlier:
        if not recipe.dedup.enabled and not release.files("tombstones/"):
            raise UsageError(f"{place}: --after needs deduplication. Remove enabled = false from [dedup].")
    for release in (*earlier, *forgetful):
        if any(release.manifest.algorithms[name] != algorithms[name] for name in ("words", "minhash")):
            raise UsageError(f"{release.location}: its signatures are of another kind. Use its data as a source.")
    text_bytes = 0 if recipe.sample else _text_bytes(sources)
    inputs, limits, carried = planning.inputs, planning.limits, planning.carried
    return Plan(
        recipe, place, sources, inputs, prepared, earlier, algorithms, text_bytes, limits, carried, tokenizer, forgetful
    )


def _algorithms(recipe: Recipe) -> dict[str, int | str]:
    return {
        "doc_id": DOC_ID_VERSION,
        "words": WORDS_VERSION,
        "unicode": unicodedata.unidata_version,
        "minhash": minhash_version(),
        **{key: spec.version for key, spec in stages_in(recipe.without_paths()).items()},
        "split": SPLIT_VERSION,
        **{name: version for source in recipe.sources for name, version in kind_of(source).algorithms.items()},
    }
