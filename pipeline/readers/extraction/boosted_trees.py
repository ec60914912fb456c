"""Scoring with gradient-boosted trees. It compares and adds whole numbers, so every machine gets the same scores.

A tree is a leaf's value, or `[feature, limit, tree if at most the limit, tree if above]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel
from ..markup.flat_tree import Rows
from ..markup.tags import Integers
from .features import CERTAIN, NAMES

UNIT = 1000  # a leaf's value is in thousandths of the log-odds
_AT_ONCE = 128  # blocks
_SPLIT = np.dtype([("feature", np.int32), ("limit", np.float32), ("low", np.int32), ("high", np.int32)])


class BoostedTrees:
    """A place in a tree is a number: twice a leaf's value, or twice a split's row and 1."""

    def __init__(self, trees: list[Any]) -> None:
        splits: list[Any] = []

        def place_of(tree: Any) -> int:
            if isinstance(tree, int):
                return 2 * tree
            splits.append(None)
            row, (name, limit, low, high) = len(splits) - 1, tree
            splits[row] = NAMES.index(name), limit, place_of(low), place_of(high)
            return 2 * row + 1

        self._trees = np.empty((len(trees), 3), np.int32)
        for number, tree in enumerate(trees):
            first_split, root = len(splits), place_of(tree)
            self._trees[number] = first_split, root, len(splits)
        self._splits = np.array(splits, _SPLIT)
        self._features, self._splits["feature"] = np.unique(self._splits["feature"], return_inverse=True)

    def scores(self, values: NDArray[np.float32]) -> Integers:
        return as_scores(_log_odds(values, self._features, self._trees, self._splits))


@kernel
def as_scores(log_odds: Integers) -> Integers:
    """From 0 to CERTAIN, along a curve like the logistic. Unlike `exp`, a square root is the same everywhere."""
    odds = log_odds / UNIT
    return (CERTAIN / 2 * (1 + odds / np.sqrt(3 + odds * odds))).astype(np.int64)


@kernel
def _log_odds(
    values: NDArray[np.float32], features: NDArray[np.int32], trees: NDArray[np.int32], splits: Rows
) -> Integers:
    """Each split is put to many blocks at once, also to those that went another way. That is vectorised."""
    sums, places = np.zeros(len(values), np.int64), np.empty(_AT_ONCE, np.int32)
    columns = np.zeros((len(features), _AT_ONCE), np.float32)
    for first in range(0, len(values), _AT_ONCE):
        rows, own = values[first : first + _AT_ONCE], sums[first : first + _AT_ONCE]
        for number in range(len(features)):
            feature = np.uint32(features[number])
            for block in range(len(rows)):
                columns[number, block] = rows[block, feature]
        for tree in range(len(trees)):
            places[:] = trees[tree, 1]
            for row in range(trees[tree, 0], trees[tree, 2]):
                split, here = splits[row], np.int32(2 * row + 1)
                column, limit, low, high = columns[np.uint32(split.feature)], split.limit, split.low, split.high
                for block in range(len(column)):
                    place = places[block]
                    places[block] = (high if column[block] > limit else low) if place == here else place
            for block in range(len(own)):
                own[block] += places[block] >> 1
    return sums
