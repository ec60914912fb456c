"""Words and punctuation as the quality rules count them.

The published thresholds are used with spaCy's English tokenizer, for which a comma is a word without a letter. This
follows its rules for prefixes, suffixes and infixes, and leaves out most of its list of exceptions.
"""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ..kernels.arrow_buffers import string_buffers
from ..kernels.jit import kernel, subroutine
from ..kernels.lookup_tables import lookup_table

SPACE, ALPHA, LOWER, UPPER, DIGIT, PUNCTUATION, TERMINAL, LINE_END = (1 << bit for bit in range(8))
_EDGE, _QUOTE, _PREFIX, _HYPHEN, _ICON, _CURRENCY = (1 << bit for bit in range(8, 14))
_QUOTES = "'\"”“`‘´’‚,„»«「」『』（）〔〕【】《》〈〉⟦⟧"
_TERMINALS = ".!?։؟۔܀܁܂।॥၊။።፧፨᙮‼‽⁇⁈⁉。︒﹒﹖﹗！．？｡"
_MEMBERS = {
    PUNCTUATION: "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~—”％〈、━【「」，】；“《„’∶´（–：～«〉》）…►»" + _TERMINALS,
    TERMINAL: _TERMINALS,
    LINE_END: "\n\v\f\r\x1c\x1d\x1e\x85\u2028\u2029",
    _EDGE: "…,:;!?¿؟¡()[]{}<>_#*&。？！，、；：～·।،۔؛٪—–" + _QUOTES,
    _QUOTE: _QUOTES,
    _PREFIX: "§%=",
    _HYPHEN: "-–—~",
}
_BY_CATEGORY = {"Ll": ALPHA | LOWER, "Lu": ALPHA | UPPER, "Lt": ALPHA, "Lm": ALPHA, "Lo": ALPHA | LOWER | UPPER}
_BY_CATEGORY |= {"So": _ICON | _EDGE, "Sc": _CURRENCY | _PREFIX}
_TABLE_END = 0x20000
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_DOT = ord(".")

Codes = NDArray[np.uint32]
Kinds = NDArray[np.uint16]
Measures = NDArray[np.float64]  # a row for each text, and a column for each limit


class Tokens(NamedTuple):
    """Text i is `codes[bounds[i]:bounds[i + 1]]`, and its tokens are `offsets[i]:offsets[i + 1]`."""

    codes: Codes
    kinds: Kinds
    bounds: NDArray[np.int64]
    starts: NDArray[np.int32]
    ends: NDArray[np.int32]
    offsets: NDArray[np.int64]


@lookup_table()
def _kinds() -> Kinds:
    table = np.array(
        [_BY_CATEGORY.get(unicodedata.category(chr(code)), 0) for code in range(_TABLE_END + 1)], np.uint16
    )
    table[[code for code in range(0x3001) if chr(code).isspace()]] |= SPACE
    table[[*range(9), *range(11, 32), *range(127, 160)]] |= PUNCTUATION
    table[ord("0") : ord("9") + 1] |= DIGIT
    for kind, members in _MEMBERS.items():
        table[[ord(member) for member in members]] |= kind
    return table


def packed(word: str) -> int:
    """A short ASCII word as one number, as `packed_span` gives it."""
    return int.from_bytes(word.encode(), "big")


_ABBREVIATIONS = np.array(
    [
        packed(word)
        for word in "Mr. Mrs. Ms. Dr. Prof. St. Mt. Jr. Gen. Gov. Rev. Sen. Rep. Co. co. Corp. Inc. Ltd. Bros. Messrs. "  # noqa: SIM905
        "vs. e.g. i.e. E.g. I.e. a.m. p.m. Jan. Feb. Mar. Apr. Jun. Jul. Aug. Sep. Sept. Oct. Nov. Dec. "
        ":) :( :-) :-( ;) ;-) :D :P :p :/ and/or".split()
    ]
)


@subroutine
def packed_span(codes: Codes, start: int, end: int) -> int:
    value = 0
    for at in range(start, end):
        if codes[at] > 127 or end - start > 7:
            return -1
        value = value << 8 | int(codes[at])
    return value


