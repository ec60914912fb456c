"""A release's cards: the same figures as a dataset card, a report, Croissant metadata and the AI Act's summary."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from ...artifacts.details import ReleaseDetails, ReleaseSettings
from ...artifacts.manifest import Artifact, FileEntry, Release, ReleaseManifest, publish, write_card_files
from ...artifacts.schemas import SPLITS
from ...base.location import Location
from ...parts.tasks import Tasks
from ..hub_configs import columns_of, configs_of, loader_header
from ..markdown import Verbatim, render
from ..report.html_report import report
from .attribution import ATTRIBUTION_FILE, write_attribution
from .croissant import croissant
from .figures import release_figures
from .hub_metadata import hub_metadata
from .tally import Brief, Survey

RENDERED_FILES = ("README.md", "report.html", "croissant.json", "EU_AI_ACT_SUMMARY.md", ATTRIBUTION_FILE)
CARD_FILES = (*RENDERED_FILES, "recipe.toml")


class Published(Artifact[ReleaseSettings, ReleaseDetails]):
    """A release that was just published, with the figures of its cards, so that nobody need count them again."""

    def __init__(self, release: Release, figures: dict[str, Any]) -> None:
        super().__init__(release.location, release.manifest)
        self.figures = figures


class Cards(NamedTuple):
    figures: dict[str, Any]
    files: list[FileEntry]  # `RENDERED_FILES`


def publish_release(release: Release, recipe_toml: str, survey: Survey, tasks: Tasks) -> Published:
    """Write the cards of a release whose data files are in place, and then its manifest."""
    cards = write_cards(release, release.location, survey, tasks)
    files = [file for file in release.manifest.files if not file.card] + cards.files
    manifest = release.manifest.model_copy(update={"files": files})
    return Published(publish(release.location, manifest, {"recipe.toml": recipe_toml}), cards.figures)


def write_cards(
    release: Release, out: Location, survey: Survey, tasks: Tasks, comparisons: Sequence[dict[str, Any]] = ()
) -> Cards:
    """The tasks must reach `out`."""
    figures = release_figures(release, survey.total, tasks)
    if comparisons:
        figures["comparisons"] = list(comparisons)
    rows = [part.extent(split) for split in range(len(SPLITS)) for part in survey.parts]
    files = tasks.run("attribution", partial(write_attribution, Brief.of(release.manifest).own_credits, out), [rows])
    return Cards(figures, files + write_card_files(out, render_cards(release.manifest, figures)))


def render_cards(manifest: ReleaseManifest, figures: dict[str, Any]) -> dict[str, str]:
    spoken = [row for row in figures["composition"]["language"] if row["name"] not in figures["programming_languages"]]
    hub = hub_metadata(figures["composition"]["license"], figures["composition"]["language"])
    languages = [row["name"] for row in spoken if row["name"] in hub["language"]]
    hub["language"] = languages + ["code"] * bool(figures["programming_languages"])  # the Hub's name for them all
    if figures["pictures"]:
        hub["task_categories"] = ["image-feature-extraction", "zero-shot-image-classification"]
    values = figures | {"manifest": manifest, "recipe": manifest.settings, "hub": hub, "measured": False}
    values.setdefault("comparisons", [])
    values |= {"loader": loader_header(manifest), "configs": configs_of(manifest), "columns": columns_of(manifest)}
    values["images"] = figures["pictures"]  # the key that `card --json` promises
    # The prose is written once, in Markdown, for both the card and the report.
    prose = {part: Verbatim(render(f"release_{part}.md.jinja", **values)) for part in ("notices", "details")}
    return {
        "README.md": render("release.md.jinja", **values, **prose),
        "report.html": report(values, **prose),
        "croissant.json": croissant(manifest, figures, languages),
        "EU_AI_ACT_SUMMARY.md": render("release_ai_act.md.jinja", **values),
    }
