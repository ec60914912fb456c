from typing import Annotated

from ..options import BeamOptions, EngineName, Json, MinShare, ReleaseFolder, Values, Workers, option
from ..views.matches import print_matches
from ..views.terminal import print_json, progress_bars


def command(
    release: ReleaseFolder,
    beam_options: BeamOptions = None,
    text: Annotated[Values, option("PASSAGE", "Found also where it is lightly edited. Repeatable.")] = None,
    person: Annotated[Values, option("NAME", "A name, e-mail address or phone number. Repeatable.")] = None,
    text_file: Annotated[Values, option("FILE", "Passages: one a line, or parted by blank lines.")] = None,
    person_file: Annotated[Values, option("FILE", "People: one a line.")] = None,
    min_share: MinShare = 0.7,
    min_words: Annotated[int, option("N", "A part of a passage this long matches, whatever its share.")] = 50,
    workers: Workers = None,
    engine: EngineName = "auto",
    work: Annotated[str | None, option("DIR", "For a cluster: a folder that its workers can write to.")] = None,
    as_json: Json = False,
) -> None:
    """Find the documents that hold a passage or name a person."""
    from ...pipeline import find

    with progress_bars() as progress:
        found = find(
            release,
            text=text or (),
            person=person or (),
            text_file=text_file or (),
            person_file=person_file or (),
            min_share=min_share,
            min_words=min_words,
            workers=workers,
            engine=engine,
            beam_options=beam_options or (),
            work=work,
            progress=progress,
        )
    (print_json if as_json else print_matches)(found)
