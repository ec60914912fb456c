"""The text of a page as a browser lays it out, cut into blocks: paragraphs, headings, list items, cells."""

import numpy as np

from ...kernels.jit import kernel, subroutine
from . import cues
from .flat_tree import Flags, FlatTree, Rows, width
from .tags import AMPERSAND, QUOTE, SEMICOLON, SPACE, Bytes, Integers, Row

# A block's text marks these spans with control characters, which `inline` then writes out.
RAISE, LOWER, NOTE, LEVEL, BACKTICK = range(1, 6)

_NEWLINE, _TAB = b"\n\t"
_NO_GAP, _IF_GLUED, _SPACE, _LINE = range(4)  # what is owed before the next character
_IS_WORD = np.array([chr(byte).isalnum() if byte < 0x80 else byte not in (0xC2, 0xE2) for byte in range(256)])
_IS_UNSPACED = np.array([0xE3 <= byte <= 0xE9 or byte == 0xEF for byte in range(256)])  # first bytes, in CJK
_ENDS_PHRASE = np.array([chr(byte) in ".,:;!?)%" for byte in range(256)])
# The parser writes only &amp; &lt; &gt; &nbsp; and &quot;, which their first letters tell apart.
_ENTITIES = np.array([dict(zip(b"algnq", b'&<> "', strict=True)).get(byte, 0) for byte in range(256)], np.uint8)


BLOCK = np.dtype(
    [
        ("start", np.int64),  # in the text of all blocks
        ("stop", np.int64),
        ("node", np.int64),  # the innermost element that holds all of the block's text
        ("first", np.int64),  # its first run of text
        ("size", np.int64),
        ("linked", np.int64),  # how much of the size is in links
        ("controls", np.int64),
        ("emphasised", np.int64),
    ]
)


class Blocks:
    def __init__(self, tree: FlatTree, shown: Flags) -> None:
        self.text, self.rows = _lay_out(tree.data, tree.nodes, tree.total(tree.nodes["size"]), shown)
        self.node: Integers = self.rows["node"].copy()
        self.size: Integers = self.rows["size"]
        self.linked: Integers = self.rows["linked"]

    def text_of(self, block: int) -> str:
        return self.texts_of(np.array([block]))[0]

    def texts_of(self, blocks: Integers) -> list[str]:
        return str(_joined(self.text, self.rows, blocks).data, "utf-8").split("\0")[:-1]


@kernel
def _joined(text: Bytes, rows: Rows, blocks: Integers) -> Bytes:
    """Each block's text, and after it a zero, which no text holds."""
    joined, size = np.empty(len(text) + len(blocks), np.uint8), 0
    for block in blocks:
        own, room = text[rows[block].start : rows[block].stop], joined[size:]
        for at in range(len(own)):
            room[at] = own[at]
        room[len(own)], size = 0, size + len(own) + 1
    return joined[:size]


@kernel
def _are_neighbours(left: int, right: int, around: int, left_size: int, right_size: int) -> bool:
    """Whether two elements with nothing between them are two things, which a style sheet will set apart."""
    if (left | right) & (cues.RAISED | cues.LOWERED) or min(left_size, right_size) == 0:
        return False
    are_styled = left & right & cues.HAS_CLASS != 0 or around & cues.SPREADS != 0
    return left & right & cues.LINK != 0 or (are_styled and min(left_size, right_size) > 1)


@subroutine
def _would_glue(left: int, data: Bytes, at: int) -> bool:
    right = data[at]
    is_thai_or_lao = right == 0xE0 and 0xB8 <= data[at + 1] <= 0xBB
    if not _IS_WORD[right] or _IS_UNSPACED[right] or is_thai_or_lao:
        return False
    is_in_number = left in (ord("."), ord(",")) and right <= ord("9")
    return bool(left >= 0x80 or _IS_WORD[left] or (_ENDS_PHRASE[left] and not (is_in_number)))


