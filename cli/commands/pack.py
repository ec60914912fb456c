import tomllib
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from ...datacards.base.errors import UsageError
from ..options import BeamOptions, EngineName, Json, Values, Workers, argument, option
from ..views.terminal import print_line, print_section, print_table, progress_bars
from ..views.written import print_written

if TYPE_CHECKING:
    from ...datacards.artifacts.manifest import PackArtifact

_OBJECTIVES = (
    "clm, fim, prefix, mlm, nsp, sop, span, bart, ul2, unilm, plm, rtd, simcse, or your own module:Class. "
    "For images: mae, simmim, beit, simclr, clip."
)


def command(
    release: Annotated[str, argument("RELEASE", "The folder that `build` wrote.")],
    out: Annotated[str, option("PACK", "The folder to write.")],
    beam_options: BeamOptions = None,
    objective: Annotated[str, option("NAME", _OBJECTIVES)] = "clm",
    tokenizer: Annotated[str, option("NAME|FILE", "A Hub name, a tokenizer.json or its folder, or bytes.")] = "bytes",
    eos: Annotated[str | None, option("TOKEN", "Ends a document. Default: the tokenizer's own.")] = None,
    bos: Annotated[str | None, option("TOKEN", "Begins a document. Default: the tokenizer's own.")] = None,
    seq_len: Annotated[int, option("N", "Positions in a row.", min=1)] = 512,
    seed: Annotated[int, option("S", "Decides the corruption and the order of rows.", min=0)] = 0,
    draws: Annotated[int, option("K", "Corruptions to store, one for each epoch.", min=1)] = 1,
    settings: Annotated[Values, option("KEY=VALUE", "A setting of the objective. Repeatable.", "--set")] = None,
    packing: Annotated[
        str, option("NAME", "best-fit cuts only what outgrows a row; concat cuts where a row ends.")
    ] = "best-fit",
    canaries: Annotated[
        str | None, option("N,...", "Plant secrets this many times each, for `audit`: 1,10,100.")
    ] = None,
    group_by: Annotated[
        str | None, option("SQL", "Label each document, as by language, so that --weights can take group:VALUE.")
    ] = None,
    workers: Workers = None,
    engine: EngineName = "auto",
    as_json: Json = False,
) -> None:
    """Tokenize a release and pack it into rows for an objective."""
    from ...datacards.cards.pack import pack_figures
    from ...pipeline.packing.job import pack

    with progress_bars() as progress:
        artifact = pack(
            release,
            out,
            objective=objective,
            tokenizer=tokenizer,
            seq_len=seq_len,
            seed=seed,
            draws=draws,
            settings=dict(map(_setting, settings or [])),
            packing=packing,
            canaries=() if canaries is None else _repeat_counts(canaries),
            group_by=group_by,
            eos=eos,
            bos=bos,
            workers=workers,
            engine=engine,
            beam_options=beam_options or (),
            progress=progress,
        )
    manifest, figures = artifact.manifest, pack_figures(artifact.manifest)
    report = {"path": artifact.location.uri, "id": manifest.id, "counts": manifest.counts, **figures}
    print_written(out, report, partial(_print_pack, artifact), as_json)


def _print_pack(artifact: "PackArtifact", figures: dict[str, Any]) -> None:
    manifest, objective = artifact.manifest, artifact.manifest.settings["objective"]
    columns = ("name", "documents", "document_tokens", "train_rows", "validation_rows")
    headers = ("Documents", "Tokens", "Train rows", "Validation rows")
    print_table(("Source", *headers), [[source[column] for column in columns] for source in figures["sources"]])
    print_section(("Group", *headers), [[group[column] for column in columns] for group in figures["groups"]])
    print_line(
        f"\n{artifact.location}: {manifest.counts['rows']:,} rows of {manifest.settings['seq_len']:,} for {objective}, "
        f"{figures['padding']:.2%} padding, {figures['targets_per_row']:,.1f} targets a row."
    )
    if copies := figures["canary_copies"]:
        print_line(f"{copies:,} of the documents are copies of canaries, which its README.md declares.")


def _repeat_counts(text: str) -> list[int]:
    try:
        return [int(count) for count in text.split(",")]
    except ValueError:
        raise UsageError(f'--canaries: cannot read "{text}". Give repeat counts, as in 1,10,100.') from None


def _setting(assignment: str) -> tuple[str, Any]:
    """The value is read as TOML, and is plain text where it is not that."""
    key, equals, value = assignment.partition("=")
    if not equals:
        raise UsageError(f'--set: "{assignment}" has no value. Write KEY=VALUE, as in rate=0.2.')
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value
