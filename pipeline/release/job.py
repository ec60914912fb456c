"""`build`: raw files to a release."""

import logging
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

from ...datacards.artifacts.doc_id import Identity
from ...datacards.artifacts.manifest import (
    MANIFEST,
    Artifact,
    FileEntry,
    InputEntry,
    Parent,
    Release,
    ReleaseManifest,
    new_manifest,
    with_files,
)
from ...datacards.artifacts.reasons import declared
from ...datacards.artifacts.schemas import CONTAMINATION_FILE, DECISIONS, FILTER_CODE, LICENSE_ROLE
from ...datacards.artifacts.signals import SIGNALS
from ...datacards.base.errors import UsageError
from ...datacards.base.location import Location, PathLike, several
from ...datacards.base.progress import Progress, no_progress
from ...datacards.cards.release.publish import CARD_FILES, publish_release
from ...datacards.cards.release.self_test import SELF_TEST_FILE
from ...datacards.cards.release.tally import Brief, Tallied, survey_of
from ..decontamination.report import contamination_report
from ..engine.broadcast import broadcast
from ..engine.calls.tasks import tasks_of_job
from ..engine.choice import Engine
from ..engine.workspace import Workspace, claim, published
from ..filters.opt_out import address_counts
from ..kernels.minhash import banding
from ..readers.formats import reader_versions
from ..recipe.stage_order import stages_in
from ..takedown.tombstones import inherit_tombstones
from .file_names import FileNames
from .phases import Phases
from .plan import Plan, plan_build
from .scan import ScanReceipt
from .signals_table import Columns, release_columns
from .warnings import reading_notes, warn_of_rejections, warn_of_releases
from .write import TALLIES, WriteReceipt

log = logging.getLogger(__name__)
_FOLDERS = ("data", "ledger", "index", SIGNALS, FILTER_CODE, "tombstones")
_OWNED = (*_FOLDERS, CONTAMINATION_FILE, SELF_TEST_FILE, *CARD_FILES, MANIFEST)