@subroutine
def hash_span(codes: Codes, start: int, end: int) -> np.uint64:
    state = _MULTIPLIER
    for at in range(start, end):
        state = (state ^ np.uint64(codes[at])) * _MULTIPLIER
        state ^= state >> np.uint64(29)
    return state


@subroutine
def stripped(kinds: Kinds, start: int, end: int) -> tuple[int, int]:
    while start < end and kinds[start] & SPACE:
        start += 1
    while start < end and kinds[end - 1] & SPACE:
        end -= 1
    return start, end


@subroutine
def ends_in_ellipsis(codes: Codes, start: int, end: int) -> bool:
    return bool(end - start >= 3 and codes[end - 1] == _DOT and codes[end - 2] == _DOT and codes[end - 3] == _DOT)


@subroutine
def _is_exception(codes: Codes, kinds: Kinds, start: int, end: int) -> bool:
    if end - start > 7:
        return False
    if end - start == 2 and kinds[start] & LOWER and codes[start + 1] == _DOT:
        return True
    value, is_listed = packed_span(codes, start, end), False
    for at in range(len(_ABBREVIATIONS)):  # without a branch, so that it is vectorised
        is_listed |= _ABBREVIATIONS[at] == value
    return is_listed


@subroutine
def _dots(codes: Codes, at: int, stop: int, step: int) -> int:
    count = 0
    while at != stop and codes[at] == _DOT:
        at, count = at + step, count + 1
    return count


@subroutine
def _prefix(codes: Codes, kinds: Kinds, start: int, end: int) -> int:
    dots = _dots(codes, start, end, 1)
    if dots > 1:
        return dots
    is_sign = codes[start] == ord("+") and not (start + 1 < end and kinds[start + 1] & DIGIT)
    return 1 if kinds[start] & (_EDGE | _PREFIX) or is_sign else 0


@subroutine
def _suffix(codes: Codes, kinds: Kinds, start: int, end: int) -> int:
    last, before = codes[end - 1], kinds[end - 2] if end - start > 1 else 0
    dots = _dots(codes, end - 1, start - 1, -1)
    if dots > 1:
        return dots
    if kinds[end - 1] & _EDGE:
        return 1
    if last == _DOT:
        is_acronym = before & UPPER and end - start > 2 and kinds[end - 3] & UPPER
        return (
            1
            if before & (DIGIT | LOWER | _EDGE) or is_acronym or (end - start > 1 and codes[end - 2] == ord("%"))
            else 0
        )
    if before & DIGIT and (kinds[end - 1] & _CURRENCY or last == ord("%") or last == ord("+")):
        return 1
    # Contractions: 's, 'd, 'm, n't, 'll, 're and 've.
    if end - start > 2 and (codes[end - 2] == ord("'") or codes[end - 2] == ord("’")):
        if last == ord("t"):
            return 3 if codes[end - 3] == ord("n") and end - start > 3 else 0
        return 2 if last == ord("s") or last == ord("S") or last == ord("m") or last == ord("d") else 0
    if end - start > 3 and (codes[end - 3] == ord("'") or codes[end - 3] == ord("’")):
        return 3 if last == ord("l") or last == ord("e") else 0
    return 0


@subroutine
def _infix(codes: Codes, kinds: Kinds, at: int, end: int) -> int:
    code, before = codes[at], kinds[at - 1]
    after = kinds[at + 1] if at + 1 < end else 0
    if code == _DOT:
        dots = _dots(codes, at, end, 1)
        return dots if dots > 1 else 1 if before & (LOWER | _QUOTE) and after & (UPPER | _QUOTE) else 0
    if code == ord("…") or kinds[at] & _ICON:
        return 1
    is_operator = code == ord("+") or code == ord("-") or code == ord("*") or code == ord("^")
    if is_operator and before & DIGIT and (after & DIGIT or (at + 1 < end and codes[at + 1] == ord("-"))):
        return 1
    if not before & (ALPHA | DIGIT):
        return 0
    if kinds[at] & _HYPHEN:
        size = 1
        while size < 3 and at + size < end and codes[at + size] == code:
            size += 1
        return size if at + size < end and kinds[at + size] & ALPHA else 0
    is_joiner = code == ord(":") or code == ord("<") or code == ord(">") or code == ord("=") or code == ord("/")
    return 1 if after & ALPHA and (is_joiner or (code == ord(",") and before & ALPHA)) else 0


