"""A part's file of text: the texts of its survivors, end to end.

In a bucket it is compressed, which costs less than the transfers that it saves. It is then a series of
Zstandard frames of one expanded size, after a table of where each begins, so that any stretch can be read by itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ...datacards.base.location import Location
from ..engine.shuffle import index_bytes, write_grouped
from ..engine.tasks import TaskContext

_FRAME_BYTES = 256 << 10
Read = Callable[[int, int], pa.Buffer]  # from a start and a size


@contextmanager
def text_writer(location: Location, context: TaskContext) -> Iterator[Callable[[NDArray[np.uint8]], object]]:
    with context.send(location) as file:
        if location.is_local:
            yield file.write
            return
        frames: list[pa.Buffer] = []
        waiting = b""

        def write(text: NDArray[np.uint8]) -> None:
            nonlocal waiting
            joined = memoryview(waiting + text.data)
            whole = len(joined) // _FRAME_BYTES * _FRAME_BYTES
            frames.extend(pa.compress(joined[at : at + _FRAME_BYTES], "zstd") for at in range(0, whole, _FRAME_BYTES))
            waiting = bytes(joined[whole:])

        yield write
        frames.append(pa.compress(waiting, "zstd"))
        write_grouped(file, np.frombuffer(b"".join(frames), "V1"), np.array(list(map(len, frames))))


def range_reader(location: Location) -> Read:
    """Of the bytes as they are stored. A local file stays open, and a remote one is spared that request."""
    if not location.is_local:
        return location.read_range
    file = location.open()
    return lambda start, size: pa.py_buffer(file.read_at(size, start))


def text_reader(location: Location, text_bytes: int) -> Read:
    if location.is_local:
        return range_reader(location)
    all_frames = range(text_bytes // _FRAME_BYTES + 1)  # the last is shorter, and may be empty
    bounds = np.frombuffer(location.read_range(0, index_bytes(all_frames)), "<i8").tolist()

    def read(start: int, size: int) -> pa.Buffer:
        if not size:
            return pa.py_buffer(b"")
        (first, skipped), stop = divmod(start, _FRAME_BYTES), -(-(start + size) // _FRAME_BYTES)
        frames = location.read_range(bounds[first], bounds[stop] - bounds[first])
        expanded = min(stop * _FRAME_BYTES, text_bytes) - first * _FRAME_BYTES
        return pa.decompress(frames, expanded, "zstd").slice(skipped, size)

    return read
