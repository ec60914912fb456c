from typing import Annotated

import typer

from ..options import BeamOptions, EngineName, Json, Values, Workers, argument, option, switch
from ..views.release_summary import print_summary, summarise
from ..views.terminal import print_error, progress_bars
from ..views.written import print_written


def command(
    recipe: Annotated[str, argument("RECIPE", "A TOML recipe.")],
    out: Annotated[str, option("RELEASE", "A new folder, or that of a build to resume.")],
    beam_options: BeamOptions = None,
    after: Annotated[Values, option("RELEASE", "Drop what an earlier release has. May be repeated.")] = None,
    tombstones: Annotated[
        Values, option("RELEASE", "Drop only what an earlier release forgot. May be repeated.")
    ] = None,
    sample: Annotated[int | None, option("N", "Preview the recipe on the first N documents of each source.")] = None,
    strict: Annotated[bool, switch("--strict", "Exit with 1 if any record was unreadable.")] = False,
    workers: Workers = None,
    engine: EngineName = "auto",
    as_json: Json = False,
) -> None:
    """Turn raw files into an audited release."""
    from ...pipeline import build

    with progress_bars() as progress:
        release = build(
            recipe,
            out,
            after=after or (),
            tombstones=tombstones or (),
            sample=sample,
            workers=workers,
            engine=engine,
            beam_options=beam_options or (),
            progress=progress,
        )
    print_written(release.location, summarise(release), print_summary, as_json)
    if strict and (rejected := release.manifest.counts["rejected"]):
        print_error(f"--strict: unreadable records: {rejected:,}. The ledger gives the file, record and cause of each.")
        raise typer.Exit(1)
