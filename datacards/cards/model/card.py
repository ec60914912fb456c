"""A run's model card: what it consumed, what that cost, and all that has been measured on it."""

import json
from typing import Any

import jinja2
import pyarrow as pa

from ...artifacts.parents import Search, artifact_at
from ...artifacts.run_folder import CHECKPOINTS, SavedRun, is_external, saved_by_trainer
from ...base.errors import CorpusmithError, UsageError
from ...base.location import Location, PathLike
from ...base.settings import read_toml
from ..markdown import render
from ..names import ADDED_LATER, AI_ACT_SUMMARY, CRAWLED_DOMAINS, LOSS_CURVES, MODEL_NOTES, README
from ..safe_csv import write_csv
from . import evaluations
from .energy import estimated_energy
from .figures import Figures, model_figures, stages_of
from .loss_curves import loss_curves
from .notes import ModelNotes, ProviderAnswers

# By this line a card is told from a README.md of the user's own.
_MARK = "<!-- Written by `corpusmith card`, which replaces it. Your own text goes in card.toml. -->"


def is_model(path: PathLike | Location) -> bool:
    """Whether a folder is a run, a checkpoint, or another trainer's model."""
    folder = Location.of(path)
    is_saved = _kind(folder) in ("checkpoint", "model") or bool(saved_by_trainer(folder))
    return is_saved or (folder / ".corpusmith-run").is_file() or _holds_a_checkpoint(folder)


def _holds_a_checkpoint(folder: Location) -> bool:
    saved = folder / CHECKPOINTS
    return saved.is_folder() and any(_kind(saved / name) == "checkpoint" for name in saved.names())


def _kind(folder: Location) -> str | None:
    return found.manifest.kind if (found := artifact_at(folder)) else None


def model_card(
    path: PathLike | Location,
    out: PathLike | Location | None = None,
    *,
    notes: PathLike | None = None,
    search: Search = (),
) -> dict[str, Any]:
    """Write the card and the AI Act's summary for a run or a checkpoint. Return their figures and the `files` written.

    By default `out` is the run's folder, and `notes`, a TOML file of the user's text, is the card.toml in it.
    """
    run, folder = SavedRun.open(path), Location.of(path if out is None else out)
    _check_place(folder)
    own_notes = run.location / MODEL_NOTES
    said = _read_notes(Location.of(notes)) if notes else _read_notes(own_notes) if own_notes.is_file() else ModelNotes()
    try:
        texts = {key: text.strip() or None for key, text in said if isinstance(text, str)}
        figures: Figures = model_figures(run, search) | {"notes": texts}
        if not is_external(run.last):
            figures["energy"] = estimated_energy(figures["stages"], said.energy)
        figures["training_content"], summary = _summary(run, figures, said.ai_act, search)
        curves = loss_curves(run)
        template = "model_external.md.jinja" if is_external(run.last) else "model.md.jinja"
        wording = {"mark": _MARK, "as_json": _as_json, "words": evaluations}
        card = render(template, model=figures, curves=curves and LOSS_CURVES, **wording)
    except (KeyError, jinja2.UndefinedError) as error:
        raise CorpusmithError(
            f"{run.location}: an entry of its logs or manifests is not as corpusmith writes it ({error}). "
            "Restore the file, or remove the line that was added."
        ) from error
    files = {README: card, AI_ACT_SUMMARY: summary} | ({LOSS_CURVES: curves} if curves else {})
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(errors="replace"))
    (folder / CRAWLED_DOMAINS).remove()
    if domains := figures["training_content"]["domains"]:
        with (folder / CRAWLED_DOMAINS).create() as file:
            write_csv(pa.Table.from_pylist(domains).to_reader(), file)
    return figures | {"files": [(folder / name).uri for name in (*files, *[CRAWLED_DOMAINS] * bool(domains))]}


def _summary(run: SavedRun, figures: Figures, answers: ProviderAnswers, search: Search) -> tuple[Figures, str]:
    from .training_content import drawn_sources, training_content  # DuckDB

    sources = drawn_sources(stages_of(run, search)[0], search)
    content = training_content(sources, answers.source_kinds or {})
    manifests = {each.release.manifest.id: each.release.manifest for each in sources if each.release}
    values = {"content": content, "answers": answers.model_dump(), "manifests": manifests}
    return content, render("model_ai_act.md.jinja", **figures, **values, mark=_MARK, domains_file=CRAWLED_DOMAINS)


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _check_place(folder: Location) -> None:
    if folder.is_file():
        raise UsageError(f"{folder}: this is a file. Give --out a folder.")
    place = folder
    while place != place.parent and not place.uri.endswith(":/"):
        if (kind := _kind(place)) and not (place == folder and kind in ADDED_LATER):
            raise UsageError(f"{place}: a {kind} never changes, so no card can go in it. Give --out another folder.")
        place = place.parent
    for card, companion in ((folder / README, LOSS_CURVES), (folder / AI_ACT_SUMMARY, CRAWLED_DOMAINS)):
        if card.is_file() and _MARK.encode() in card.read_bytes():
            continue
        for file in (card, folder / companion):
            if file.exists():
                raise UsageError(f"{file}: exists, and is no part of a model card. Move it, or give another --out.")


def _read_notes(file: Location) -> ModelNotes:
    return ModelNotes.checked(read_toml(file, "--notes a TOML file of your own text for the card"), str(file))
