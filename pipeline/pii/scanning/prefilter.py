"""Spotting the cues of all detectors, in linear time.

Two passes read every byte: Hyperscan's, for the cues that have a rare literal, and a search for digits. Hyperscan then
looks for the other cues only around those digits.
"""

import threading
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import cast

import hyperscan
import numpy as np
from numba.core.codegen import get_host_cpu_features
from numpy.typing import NDArray

from ...kernels.jit import kernel
from ...kernels.lookup_tables import kept_table
from ..detectors.contract import WORD_START, AheadOfNumber, Cue, Digits, Ending, InNumber, MixedWord, NearDigit
from .digit_runs import IS_ALPHANUMERIC, MIXED_WORD, RUN, WRAPPED_RUN, digit_runs
from .pieces import Pieces

_Bytes = NDArray[np.uint8]
_Table = NDArray[np.int64]  # a row for each place: the number of its cue, its start and its end

_AHEAD, _BEHIND = 112, 48  # the surroundings of a run, in which hints and names are looked for
_LONGEST_ID = 20
_CHUNK, _MARGIN = 4 << 20, 1024  # a long text is scanned in chunks, which bounds the memory for its cues


class _Expressions:
    """Each alternative is an expression of its own, which is compiled once however many cues have it."""

    def __init__(self, cues: Iterable[tuple[int, str | Ending]]) -> None:
        owners: dict[str | Ending, list[int]] = defaultdict(list)
        for number, cue in cues:
            for expression in [cue] if isinstance(cue, Ending) else dict.fromkeys(filter(None, cue.split("|"))):
                owners[expression].append(number)
        self._expressions, width = list(owners), max(map(len, owners.values()), default=0)
        padded = [[*numbers, *[-1] * (width - len(numbers))] for numbers in owners.values()]
        self._owners = np.array(padded, np.int64).reshape(len(owners), width)
        self._is_ending = np.array([isinstance(expression, Ending) for expression in owners], np.bool_)
        self._scratch = threading.local()  # threads may share a database, but not its scratch space

    @cached_property
    def _database(self) -> hyperscan.Database:
        origin = repr([self._expressions, version("hyperscan"), get_host_cpu_features()]).encode()
        module = Path(__file__)
        code = kept_table(module, f"{zlib.crc32(origin):08x}", origin + module.read_bytes(), self._compiled)
        return hyperscan.loadb(code.tobytes(), hyperscan.HS_MODE_BLOCK)

    def _compiled(self) -> _Bytes:
        sources = [each.expression if isinstance(each, Ending) else each for each in self._expressions]
        # As a flag, (?i) leaves a word a literal, which Hyperscan compiles several times as fast.
        flags = [
            hyperscan.HS_FLAG_CASELESS * source.startswith("(?i)") | hyperscan.HS_FLAG_SOM_LEFTMOST * (not is_ending)
            for source, is_ending in zip(sources, self._is_ending.tolist(), strict=True)
        ]
        database = hyperscan.Database()
        database.compile([each.removeprefix("(?i)").encode() for each in sources], list(range(len(flags))), flags=flags)
        return np.frombuffer(hyperscan.dumpb(database), np.uint8)

    def scan(self, data: _Bytes) -> _Table:
        hits: list[int] = []
        if len(self._owners):
            if not hasattr(self._scratch, "space"):
                self._scratch.space = hyperscan.Scratch(self._database)
            add, content = hits.extend, cast(bytes, data.data)  # it takes any buffer
            self._database.scan(
                content, lambda number, start, end, _, __: add((number, start, end)), scratch=self._scratch.space
            )
        table: _Table = np.array(hits, np.int64).reshape(-1, 3)
        if not hits:
            return table
        table[:, 1] = np.where(self._is_ending[table[:, 0]], table[:, 2] - 1, table[:, 1])
        owners = self._owners[table[:, 0]]
        rows, columns = np.nonzero(owners >= 0)
        table = table[rows]
        table[:, 0] = owners[rows, columns]
        return table

    def scan_pieces(self, data: _Bytes, pieces: Pieces) -> _Table:
        """A cue that does not lie within one piece does not count."""
        if not len(pieces.starts):
            return np.empty((0, 3), np.int64)
        joined, borders = pieces.end_to_end(data)
        if not len(table := self.scan(joined)):
            return table
        owners = np.maximum(borders.searchsorted(table[:, 1], "right") - 1, 0)
        is_within = (table[:, 1] > 0) & (table[:, 2] < borders[np.minimum(owners + 1, len(borders) - 1)])
        within: _Table = table[is_within]
        within[:, 1:] += (pieces.starts - borders[:-1])[owners[is_within], None]
        return within


@kernel
def _pass_their_gates(data: _Bytes, table: _Table, gates: _Table, passes: NDArray[np.bool_]) -> None:
    """A cue's gates are: whether it must open a word, and how far ahead and behind to look for a digit."""
    for row in range(len(table)):
        (opens_word, ahead, behind), start, end = gates[table[row, 0]], table[row, 1], table[row, 2]
        passes[row] = ahead + behind == 0
        for at in range(max(start - ahead, 0), min(end + behind, len(data)) if ahead + behind else 0):
            passes[row] |= 48 <= data[at] <= 57
        if opens_word and IS_ALPHANUMERIC[data[start - 1]] and data[start] < 128:
            passes[row] &= data[start - 1] >= 97 and 65 <= data[start] <= 90


