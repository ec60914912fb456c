"""What C4's rules measure, and the lines that they cut. The list of bad words is not applied."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from ..kernels.jit import kernel, subroutine
from .contract import Cuts, Limit, RuleSet
from .words_and_punctuation import (
    ALPHA,
    DIGIT,
    LINE_END,
    SPACE,
    TERMINAL,
    Codes,
    Kinds,
    Measures,
    Tokens,
    ends_in_ellipsis,
    stripped,
)

_LONGEST_WORD = 1000


def _phrases(*phrases: str) -> NDArray[np.uint8]:
    return np.array([list(phrase.encode().ljust(20, b"\0")) for phrase in phrases], np.uint8)


_LOREM_IPSUM = _phrases("lorem ipsum")
_JAVASCRIPT = _phrases("javascript")
_NOTICES = _phrases("terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies")
_CITATIONS = _phrases("[edit]", "[citation needed]")


@subroutine
def _may_hold(codes: Codes, phrase: NDArray[np.uint8]) -> bool:
    """By three of the phrase's first six letters, which it must have. There is no branch, so it is vectorised."""
    first, fifth, sixth, is_there = phrase[0] | 32, phrase[4] | 32, phrase[5] | 32, False
    for at in range(len(codes) - 5):
        is_there |= (codes[at] | 32 == first) & (codes[at + 4] | 32 == fifth) & (codes[at + 5] | 32 == sixth)
    return is_there


@subroutine
def _count(codes: Codes, start: int, end: int, phrases: NDArray[np.uint8]) -> int:
    """How often these phrases occur, in any case."""
    count = 0
    for which in range(len(phrases)):
        if not _may_hold(codes[start:end], phrases[which]):
            continue
        for at in range(start, end):
            size = 0
            while phrases[which, size] and at + size < end:
                code = codes[at + size]
                if (code + 32 if ord("A") <= code <= ord("Z") else code) != phrases[which, size]:
                    break
                size += 1
            count += not phrases[which, size]
    return count


@kernel
def _before_citations(codes: Codes, kinds: Kinds, start: int, end: int) -> int:
    """Where a line ends, apart from marks such as [12] after it."""
    while end > start and codes[end - 1] == ord("]"):
        opening, is_number = end - 2, True
        while opening >= max(start, end - 20) and codes[opening] != ord("["):
            is_number &= bool(kinds[opening] & DIGIT)
            opening -= 1
        if opening < max(start, end - 20) or not (is_number or _count(codes, opening, end, _CITATIONS)):
            break
        end = opening
    return end


@kernel
def _is_prose(codes: Codes, kinds: Kinds, start: int, end: int, line_words: int, terminal_punctuation: bool) -> bool:
    if terminal_punctuation:
        stop = _before_citations(codes, kinds, start, end)
        last = codes[stop - 1] if stop > start else 0
        if ends_in_ellipsis(codes, start, stop) or not (
            last == 46 or last == 63 or last == 33 or last == 34 or last == 39
        ):  # . ? ! " '
            return False
    words = length = 0
    for at in range(start, end):
        length = 0 if kinds[at] & SPACE else length + 1
        words += length == 1
        if length > _LONGEST_WORD:
            return False
    return words >= line_words


@kernel
def _sentences(tokens: Tokens, token: int, stop: int, end: int) -> int:
    """A sentence starts at the first word after a full stop, question mark or exclamation mark."""
    count, is_closed = 1, False
    while token < stop and tokens.starts[token] < end:
        start = tokens.starts[token]
        if tokens.kinds[start] & TERMINAL and tokens.ends[token] == start + 1:
            is_closed = True
        elif is_closed and tokens.kinds[tokens.ends[token] - 1] & (ALPHA | DIGIT):
            count, is_closed = count + 1, False
        token += 1
    return count


@kernel
def measure_c4(
    tokens: Tokens, texts: NDArray[np.int64], line_words: int, terminal_punctuation: bool
) -> tuple[Measures, NDArray[np.int64]]:
    """The measures, and each run of lines to cut as (text, start, end)."""
    codes, kinds, measured = tokens.codes, tokens.kinds, np.zeros((len(texts), 3))
    cuts, count = np.empty((len(codes) // 2 + len(texts), 3), np.int64), 0
    for row, text in enumerate(texts):
        origin, end = int(tokens.bounds[text]), int(tokens.bounds[text + 1])
        start = kept_until = origin
        token, result = int(tokens.offsets[text]), measured[row]
        while start < end:
            stop = start
            while stop < end and not kinds[stop] & LINE_END:
                stop += 1
            first, last = stripped(kinds, start, stop)
            if first < last and _is_prose(codes, kinds, first, last, line_words, terminal_punctuation):
                result[0] += _count(codes, first, last, _LOREM_IPSUM)
                is_kept = not _count(codes, first, last, _JAVASCRIPT)
                for at in range(first, last if is_kept else first):
                    result[1] += codes[at] == ord("{")
                if is_kept and not _count(codes, first, last, _NOTICES):
                    while tokens.starts[token] < first:
                        token += 1
                    result[2] += _sentences(tokens, token, tokens.offsets[text + 1], last)
                    if stripped(kinds, kept_until, start)[0] < start:  # blank lines alone are no reason to cut
                        cuts[count, 0], cuts[count, 1], cuts[count, 2] = text, kept_until - origin, start - origin
                        count += 1
                    kept_until = min(stop + 1, end)
            start = stop + 1
        if stripped(kinds, kept_until, end)[0] < end:
            cuts[count, 0], cuts[count, 1], cuts[count, 2] = text, max(kept_until - origin - 1, 0), end - origin
            count += 1
    return measured, cuts[:count]


class C4(RuleSet):
    """Raffel et al., 2020, section 2.2. The limits apply to the lines that are not cut."""

    max_lorem_ipsum: Limit = 0
    max_curly_brackets: Limit = 0
    min_sentences: Limit = 5
    line_words: Annotated[int, Field(ge=0, le=1000)] = 3  # a line with fewer is cut
    terminal_punctuation: bool = True  # a line without is cut

    def measure(self, tokens: Tokens, texts: NDArray[np.int64]) -> tuple[Measures, Cuts]:
        return measure_c4(tokens, texts, self.line_words, self.terminal_punctuation)
