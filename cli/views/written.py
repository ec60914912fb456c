"""How each command that writes an artifact ends: with its report, and the hash that `verify --expect` takes."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from .terminal import print_json, print_line

if TYPE_CHECKING:
    from ...datacards.base.location import Location, PathLike


def print_written(
    folder: "PathLike | Location | None", report: Mapping[str, Any], as_text: Callable[[Any], None], as_json: bool
) -> None:
    """`folder` is None after a dry run."""
    from ...datacards.artifacts.manifest import MANIFEST
    from ...datacards.base.location import Location

    sha256 = None if folder is None else (Location.of(folder) / MANIFEST).sha256()
    if as_json:
        print_json({**report, "manifest_sha256": sha256})
        return
    as_text(report)
    if sha256:
        print_line(f"Manifest SHA-256, for verify --expect: {sha256}")
