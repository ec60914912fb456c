"""A page's tree as arrays, with a row for each element and each run of text, in the order of the page.

Visiting the parser's nodes from Python takes many times as long as parsing. So the parser writes its tree out again,
with every tag closed and every value in double quotes, and a kernel reads that.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.byte_search import count_in, find
from ...kernels.jit import kernel, subroutine
from . import cues
from .tags import BANG, CLOSE, OPEN, SLASH, SPACE, Bytes, Integers, is_end_tag, read_start_tag

Flags = NDArray[np.bool_]
Rows = Any  # an array of a structured type

_DASH, _QUESTION = b"-?"
_KEEPS_WHITE_SPACE = cues.PRE | cues.KEEPS_SPACES | cues.KEEPS_LINES

NODE = np.dtype(
    [
        ("parent", np.int64),
        ("end", np.int64),  # the nodes inside node N are those from N + 1 up to its end
        ("marks", np.int64),
        ("context", np.int64),  # the marks of the node and of all around it
        ("roles", np.int64),
        ("tag", np.int64),
        ("kind", np.int64),  # equal for elements of one tag and first class
        ("start", np.int64),  # in the markup: of the text, or of the start tag
        ("stop", np.int64),
        ("size", np.int64),  # of a run of text, as `width` counts it; 0 for an element
    ]
)


class FlatTree:
    """Node 0 is the body."""

    def __init__(self, written_body: bytes) -> None:
        self.markup = written_body
        self.data = np.frombuffer(self.markup, np.uint8)
        self.nodes = _scan(self.data, cues.cue_table())
        self.parent: Integers = self.nodes["parent"]
        self.end: Integers = self.nodes["end"]
        self.marks: Integers = self.nodes["marks"].copy()
        self.context: Integers = self.nodes["context"].copy()
        self.roles: Integers = self.nodes["roles"].copy()
        self._start, self._stop = self.nodes["start"], self.nodes["stop"]
        self.all_marks = int(np.bitwise_or.reduce(self.marks))

    def total(self, values: Integers | Flags) -> Integers:
        """For each node, the sum over it and all inside it."""
        return _total(self.nodes, values.astype(np.int64))

    def has(self, marks: int) -> Flags:
        return self.marks & marks != 0  # type: ignore[no-any-return]

    def nearest(self, wanted: Flags) -> Integers:
        """For each node, the innermost wanted node that it is or is in; 0 if there is none."""
        return _nearest(self.nodes, wanted)

    def nearest_with(self, marks: int) -> Integers:
        return self.nearest(self.has(marks))

    def source(self, node: int) -> str:
        return self.markup[self._start[node] : self._stop[node]].decode()

    def attribute(self, node: int, name: str) -> str | None:
        found = re.search(f' {name}="([^"]*)"', self.source(node))
        return found and found[1]

    def number(self, node: int, name: str, default: int) -> int:
        found = re.match(r"\s*([+-]?[0-9]{1,9})", self.attribute(node, name) or "")
        return int(found[1]) if found else default

    def children(self, node: int) -> list[int]:
        """The elements among them."""
        found, child = [], node + 1
        while child < self.end[node]:
            if not self.marks[child] & cues.TEXT:
                found.append(child)
            child = int(self.end[child])
        return found


@subroutine
def width(data: Bytes, at: int) -> int:
    """How much the UTF-8 character that starts here says, in Latin letters. It makes sizes alike across scripts."""
    byte = data[at]
    if byte < 0xC0:
        return 1 if SPACE < byte < 0x80 else 0
    if byte == 0xE2 and data[at + 1] == 0x80 and data[at + 2] < 0x90:  # spaces of other widths, and joiners
        return 0
    if byte == 0xE3 and data[at + 1] == 0x80:  # CJK punctuation
        return 0 if data[at + 2] == 0x80 else 1
    if 0xE4 <= byte <= 0xE9:  # ideographs
        return 3
    return 2 if byte == 0xE3 or 0xEA <= byte <= 0xED else 1  # kana and hangul


@subroutine
def _size(data: Bytes, start: int, stop: int) -> int:
    run, size, others = data[start:stop], 0, 0
    for at in range(len(run)):  # without a branch, so that it is vectorised
        size, others = size + ((run[at] > SPACE) & (run[at] < 0x80)), others + (run[at] >= 0xC0)
    while others:
        if data[start] >= 0xC0:
            size, others = size + width(data, start), others - 1
        start += 1
    return size


@kernel
def _nearest(nodes: Rows, wanted: Flags) -> Integers:
    found = np.zeros(len(nodes), np.int64)
    for node in range(1, len(nodes)):
        found[node] = node if wanted[node] else found[nodes[node].parent]
    return found


@kernel
def _total(nodes: Rows, values: Integers) -> Integers:
    for node in range(len(nodes) - 1, 0, -1):
        values[nodes[node].parent] += values[node]
    return values


@subroutine
def _after_comment(data: Bytes, at: int) -> int:
    stop = find(data, at, CLOSE)
    while data[at + 1] == BANG and stop < len(data) and not data[stop - 1] == data[stop - 2] == _DASH:
        stop = find(data, stop + 1, CLOSE)
    return stop + 1


@subroutine
def _is_blank(data: Bytes, start: int, stop: int) -> bool:
    while start < stop and data[start] <= SPACE:
        start += 1
    return start == stop


@kernel
def _scan(data: Bytes, table: Integers) -> Rows:
    nodes = np.empty(2 * count_in(data, OPEN), NODE)
    at = count = inside = around = last_marks = 0
    while at < len(data) - 1 and count < len(nodes):
        start, is_raw = at, count > 0 and nodes[inside].marks & cues.RAW != 0
        if data[at] == OPEN and count > 0:
            if is_end_tag(data, at, nodes[inside].tag):
                last_marks = nodes[inside].marks
                if last_marks & cues.NEVER_SHOWN:
                    count = inside + 1
                nodes[inside].end = count
                inside = nodes[inside].parent
                at, around = find(data, at, CLOSE) + 1, nodes[inside].context
                continue
            if not is_raw and data[at + 1] in (SLASH, BANG, _QUESTION):
                at = _after_comment(data, at)
                continue
        node = nodes[count]
        node.parent, node.start, node.end = inside, start, count + 1
        node.marks = node.roles = node.tag = node.kind = node.size = 0
        if data[at] == OPEN and not is_raw:
            at = read_start_tag(node, data, at, table)
        else:
            node.marks = cues.TEXT | cues.VOID
            at = find(data, at + 1, OPEN)
            while is_raw and at < len(data) and not is_end_tag(data, at, nodes[inside].tag):
                at = find(data, at + 1, OPEN)
            is_indentation = last_marks & cues.BLOCK and not around & _KEEPS_WHITE_SPACE and _is_blank(data, start, at)
            if is_indentation or around & cues.NEVER_SHOWN:
                continue
            node.size = _size(data, start, at)
        if count == 0:  # the body's classes describe the whole page, and a script shows it if it is hidden
            node.marks, node.roles = cues.BLOCK | node.marks & _KEEPS_WHITE_SPACE, 0
        node.stop, node.context, last_marks = min(at, len(data)), around | node.marks, node.marks
        if not node.marks & cues.VOID:
            inside, around = count, node.context
        count += 1
    while inside:  # <plaintext> has no end
        nodes[inside].end = count
        inside = nodes[inside].parent
    nodes[0].end = count
    return nodes[:count]
