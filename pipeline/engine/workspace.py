"""Claiming `--out` and its work folder, so that a job resumes its own remains and never touches anything else."""

import json
import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...datacards.artifacts.manifest import MANIFEST, UNFINISHED, Artifact, Kind, open_artifact
from ...datacards.artifacts.out_folders import require_outside_artifacts
from ...datacards.base.errors import CorpusmithError, UsageError
from ...datacards.base.location import TEMPORARY_SUFFIX, Location, at_once, in_parallel
from ...datacards.parts.tasks import in_process
from ...datacards.verification.job import damage_of
from .assignment import withdraw_all
from .locks import locked

log = logging.getLogger(__name__)
WORK_SUFFIX = ".corpusmith-work"
_PLAN = "plan.json"


@dataclass(frozen=True)
class Workspace:
    out: Location
    work: Location


def _work_folder(out: Location) -> Location:
    return out.parent / f".{out.name}{WORK_SUFFIX}"


def published(out: Location, kind: Kind) -> Artifact | None:
    """The intact artifact at `out`, for the caller to compare; None if `out` can be claimed; else an error."""
    _require_writable(out)
    if not out.is_folder() or not (out / MANIFEST).is_file():
        _require_free(out)
        return None
    try:
        artifact = open_artifact(out, kind)
    except CorpusmithError:
        raise _not_ours(out) from None
    if (out / UNFINISHED).exists():  # the job was killed between publishing and tidying up
        with locked(out):
            _tidy(out)
    with in_process() as tasks:
        findings = damage_of(artifact, tasks)
    if findings:
        raise CorpusmithError(
            f"{out}: holds a damaged {kind} ({findings[0]}). `corpusmith verify` lists all that is wrong. "
            "Restore it from a copy, or remove it and run the same command again."
        )
    return artifact


@contextmanager
def claim(out: Location, kind: Kind, fingerprint: str, owned: Collection[str]) -> Iterator[Workspace]:
    """Hold `out` for a job, and remove the work folder once the block has ended without an error.

    `fingerprint` covers all that the result depends on; remains under another one are discarded.
    `owned` names all that the job may write directly in `out`.
    """
    _require_writable(out)
    _require_free(out)
    with locked(out):
        marker, work = out / UNFINISHED, _work_folder(out)
        looks: list[Callable[[], Any]] = [out.names, work.exists, (work / _PLAN).is_file]
        names, has_work, has_plan = at_once(out, looks)
        if MANIFEST in names:
            _tidy(out)
            raise CorpusmithError(f"{out}: another job has just finished here. Run the same command again.")
        remains = [name for name in names if name != UNFINISHED]
        foreign = [name for name in remains if name not in owned and not name.endswith(TEMPORARY_SUFFIX)]
        if foreign or (UNFINISHED in names and marker.read_bytes() not in (b"", kind.encode())):
            raise _not_ours(out)
        # In place, for the lock is on this very file.
        (marker.local.write_bytes if out.is_local else marker.write_bytes)(kind.encode())
        plan = json.dumps({"kind": kind, "fingerprint": fingerprint}).encode()
        if has_plan and (work / _PLAN).read_bytes() == plan:
            log.info("Resuming the unfinished %s in %s.", kind, out)
        else:
            if has_work:
                log.info("The inputs or settings differ from those of the unfinished %s; starting afresh.", kind)
                withdraw_all(work, and_wait=True)
                _remove_work(work)
            in_parallel(Location.remove, [out / name for name in remains])
            (work / _PLAN).write_bytes(plan)
        try:
            yield Workspace(out, work)
        except UsageError:
            # The call has to change, and a changed call starts afresh: nothing here is worth keeping.
            withdraw_all(work, and_wait=True)
            for name in set(out.names()) & set(owned):
                (out / name).remove()
            _tidy(out)
            if not out.names() and not (out.is_local and (out.local.is_mount() or out.local.is_symlink())):
                out.remove()
            raise
        _tidy(out)


def _require_writable(out: Location) -> None:
    if not out.can_hold_artifact:
        raise UsageError(f"{out}: --out must be a local folder, or a folder in a bucket, such as s3://BUCKET/FOLDER.")
    require_outside_artifacts(out)


def _require_free(out: Location) -> None:
    if out.is_file() or (out.names() and not (out / UNFINISHED).exists()):
        raise _not_ours(out)


def _not_ours(out: Location) -> UsageError:
    return UsageError(f"{out}: exists, and holds files that this command did not leave there. Choose another --out.")


def _tidy(out: Location) -> None:
    # A killed worker or driver leaves the files that it was writing.
    for path in out.files() if out.has_folders else ():
        if path.endswith(TEMPORARY_SUFFIX):
            (out / path).remove()
    _remove_work(_work_folder(out))
    (out / UNFINISHED).remove_file()


def _remove_work(work: Location) -> None:
    """The plan first, so that what is left after a crash is never resumed."""
    (work / _PLAN).remove_file()
    work.remove()
