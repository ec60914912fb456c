"""The C library's searches, which read many bytes at a step. numba does not vectorise a loop that may end early."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from .jit import subroutine

_Bytes = NDArray[np.uint8]
_memchr = types.ExternalFunction("memchr", types.intp(types.intp, types.intc, types.intp))
_memmem = types.ExternalFunction("memmem", types.intp(types.intp, types.intp, types.intp, types.intp))


@subroutine
def find(data: _Bytes, at: int, byte: int) -> int:
    """Its first place from `at` on, or the end. `data` is contiguous."""
    if at >= len(data):
        return at
    first = np.intp(data.ctypes.data)
    found = _memchr(first + at, byte, len(data) - at)
    return int(found - first) if found else len(data)


@subroutine
def _holds(data: _Bytes, word: _Bytes) -> bool:
    return bool(_memmem(np.intp(data.ctypes.data), len(data), np.intp(word.ctypes.data), len(word)) != 0)


def holds(data: bytes | memoryview, word: bytes) -> bool:
    """As `word in data`, and several times as fast on a long text."""
    return _holds(np.frombuffer(data, np.uint8), np.frombuffer(word, np.uint8))
