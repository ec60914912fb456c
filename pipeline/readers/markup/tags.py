"""Kernels that read one tag of the markup that the parser writes, and look up its cues."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.byte_search import find
from ...kernels.jit import kernel, subroutine
from . import cues
from .cues import HASH_MASK, HASH_MULTIPLIER, SLOTS, cue_hash

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]
Row = Any  # of an array of a structured type, whose fields a kernel reads as attributes

SPACE, QUOTE, AMPERSAND, SEMICOLON, OPEN, CLOSE, BANG, SLASH = b' "&;<>!/'
# numba would compile a kernel anew for each plain int that it is given as a constant.
_EQUALS, _BACKSLASH, _CARET = np.frombuffer(b"=\\^", np.uint8)
_TAG_CUE, _ATTRIBUTE_CUE, _CLASS_CUE, _WORD_CUE, _ADDRESS_CUE, _STYLE_CUE = np.array(list(b"<[.~@;"), np.int64)
_CLASS, _ID, _ITEMPROP, _STYLE, _SRC, _TYPE, _ALT = (
    cue_hash(f"[{name}") for name in ("class", "id", "itemprop", "style", "src", "type", "alt")
)
_LONGEST_VALUE = 16  # of those that a cue names
_ADDRESS_START = 100  # an image's src may be the image itself


@kernel
def _extended(key: int, byte: int) -> int:
    return (key * HASH_MULTIPLIER + (byte + 32 if 65 <= byte <= 90 else byte)) & HASH_MASK


@subroutine
def _note(node: Row, key: int, table: Integers) -> None:
    slot = key & (SLOTS - 1)
    while table[slot, 0] != 0 and table[slot, 0] != key:
        slot = (slot + 1) & (SLOTS - 1)
    node.marks |= table[slot, 1]
    node.roles |= table[slot, 2]


@subroutine
def _note_words(node: Row, value: Bytes, prefix: int, table: Integers) -> None:
    """`postBody_2` has the words post and body."""
    key, after_lower = prefix, False
    for at in range(len(value) + 1):
        byte = value[at] if at < len(value) else 0
        is_lower, is_upper = 97 <= byte <= 122, 65 <= byte <= 90
        if key != prefix and not is_lower and (after_lower or not is_upper):
            _note(node, key, table)
            key = prefix
        if is_lower or is_upper:
            key = _extended(key, byte)
        after_lower = is_lower


@subroutine
def _note_list(node: Row, value: Bytes, prefix: int, table: Integers) -> None:
    """Classes, or the declarations of a style."""
    key = prefix
    for at in range(len(value) + 1):
        byte = value[at] if at < len(value) else SEMICOLON
        if byte in (SEMICOLON, BANG) or (prefix == _CLASS_CUE and byte <= SPACE):
            _note(node, key, table)
            key = prefix
        elif byte > SPACE:
            key = _extended(key, byte)


@subroutine
def _note_attribute(node: Row, name: int, value: Bytes, table: Integers) -> None:
    _note(node, name, table)
    if name in (_CLASS, _ID, _STYLE):
        _note_list(node, value, _STYLE_CUE if name == _STYLE else _CLASS_CUE, table)
    if name in (_CLASS, _ID, _ITEMPROP):
        _note_words(node, value, _WORD_CUE, table)
    elif name in (_SRC, _TYPE):
        _note_words(node, value[:_ADDRESS_START], _ADDRESS_CUE, table)
    if name == _CLASS:
        for byte in value:
            if byte <= SPACE or 48 <= byte <= 57:  # a number tells apart elements of one kind
                break
            node.kind = _extended(node.kind, byte)
    elif name == _ALT:
        for byte in value:
            if byte in (_BACKSLASH, _CARET):
                node.marks |= cues.FORMULA
    elif len(value) <= _LONGEST_VALUE:
        key = _extended(name, _EQUALS)
        for byte in value:
            key = _extended(key, byte)
        _note(node, key, table)


@subroutine
def _name(data: Bytes, at: int, key: int) -> tuple[int, int]:
    """The hash of the name that starts here, and where it ends."""
    while at < len(data) - 1:
        byte = data[np.uint64(at)]
        if byte in (SPACE, CLOSE) or (byte == _EQUALS and data[at + 1] == QUOTE):
            break
        key = _extended(key, byte)
        at += 1
    return key, at


@subroutine
def read_start_tag(node: Row, data: Bytes, at: int, table: Integers) -> int:
    node.tag, at = _name(data, at + 1, _TAG_CUE)
    node.kind = node.tag
    _note(node, node.tag, table)
    while at < len(data) and data[at] == SPACE:
        name, at = _name(data, at + 1, _ATTRIBUTE_CUE)
        if at < len(data) and data[at] == _EQUALS:
            stop = find(data, at + 2, QUOTE)
            _note_attribute(node, name, data[at + 2 : stop], table)
            at = stop + 1
    if node.marks & cues.ARIA_HIDDEN and not node.marks & cues.BLOCK:  # an ornament; a block may be the whole page
        node.marks |= cues.CONTROL
    return at + 1 if at < len(data) and data[at] == CLOSE else find(data, at, CLOSE) + 1


@subroutine
def is_end_tag(data: Bytes, at: int, tag: int) -> bool:
    return at + 2 < len(data) and data[at + 1] == SLASH and _name(data[: at + 256], at + 2, _TAG_CUE)[0] == tag
