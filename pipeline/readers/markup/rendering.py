"""The chosen blocks of a page as plain text or Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby

import numpy as np

from . import cues
from .blocks import Blocks
from .flat_tree import Flags, FlatTree
from .inline import fence_for, write_spans
from .tables import write_table
from .tags import Integers

# Comments and posts are often the items of a list whose numbers a style sheet hides.
_NEVER_NUMBERED = cues.roles_named("comment post navigation trail media")
_LIST_STYLE = re.compile(r"list-style(?:-type)?\s*:\s*([\w-]+)")
_STYLES = {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_STYLES |= {"lower-roman": "i", "upper-roman": "I", "none": "", "disc": "", "circle": "", "square": ""}
_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_LANGUAGE = re.compile(r"\blang(?:uage)?-([\w+#]+)")
_DEEPEST_INDENT = 32
_AS_WRITTEN = cues.PRE | cues.KEEPS_SPACES


def render(tree: FlatTree, shown: Flags, blocks: Blocks, tables: Integers, kept: Flags, markdown: bool) -> str:
    """`tables` gives each block's table of data."""
    chosen = np.flatnonzero(kept)
    writer, tables = _Writer(tree, shown, blocks, chosen, markdown), tables[chosen]
    for table, members in groupby(range(len(chosen)), tables.tolist().__getitem__):
        if table:
            writer.add_table(table, list(members))
        else:
            writer.add_blocks(members)
    return "".join(writer.pieces[1:]).replace("\xad", "").replace("\ufeff", "")


class _Writer:
    """It knows a block by its place among the `chosen` ones."""

    def __init__(self, tree: FlatTree, shown: Flags, blocks: Blocks, chosen: Integers, markdown: bool) -> None:
        self.pieces: list[str] = []  # a separator, a block, a separator, ...
        self._tree, self._shown, self._nodes, self._markdown = tree, shown, blocks.node[chosen], markdown
        self._texts = [write_spans(text, markdown) for text in blocks.texts_of(chosen)]
        self._boxes: list[int] = tree.nearest_with(cues.BLOCK)[self._nodes].tolist()
        self._contexts: list[int] = tree.context[self._nodes].tolist()
        self._numbers: dict[int, dict[int, str]] = {}  # for each list, those of its items
        self._indents = {0: ""}  # for each item that has begun, that of its further lines
        self._last_box, self._last_stands_apart = -1, False

    @cached_property
    def _item_of(self) -> Integers:
        return self._tree.nearest_with(cues.ITEM)

    @cached_property
    def _items(self) -> list[int]:
        return self._item_of[self._nodes].tolist()  # type: ignore[no-any-return]

    @cached_property
    def _cells(self) -> list[int]:
        return self._tree.nearest_with(cues.CELL)[self._nodes].tolist()  # type: ignore[no-any-return]

    def add_blocks(self, members: Iterable[int]) -> None:
        markdown = self._markdown
        for block in members:
            text, box, context = self._texts[block], self._boxes[block], self._contexts[block]
            text = text.strip("\n") if context & _AS_WRITTEN else text.strip()
            if markdown:
                text = self._as_markdown(text, box, context)
            if context & cues.ITEM and (markdown or context & cues.ORDERED):  # plain text has no bullets
                text = self._in_list(text, self._items[block], context)
            if markdown and context & cues.QUOTATION:
                text = "> " + text.replace("\n", "\n> ")
            is_paragraph = context & cues.PARAGRAPH != 0 or (markdown and not context & cues.ITEM)
            self._add(text, is_paragraph or box == self._last_box)
            self._last_box = box

    def add_table(self, table: int, members: list[int]) -> None:
        words: defaultdict[int, list[str]] = defaultdict(list)
        for block in members:
            text, cell, item = self._texts[block], self._cells[block], self._items[block]
            words[cell] += (self._in_list(text, item, 0) if item > cell else text).split()
        if texts := {cell: " ".join(each) for cell, each in words.items() if each}:
            self._add(write_table(self._tree, table, texts, self._markdown), True)

    def _add(self, text: str, stands_apart: bool) -> None:
        if text.strip("\xad\ufeff"):  # which go in the end
            self.pieces += ("\n\n" if stands_apart or self._last_stands_apart else "\n", text)
            self._last_stands_apart = stands_apart

    def _as_markdown(self, text: str, box: int, context: int) -> str:
        if context & cues.PRE:
            fence, inner = fence_for(text, 3), min(box + 1, len(self._tree.end) - 1)
            language = _LANGUAGE.search(self._tree.source(box) + self._tree.source(inner)[:200])
            return f"{fence}{language[1] if language else ''}\n{text}\n{fence}"
        if self._tree.marks[box] & cues.HEADING:
            return "#" * int(self._tree.source(box)[2]) + " " + text.replace("\n", " ")
        return text

    def _in_list(self, text: str, item: int, context: int) -> str:
        beginning = []  # an item's first block may be that of a list inside it
        while item not in self._indents:
            beginning.append(item)
            item = int(self._item_of[self._tree.parent[item]])
        lead = indent = self._indents[item]
        for item in reversed(beginning):
            marker = self._number(item) or "- " * self._markdown
            if not self._markdown and marker and text.startswith((marker, marker.replace(".", ")"))):
                marker = ""  # the page has written it out
            lead += marker
            indent = self._indents[item] = (indent + " " * len(marker))[:_DEEPEST_INDENT] if self._markdown else ""
        if context & cues.PRE and not self._markdown:  # a number on its first line would alter the code
            return f"{lead.rstrip()}\n{text}" if lead else text
        return lead + (text.replace("\n", f"\n{indent}") if indent else text)

    def _number(self, item: int) -> str:
        owner = int(self._tree.parent[item])
        if not self._tree.marks[owner] & cues.ORDERED:
            return ""
        if owner not in self._numbers:
            self._numbers[owner] = _item_numbers(self._tree, self._shown, owner)
        return self._numbers[owner].get(item, "")


def _item_numbers(tree: FlatTree, shown: Flags, owner: int) -> dict[int, str]:
    if tree.roles[owner] & _NEVER_NUMBERED:
        return {}
    items = [item for item in tree.children(owner) if tree.marks[item] & cues.ITEM and shown[item]]
    step = 1 if tree.attribute(owner, "reversed") is None else -1
    number = tree.number(owner, "start", 1 if step == 1 else len(items))
    style, numbers = _style(tree, owner, "1"), {}
    for item in items:
        number = tree.number(item, "value", number)
        if own_style := _style(tree, item, style):
            numbers[item] = f"{_spelled(number, own_style)}. "
        number += step
    return numbers


def _style(tree: FlatTree, node: int, default: str) -> str:
    if named := _LIST_STYLE.search(tree.source(node)):
        return _STYLES.get(named[1], "1")
    return tree.attribute(node, "type") or default


def _spelled(number: int, style: str) -> str:
    letters = ""
    if style in ("a", "A") and number > 0:
        while number:
            number, letter = divmod(number - 1, 26)
            letters = chr(ord("a") + letter) + letters
    elif style in ("i", "I") and 0 < number < 4000:
        for value, numeral in _ROMAN:
            times, number = divmod(number, value)
            letters += numeral * times
    return (letters.upper() if style.isupper() else letters) or str(number)