@subroutine
def _write_run(
    data: Bytes, start: int, stop: int, context: int, text: Bytes, begin: int, out: int, gap: int
) -> tuple[int, int, int]:
    """Add a run of text to the block that begins at `begin`. Returns its new end, the gap owed and the run's size."""
    keeps_spaces, size, at = context & (cues.PRE | cues.KEEPS_SPACES) != 0, 0, start
    while at < stop:
        byte = data[at]
        if byte == AMPERSAND and not context & cues.RAW:
            byte = _ENTITIES[data[at + 1]]
            while at < stop - 1 and data[at] != SEMICOLON:
                at += 1
            if byte == SPACE and context & cues.PRE:  # code keeps even its no-break spaces
                text[out], text[out + 1] = 0xC2, 0xA0
                out, at = out + 2, at + 1
                continue
        if byte > SPACE or (keeps_spaces and byte in (SPACE, _NEWLINE, _TAB)):
            if gap and out > begin and (gap != _IF_GLUED or _would_glue(text[out - 1], data, at)):
                text[out] = _NEWLINE if gap == _LINE else SPACE
                out += 1
            text[out], gap = byte, _NO_GAP
            out += 1
            size += width(data, at) if byte > SPACE else 0
        else:
            gap = max(gap, _LINE if byte == _NEWLINE and context & cues.KEEPS_LINES else _SPACE)
        at += 1
    return out, gap, size


@subroutine
def _span_mark(nodes: Rows, number: int, is_start: bool) -> int:
    """The character that stands for this element's start or end tag, or 0."""
    node = nodes[number]
    if node.marks & (cues.RAISED | cues.LOWERED) and not node.marks & cues.VOID:
        if not is_start:
            return LEVEL
        if node.marks & cues.LOWERED:
            return LOWER
        links = node.context
        for inner in range(number, min(node.end, number + 4)):
            links |= nodes[inner].marks
        return NOTE if links & cues.LINK else RAISE
    if node.marks & cues.CODE and not node.context & cues.PRE:
        return BACKTICK
    return QUOTE if node.marks & cues.QUOTED else 0


@subroutine
def _count_run(block: Row, nodes: Rows, run: int, size: int) -> None:
    if not block.size:
        block.first, block.node = run, nodes[run].parent
    while nodes[block.node].end <= run:
        block.node = nodes[block.node].parent
    block.size += size
    block.linked += size if nodes[run].context & cues.LINK else 0
    block.controls += size if nodes[run].context & cues.CONTROL else 0
    block.emphasised += size if nodes[run].context & cues.EMPHASIS else 0


@kernel
def _lay_out(data: Bytes, nodes: Rows, sizes: Integers, shown: Flags) -> tuple[Bytes, Rows]:
    text = np.empty(len(data), np.uint8)  # a tag is longer than what is written for it
    runs = 0
    for number in range(len(nodes)):
        runs += nodes[number].marks & cues.TEXT
    blocks = np.zeros(runs + 1, BLOCK)
    count = out = gap = inside = just_closed = 0
    following, ended_line = 1, False
    for _ in range(2 * len(nodes)):  # a step for each start tag, run of text and end tag
        is_start = following < nodes[inside].end
        number = following if is_start else inside
        node, block = nodes[number], blocks[count]
        if is_start and not shown[number]:
            following = node.end
            gap = max(gap, _IF_GLUED if node.marks & (cues.APART | cues.BLOCK) else _NO_GAP)
            continue
        following += is_start
        if node.marks & cues.TEXT:
            start = node.start + (ended_line and data[node.start] == _NEWLINE)
            out, gap, size = _write_run(data, start, node.stop, node.context, text, block.start, out, gap)
            if size:
                _count_run(block, nodes, number, size)
            just_closed, ended_line = 0, False
            continue
        inside = number if is_start else node.parent
        is_break, mark = is_start and node.marks & cues.BREAK != 0, _span_mark(nodes, number, is_start)
        if nodes[node.parent].context & cues.PRE and (is_break or node.marks & cues.BLOCK):
            # Some highlighters wrap each line.
            if (is_start and node.end == number + 1) or (out > block.start and text[out - 1] != _NEWLINE):
                text[out], ended_line = _NEWLINE, not is_break
                out += 1
        elif node.marks & cues.BLOCK or (is_break and gap == _LINE):
            if block.size:
                count += 1
                block.stop = blocks[count].start = out
            out, gap, ended_line = blocks[count].start, _NO_GAP, False
        elif is_break:
            gap = _LINE
        elif mark:
            if is_start and gap >= _SPACE and out > block.start:
                text[out], gap = _NEWLINE if gap == _LINE else SPACE, _NO_GAP
                out += 1
            text[out] = mark
            out += 1
        elif not node.context & (cues.PRE | cues.CODE | cues.KEEPS_SPACES):
            left = just_closed if is_start else 0
            around = nodes[node.parent].marks
            follows = left > 0 and _are_neighbours(nodes[left].marks, node.marks, around, sizes[left], sizes[number])
            gap = max(gap, _IF_GLUED if follows or node.marks & cues.APART else _NO_GAP)
        just_closed = 0 if is_start else number
        if number == 0:
            break
    return text[:out], blocks[:count]
