"""A parsed page to text. The steps are in `readers/markup` and `readers/extraction`."""

from typing import Any, NamedTuple

from ..extraction.main_content import choose_blocks, score_blocks
from ..extraction.outline import Outline
from ..markup import cues
from ..markup.blocks import Blocks
from ..markup.flat_tree import Flags, FlatTree
from ..markup.formulas import write_formulas
from ..markup.rendering import render
from ..markup.tables import data_tables
from ..markup.tags import Integers
from ..markup.visibility import apply_style_sheet, shown_nodes


class Layout(NamedTuple):
    tree: FlatTree
    shown: Flags
    blocks: Blocks
    tables: Integers  # for each block, its table of data or 0


def page_text(tree: Any, main_content: bool, markdown: bool = False) -> str:
    """Formulas in the tree are replaced by their text."""
    if (layout := page_layout(tree)) is None:
        return ""
    kept = layout.blocks.size > 0
    if main_content:
        outline = Outline(layout.tree, layout.blocks)
        kept = choose_blocks(outline, layout.tables, score_blocks(outline))
    return render(*layout, kept, markdown)


def page_layout(tree: Any) -> Layout | None:
    """None for a page that shows no text."""
    # For a page of frames, `tree.body` is not None but an element that does not exist.
    if (body := tree.document.query_selector("body")) is None:
        return None
    apply_style_sheet(tree.document)
    flat = FlatTree(body.html)
    if flat.all_marks & cues.FORMULA and write_formulas(tree):
        flat = FlatTree(body.html)
    shown = shown_nodes(flat)
    blocks = Blocks(flat, shown)
    return Layout(flat, shown, blocks, data_tables(flat, blocks)) if len(blocks.size) else None