@kernel
def _choose_runs(runs: _Table, needs: _Table, hints: _Table, table: _Table) -> int:
    """Write the places of the cues that are runs. `hints` is in the order of its ends."""
    count = 0
    for row in range(len(runs)):
        start, end, length, form = runs[row]
        first = np.searchsorted(hints[:, 2], start - _AHEAD)
        for number, least, own_form, is_hinted, ahead, behind in needs:
            at = first if is_hinted else len(hints)
            is_chosen = length >= least and form == own_form
            while is_chosen and at < len(hints) and hints[at, 2] <= end + behind:
                if hints[at, 0] == number and hints[at, 2] > start - ahead:
                    break
                at += 1
            if is_chosen and (not is_hinted or (at < len(hints) and hints[at, 2] <= end + behind)):
                table[count, 0], table[count, 1], table[count, 2], count = number, start, end, count + 1
    return count


class Prefilter:
    def __init__(self, cues: Sequence[Cue]) -> None:
        self._gates = np.zeros((len(cues), 3), np.int64)
        tiers: dict[type | None, list[tuple[int, str | Ending]]] = defaultdict(list)
        needs = []
        for number, cue in enumerate(cues):
            if isinstance(cue, MixedWord):
                needs.append((number, cue.least, MIXED_WORD, False, 0, 0))
            elif isinstance(cue, Digits):
                form = WRAPPED_RUN if cue.wrapped else RUN
                needs.append((number, cue.least, form, bool(cue.hint), cue.ahead, cue.behind))
                tiers[AheadOfNumber].append((number, cue.hint))
            else:
                tier = type(cue) if isinstance(cue, InNumber | AheadOfNumber) else None
                if isinstance(cue, NearDigit):
                    self._gates[number, 1:] = cue.ahead, cue.behind
                spelled = cue if isinstance(cue, str | Ending) else cue.cue
                if isinstance(spelled, str):
                    spelled, self._gates[number, 0] = spelled.removeprefix(WORD_START), spelled.startswith(WORD_START)
                tiers[tier].append((number, spelled))
        self._anywhere, self._in_numbers = _Expressions(tiers[None]), _Expressions(tiers[InNumber])
        self._around_runs, self._needs = _Expressions(tiers[AheadOfNumber]), np.array(needs, np.int64).reshape(-1, 6)
        self._is_run = np.array([isinstance(cue, Digits) for cue in cues], np.bool_)

    def places(self, data: _Bytes, bounds: NDArray[np.int64]) -> Iterator[_Table]:
        """For each chunk of a plain view's data, the places of the cues, by cue and then by end."""
        runs, numbers = digit_runs(data, bounds)
        for first in range(0, len(data), _CHUNK):
            own = runs[(runs[:, 0] >= first) & (runs[:, 0] < first + _CHUNK)].astype(np.int64)
            is_number = (own[:, 3] != MIXED_WORD) | (own[:, 2] <= _LONGEST_ID)
            starts, ends = own[is_number, 0], np.minimum(own[is_number, 1], first + 2 * _CHUNK)
            around = Pieces(np.maximum(starts - _AHEAD, 0), np.minimum(ends + _BEHIND, len(data))).merged()
            hints = self._gated(data, self._around_runs.scan_pieces(data, around))
            hints, chosen = hints[np.argsort(hints[:, 2])], np.empty((len(own) * len(self._needs), 3), np.int64)
            chosen = chosen[: _choose_runs(own, self._needs, hints, chosen)]
            table = np.concatenate([self._spelled_in(data, numbers, first), hints[~self._is_run[hints[:, 0]]], chosen])
            yield table[np.lexsort((table[:, 2], table[:, 0]))]

    def _spelled_in(self, data: _Bytes, numbers: Pieces, first: int) -> _Table:
        base = max(first - _MARGIN, 0)
        table = self._anywhere.scan(data[base : first + _CHUNK])
        table[:, 1:] += base
        table = np.concatenate([table, self._in_numbers.scan_pieces(data, numbers.within(base, first + _CHUNK))])
        return self._gated(data, table[table[:, 2] > first])

    def _gated(self, data: _Bytes, table: _Table) -> _Table:
        _pass_their_gates(data, table, self._gates, passes := np.empty(len(table), np.bool_))
        return table[passes]

    def texts_with_cues(self, data: _Bytes, bounds: NDArray[np.int64]) -> NDArray[np.bool_]:
        """Here a hint counts wherever it stands in a text, as the key in JSON can be far from the values below it."""

        def rows_of(table: _Table) -> NDArray[np.int64]:
            return bounds.searchsorted((table[:, 1] + table[:, 2] - 1) // 2, "right") - 1

        has_cue, has_run = np.zeros((2, len(bounds)), np.bool_)
        runs, numbers = digit_runs(data, bounds)
        rows = bounds.searchsorted(runs[:, 0], "right") - 1
        has_run[rows] = True
        for _, least, form, is_hinted, _, _ in self._needs.tolist():
            if not is_hinted:
                has_cue[rows[(runs[:, 3] == form) & (runs[:, 2] >= least)]] = True
        texts = Pieces(bounds[:-1] - 1, bounds[1:]).chosen(has_run[:-1]).merged()
        for first in range(0, len(data), _CHUNK):
            has_cue[rows_of(self._spelled_in(data, numbers, first))] = True
            hints = self._around_runs.scan_pieces(data, texts.within(first - _MARGIN, first + _CHUNK))
            has_cue[rows_of(self._gated(data, hints))] = True
        return has_cue[:-1]


@cache
def prefilter_for(cues: tuple[Cue, ...]) -> Prefilter:
    return Prefilter(cues)