def build(
    recipe: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    after: PathLike | Sequence[PathLike] = (),
    tombstones: PathLike | Sequence[PathLike] = (),
    sample: int | None = None,
    workers: int | None = None,
    engine: str = "auto",
    beam_options: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Release:
    """Build the release that a recipe describes, or resume building it. If `out` already is that release, return it.

    Documents that duplicate those of the releases in `after` are dropped, and so is what those or the releases in
    `tombstones` forgot. With `sample`, only the first so many documents of each source are read, and the release says
    that it is a sample. `engine` is "auto", "threads", "processes" or a Dask scheduler's address; `beam_options` hand
    the work to another Beam runner.
    """
    folder, runner = Location.of(out), Engine(engine, workers, progress, beam_options)
    earlier = several(after)
    existing, plan = published(folder, "release"), plan_build(recipe, folder, earlier, sample, several(tombstones))
    if existing:
        return _if_same(existing, plan)
    _warn_of_addresses(plan)
    warn_of_releases(plan.recipe, plan.sources)
    with claim(folder, "release", plan.fingerprint(), _OWNED) as workspace, runner.started(plan.text_bytes):
        scanned, draft, written = _run_phases(plan, workspace, runner)
        release = _publish(plan, workspace, draft, written, runner)
        runner.clear(workspace.work)
    counts = release.manifest.counts
    for note in release.manifest.details["notes"]:
        log.warning('Source "%s": %s.', note["source"], note["note"])
    warn_of_rejections(scanned, counts["rejected"])
    if plan.recipe.sample:
        log.info("This is a sample: the first %s documents of each source.", f"{plan.recipe.sample:,}")
    if not counts["kept"]:
        log.warning("No document was kept: the release is empty.")
    return release


def _if_same(existing: Release, plan: Plan) -> Release:
    if not plan.produced(existing.manifest):
        raise UsageError(
            f"{existing.location}: holds a release of other inputs or settings, which never changes. "
            "Choose another --out."
        )
    if changed := plan.other_algorithms(existing):
        raise UsageError(
            f"{existing.location}: holds a release that was built with other versions of these algorithms: "
            f"{', '.join(changed)}. It is still valid. To build it with today's, choose another --out."
        )
    log.info("%s is already built from these inputs and settings.", existing.location)
    if existing.manifest.details.get("card", {}) != plan.recipe.card.model_dump(exclude_none=True):
        log.warning("It keeps its old [card] text. For new cards: corpusmith card RELEASE --recipe FILE --out DIR")
    return existing


def _warn_of_addresses(plan: Plan) -> None:
    opt_out = plan.recipe.opt_out
    if (count := len(opt_out.domains) + len(opt_out.urls)) and plan.recipe.publish.addresses:
        log.warning(
            "%s: the release will publish the addresses under [opt_out] (%s), and so who opted out. "
            "To publish only hashes, set addresses = false under [publish].",
            plan.place,
            f"{count:,}",
        )


def _run_phases(
    plan: Plan, workspace: Workspace, runner: Engine
) -> tuple[list[ScanReceipt], ReleaseManifest, list[WriteReceipt]]:
    broadcast(workspace.work, "stages", plan.prepared)
    if plan.tokenizer:
        broadcast(workspace.work, "tokenizer", plan.tokenizer)
    phases = Phases(plan.recipe, workspace, runner)
    scanned = phases.scan(plan.sources, plan.earlier, plan.place)
    phases.remove_duplicates()
    phases.cut_repeats()
    phases.separate_validation()
    draft = _draft(plan, workspace.out, scanned)
    return scanned, draft, phases.write(_signal_columns(plan, scanned), Brief.of(draft))


def _signal_columns(plan: Plan, scanned: list[ScanReceipt]) -> Columns:
    return release_columns((columns for receipt in scanned for columns in receipt["signals"]), bool(plan.tokenizer))


def _draft(plan: Plan, out: Location, scanned: list[ScanReceipt]) -> ReleaseManifest:
    """The manifest, as far as it is known before any file is written."""
    recipe, settings = plan.recipe, plan.recipe.without_paths()
    own_pii = {source.name: recipe.for_source(source).pii for source in recipe.sources if source.pii}
    return new_manifest(
        "release",
        files=(),
        settings=settings,
        algorithms=plan.algorithms | reader_versions({name for receipt in scanned for name in receipt["formats"]}),
        software=plan.software,
        # `read` is the scan's own count, so that `verify` compares two independent ones.
        counts={"read": sum(part["records"] for receipt in scanned for part in receipt["parts"])},
        parents=[Parent.of(release, role, out) for role, release in plan.parents],
        inputs=plan.in_order(InputEntry(**entry) for receipt in scanned for entry in receipt["inputs"])
        + _other_inputs(plan),
        details={
            "sources": [{"name": source.name, "domain": source.domain} for source in recipe.sources],
            "shards": [],
            "notes": reading_notes(recipe, scanned),
            "bands": list(banding(recipe.dedup.threshold)),
            "pii_actions": recipe.pii.actions,
            **({"source_pii_actions": {name: pii.actions for name, pii in own_pii.items()}} if own_pii else {}),
            "card": recipe.card.model_dump(exclude_none=True),
            "key_check": Identity.from_environment().key_check,
            "side_tables": {SIGNALS: {"rows": "records", "columns": _signal_columns(plan, scanned)}},
            "limits": plan.limits,
            **({"tokenizer": plan.tokenizer.name} if plan.tokenizer else {}),
            **address_counts(plan.prepared["opt_out"], plan.prepared["blocklist"]),
            **declared([spec.reason for spec in stages_in(settings).values() if spec.reason]),
        },
    )


def _publish(
    plan: Plan, workspace: Workspace, draft: ReleaseManifest, written: list[WriteReceipt], runner: Engine
) -> Release:
    recipe, out = plan.recipe, workspace.out
    files = [FileEntry(**file) for receipt in written for file in receipt["files"]]
    files += inherit_tombstones((release for _, release in plan.parents), out)
    files += [FileEntry.written(out, path, content) for path, content in plan.carried.items()]
    counts = {decision: sum(receipt["counts"].get(decision, 0) for receipt in written) for decision in DECISIONS}
    shards = [shard for receipt in written for shard in receipt["shards"]]
    fields = {"counts": draft.counts | counts, "details": draft.details | {"shards": shards}}
    manifest = with_files(draft.model_copy(update=fields), files)
    by_name = sorted(receipt["tallied"] for receipt in written if "tallied" in receipt)
    parts = [Tallied(workspace.work / TALLIES / name, sizes) for name, sizes in by_name]
    tasks = tasks_of_job(runner, workspace.work, len(parts))
    survey = survey_of(Artifact(out, manifest), tasks, parts)
    if decontaminator := plan.prepared["decontamination"]:
        report = contamination_report(decontaminator, survey.total.ledger)
        manifest = with_files(manifest, [FileEntry.written(out, CONTAMINATION_FILE, report)])
    own_pii = (recipe.for_source(source).pii for source in recipe.sources if source.pii)
    names = [FileNames(pii, plan.prepared["takedown"]) for pii in (recipe.pii, *own_pii)]
    toml = recipe.to_toml(out, lambda path: reduce(lambda path, each: each.recipe_path(path), names, path))
    return publish_release(Artifact(out, manifest), toml, survey, tasks)


def _other_inputs(plan: Plan) -> list[InputEntry]:
    """A licence file lies among its source's files, and is named as they are."""
    recipe, coded = plan.recipe, (source for source in plan.recipe.sources if source.profile)
    names = {source.name: FileNames(recipe.for_source(source).pii, plan.prepared["takedown"]) for source in coded}
    return [
        entry.model_copy(update={"path": names[entry.name].path(entry.path)}) if entry.role == LICENSE_ROLE else entry
        for entry in plan.other_inputs
    ]
