"""A value that is made once, and that the tasks of later phases need. A worker keeps it from phase to phase."""

import pickle
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import pyarrow as pa

from ...datacards.base.location import Location
from ..inputs.files import stamp_of
from .tasks import TaskContext

_loading = threading.Lock()
_ticket: ContextVar[str | None] = ContextVar("ticket", default=None)


def broadcast(work: Location, name: str, value: Any, context: TaskContext | None = None) -> None:
    """A task that makes the value for a later phase gives its `context`."""
    with (context.send if context else Location.create)(work / "broadcast" / name) as file:
        content = pickle.dumps(value, protocol=4)
        file.write(content if work.is_local else pa.compress(content, "zstd"))


def received(work: Location, name: str) -> Any:
    """Loaded once in each process, and shared by its threads, which must not change it."""
    file, ticket = work / "broadcast" / name, _ticket.get()
    with _loading:
        return _load(file, _stamp_in_phase(file, ticket) if ticket else stamp_of(file))


@contextmanager
def during(ticket: str) -> Iterator[None]:
    """No value changes while a phase runs, so a worker looks at each only once."""
    token = _ticket.set(ticket)
    try:
        yield
    finally:
        _ticket.reset(token)


@lru_cache(16)
def _stamp_in_phase(file: Location, ticket: str) -> str:
    return stamp_of(file)


@lru_cache(2)
def _load(file: Location, stamp: str) -> Any:
    stored = pa.py_buffer(file.read_bytes())
    return pickle.loads(stored if file.is_local else pa.input_stream(stored, "zstd").read())
