"""Searches that read many bytes at a step. numba does not vectorise a loop that may end early."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from .jit import subroutine

_Bytes = NDArray[np.uint8]
_BLOCK = 512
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
    last = len(word) - 1
    for first in range(0, len(data) - last, _BLOCK):
        block, may_hold = data[first : first + _BLOCK + last], False
        ends = block[last:]
        for at in range(len(ends)):
            may_hold |= (block[at] == word[0]) & (ends[at] == word[last])
        if may_hold and _memmem(np.intp(block.ctypes.data), len(block), np.intp(word.ctypes.data), len(word)):
            return True
    return False


def holds(data: bytes | memoryview, word: bytes) -> bool:
    """As `word in data`, and several times as fast on a long text. `word` is not empty."""
    return _holds(np.frombuffer(data, np.uint8), np.frombuffer(word, np.uint8))