@subroutine
def _is_address(codes: Codes, kinds: Kinds, start: int, end: int) -> bool:
    """A URL or host name, which is one token: after any scheme, a dot and lower-case letters end the host."""
    letters, at = -1, start
    while at < end:
        code = codes[at]
        if code == ord(":") and at + 2 < end and codes[at + 1] == ord("/") and codes[at + 2] == ord("/"):
            return True
        if code == ord("/") or code == ord("?") or code == ord("#"):
            break
        if code == _DOT and at > start and kinds[at - 1] & (ALPHA | DIGIT):
            letters = 0
        elif kinds[at] & LOWER:
            letters += letters >= 0
        elif kinds[at] & (ALPHA | DIGIT) or code == ord("-") or code == ord("_") or code == ord("@"):
            letters = -1
        else:
            return False
        at += 1
    return letters >= 2


@subroutine
def _split_chunk(codes: Codes, kinds: Kinds, start: int, end: int, cuts: NDArray[np.bool_]) -> None:
    """Mark where the tokens of a run without spaces start."""
    while start < end and not _is_exception(codes, kinds, start, end):
        size = _prefix(codes, kinds, start, end)
        if size:
            start += size
            cuts[start] = True
            continue
        size = _suffix(codes, kinds, start, end)
        if size:
            end -= size
            cuts[end] = True
            continue
        at = end if _is_address(codes, kinds, start, end) else start + 1
        while at < end:
            size = 0 if kinds[at] & ALPHA else _infix(codes, kinds, at, end)
            if size:
                cuts[at] = cuts[at + size] = True
            at += max(size, 1)
        return


@kernel
def _decode(data: NDArray[np.uint8], bounds: NDArray[np.int32], table: Kinds) -> tuple[Codes, Kinds, NDArray[np.int64]]:
    codes, kinds = np.empty(bounds[-1] - bounds[0], np.uint32), np.empty(bounds[-1] - bounds[0], np.uint16)
    limits, count = np.zeros(len(bounds), np.int64), 0
    for text in range(len(bounds) - 1):
        at, stop = np.int64(bounds[text]), np.int64(bounds[text + 1])
        while at < stop:
            code, size = np.int64(data[at]), 1
            if code >= 0xC0:
                size = 2 if code < 0xE0 else 3 if code < 0xF0 else 4
                code &= 0xFF >> (size + 1)
                for following in range(at + 1, min(at + size, stop)):
                    code = code << 6 | (data[following] & 0x3F)
            codes[count], kinds[count] = code, table[min(int(code), _TABLE_END)]
            at, count = at + size, count + 1
        limits[text + 1] = count
    return codes[:count], kinds[:count], limits


@kernel
def _split(
    codes: Codes, kinds: Kinds, bounds: NDArray[np.int64]
) -> tuple[NDArray[np.int32], NDArray[np.int32], NDArray[np.int64]]:
    starts, ends = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32)
    cuts, offsets, count = np.zeros(len(codes) + 1, np.bool_), np.zeros(len(bounds), np.int64), 0
    for text in range(len(bounds) - 1):
        at, stop = int(bounds[text]), int(bounds[text + 1])
        while at < stop:
            start, common = at, ALPHA
            while at < stop and not kinds[at] & SPACE:
                common &= kinds[at]
                at += 1
            if at > start:
                if not common:
                    _split_chunk(codes, kinds, start, at, cuts)
                    for cut in range(start + 1, at):
                        if cuts[cut]:
                            starts[count], ends[count] = start, cut
                            start, count = cut, count + 1
                starts[count], ends[count] = start, at
                count += 1
            at += 1
        offsets[text + 1] = count
    return starts[:count], ends[:count], offsets


def tokenize(texts: pa.StringArray) -> Tokens:
    decoded = _decode(*string_buffers(texts), _kinds())
    return Tokens(*decoded, *_split(*decoded))
