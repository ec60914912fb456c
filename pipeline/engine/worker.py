"""What a worker does with a task, and how its failure finds the way back to the driver."""

import base64
import json
import re
import traceback
from collections import deque
from contextlib import suppress

from ...datacards.base.errors import CorpusmithError, UsageError
from .assignment import Assignment
from .broadcast import during
from .receipts import Receipts
from .tasks import Stopped, Task

_FAILURE = "corpusmith-failure:"

# By ticket, for the phases that this very process drives. Beam rewrites exceptions, so they are kept here as raised.
failures_here: dict[str, list[Exception]] = {}
# By ticket too: the descriptors that no thread of this process has taken yet.
waiting_here: dict[str, deque[bytes]] = {}


def execute(descriptor: bytes, assignment: Assignment) -> None:
    failures, receipts = failures_here.get(assignment.ticket), Receipts(assignment.work, assignment.phase)

    def is_wanted() -> bool:
        return not failures and assignment.is_current()

    try:
        with suppress(Stopped), during(assignment.ticket):
            task = _task(descriptor, assignment)
            # A runner may repeat a task, as Dask does with all that a dead worker had finished.
            if is_wanted() and (assignment.ticket in waiting_here or not receipts.has(task)):
                receipts.execute(task, assignment.ticket, is_wanted)
    except Exception as error:
        if failures is None:
            raise RuntimeError(_described(error)) from None
        failures.append(error)


def _task(descriptor: bytes, assignment: Assignment) -> Task:
    try:
        return assignment.task(descriptor)
    except OSError:
        # A file that is deleted while it is read raises whatever its storage makes of that.
        if assignment.is_current():
            raise
        raise Stopped from None


def execute_waiting(lane: object, assignment: Assignment) -> None:
    while True:
        try:
            descriptor = waiting_here[assignment.ticket].popleft()
        except IndexError:
            return
        execute(descriptor, assignment)


def _described(error: Exception) -> str:
    """Text is the one thing that every runner passes on."""
    fields = {"type": type(error).__name__, "message": str(error), "trace": "".join(traceback.format_exception(error))}
    system = (
        [error.errno, error.strerror, error.filename and str(error.filename)] if isinstance(error, OSError) else None
    )
    kind = "usage" if isinstance(error, UsageError) else "ours" if isinstance(error, CorpusmithError) else None
    return _FAILURE + base64.b64encode(json.dumps(fields | {"system": system, "kind": kind}).encode()).decode()


def failure_in(runner_error: BaseException) -> Exception | None:
    """The error that a worker in another process had, if that is what the runner reports."""
    if not (found := re.search(f"{_FAILURE}([A-Za-z0-9+/=]+)", str(runner_error))):
        return None
    fields = json.loads(base64.b64decode(found[1]))
    error: Exception
    if fields["kind"]:
        error = (UsageError if fields["kind"] == "usage" else CorpusmithError)(fields["message"])
    elif fields["system"]:
        error = OSError(*fields["system"]) if fields["system"][0] else OSError(fields["message"])
    else:
        error = RuntimeError(f"{fields['type']} in a worker: {fields['message']}")
    error.add_note(f"In the worker:\n{fields['trace']}")
    return error
