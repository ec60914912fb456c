"""CLD2 over a whole batch, through the C++ functions in pycld2's library.

`pycld2.detect` lets go of the GIL for each text. On short texts, threads then mostly pass the GIL to and fro.
"""

import ctypes
from functools import cache

import llvmlite.binding as llvm  # type: ignore[import-untyped]
import numpy as np
import pyarrow as pa
from numba import types
from numpy.typing import NDArray
from pycld2 import _pycld2

from ..kernels.arrow_buffers import string_buffers
from ..kernels.jit import kernel, subroutine

_WINDOW_BYTES = 600
_WINDOWS = 3
_SPACE = ord(" ")
_Bytes = NDArray[np.uint8]

_LIBRARY = ctypes.CDLL(_pycld2.__file__)
_POINTER, _INT = types.intp, types.intc


def _for_kernels(symbol: str, *arguments: object) -> types.ExternalFunction:
    llvm.add_symbol(symbol, ctypes.cast(_LIBRARY[symbol], ctypes.c_void_p).value)
    return types.ExternalFunction(symbol, _INT(*arguments))


_accepted_bytes = _for_kernels("_ZN4CLD220SpanInterchangeValidEPKci", _POINTER, _INT)
# A text, its size and whether it is plain. Then the results: 3 languages, 3 percentages, a size and a flag.
_summarise = _for_kernels(
    "_ZN4CLD224ExtDetectLanguageSummaryEPKcibPNS_8LanguageEPiS4_Pb", _POINTER, _INT, _INT, *[_POINTER] * 4
)


def first_languages(texts: pa.StringArray) -> list[tuple[str, int]]:
    """For each text, the code of the language that most of its sample is in, and that share in percent."""
    numbers, percents = _detect(*string_buffers(texts)).T.tolist()
    return list(zip(map(_code_of, numbers), percents, strict=True))


@cache
def _code_of(number: int) -> str:
    language_code = _LIBRARY["_ZN4CLD212LanguageCodeENS_8LanguageE"]
    language_code.restype = ctypes.c_char_p
    return str(language_code(number), "ascii")


@subroutine
def _goes_on(text: _Bytes, at: int) -> bool:
    return at < len(text) and text[at] >> 6 == 0b10


@subroutine
def _append(text: _Bytes, start: int, stop: int, sample: _Bytes, size: int) -> int:
    """Only whole characters."""
    while _goes_on(text, start):
        start += 1
    while stop > start and _goes_on(text, stop):
        stop -= 1
    window, room = text[start:stop], sample[size:]
    for at in range(len(window)):
        room[at] = window[at]
    return size + len(window)


@subroutine
def _write_sample(text: _Bytes, sample: _Bytes) -> int:
    """Evenly spaced windows, so that a long text costs no more than a short one and its header does not decide."""
    if len(text) <= _WINDOWS * _WINDOW_BYTES:
        return _append(text, 0, len(text), sample, 0)
    size = 0
    for window in range(_WINDOWS):
        start = len(text) * (2 * window + 1) // (2 * _WINDOWS) - _WINDOW_BYTES // 2
        size = _append(text, start, start + _WINDOW_BYTES, sample, size) + 1
        sample[size - 1] = _SPACE
    return size - 1


@subroutine
def _blank_odd(sample: _Bytes, size: int) -> int:
    """Each character that CLD2 refuses becomes a space. Gives the new size.

    So does each from plane 3 on. CLD2 would take those, but the labels of existing releases were made without them.
    """
    at = out = 0
    while at < size:
        end = at + 1
        while _goes_on(sample[:size], end):
            end += 1
        is_high = end - at == 4 and (sample[at] > 0xF0 or sample[at + 1] >= 0xB0)
        if is_high or not _accepted_bytes(np.intp(sample.ctypes.data) + at, end - at):
            sample[out], out = _SPACE, out + 1
        else:
            out = _append(sample[:size], at, end, sample, out)
        at = end
    return out


@kernel
def _detect(data: _Bytes, bounds: NDArray[np.int32]) -> NDArray[np.int32]:
    found, results = np.empty((len(bounds) - 1, 2), np.int32), np.zeros(8, np.int32)
    sample = np.empty(_WINDOWS * (_WINDOW_BYTES + 1), np.uint8)
    first, out = np.intp(sample.ctypes.data), np.intp(results.ctypes.data)
    for row in range(len(found)):
        size = _write_sample(data[bounds[row] : bounds[row + 1]], sample)
        if _accepted_bytes(first, size) < size:  # it holds a control character or a non-character
            size = _blank_odd(sample, size)
        sample[size] = 0  # as after the bytes that `pycld2.detect` passes
        _summarise(first, size, 1, out, out + 12, out + 24, out + 28)
        found[row, 0], found[row, 1] = results[0], results[3]
    return found
