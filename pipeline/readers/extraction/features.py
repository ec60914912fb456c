"""What the model knows of each block. No feature reads words, so that none depends on the page's language.

Sums are of whole numbers, and the rest is single divisions, so every machine computes the same values.
"""

import numpy as np
from numpy.typing import NDArray

from ...kernels.jit import kernel
from ..markup import cues
from ..markup.flat_tree import Rows
from ..markup.tags import Integers
from .outline import STOP, Outline, running_sums

CERTAIN = 256  # scores are whole numbers up to this
_ABSENT = 2.0  # in the place of a share
_LEVELS = 4  # of groups around a block
_ROLES = len(cues.ROLES)
_JUNK = cues.roles_named("share advert related appeal tags trail author byline notice form comment")
_PAGE_ROLES = tuple(list(cues.ROLES).index(name) for name in ("body", "article", "main", "post", "product"))

_OF_BLOCK = "size prose linked controls emphasised stops capitals lines ending copies heading paragraph item cell"
_OF_PLACE = "place text_before text_after from_title text_from_title from_densest links_nearby text_nearby"
_OF_NEIGHBOURS = "size_before size_after linked_before linked_after ending_before ending_after"
_OF_PAGE = "page_text densest_text aside aside_page_text junk"
_OF_UNIT = "unit_siblings unit_prose unit_list_prose"
_OF_PEERS = "peers peers_prose peers_text peers_size peers_linked peers_stops"
_OF_GROUP = "text direct_text linked blocks block_size images fields place score content"
_OF_SCORES = "score peers_score peers_content kin_score score_near score_far from_core page_content content_before"
_SINGLE = f"{_OF_BLOCK} {_OF_PLACE} {_OF_NEIGHBOURS} {_OF_PAGE} {_OF_UNIT} {_OF_PEERS} {_OF_SCORES}".split()
_SEVERAL: dict[str, list[str]] = {
    **{f"group_{name}": [str(level) for level in range(_LEVELS)] for name in _OF_GROUP.split()},
    "score_at": ["-2", "-1", "+1", "+2"],
    "role": list(cues.ROLES),
    "page_role": [list(cues.ROLES)[role] for role in _PAGE_ROLES],
}
_ROW = np.dtype(
    [(name, np.float32) for name in _SINGLE] + [(name, np.float32, (len(each),)) for name, each in _SEVERAL.items()]
)
NAMES = _SINGLE + [f"{name}:{part}" for name, parts in _SEVERAL.items() for part in parts]


class Features:
    """`values` has a row for each block and a column for each of NAMES. Those about scores are 0 at first."""

    def __init__(self, outline: Outline) -> None:
        self._rows = np.zeros(len(outline.sketches), _ROW)
        self.values: NDArray[np.float32] = self._rows.view(np.float32).reshape(-1, len(NAMES))
        self._page = outline.tree.nodes, outline.holdings, outline.blocks.rows, outline.sketches
        for describe in (_describe_blocks, _describe_places, _describe_groups, _describe_roles):
            describe(self._rows, *self._page)

    def add_scores(self, scores: Integers) -> None:
        _describe_scores(self._rows, *self._page, scores)


@kernel
def _around(sums: Integers, at: int, reach: int) -> int:
    return sums[min(at + reach + 1, len(sums) - 1)] - sums[max(at - reach, 0)]  # type: ignore[no-any-return]


@kernel
def _distance(block: int, first: int, count: int) -> int:
    """How far a block is before (negative) or after (positive) a run of blocks."""
    return block - min(max(block, first), first + count - 1)


@kernel
def _describe_blocks(rows: Rows, nodes: Rows, holdings: Rows, blocks: Rows, sketches: Rows) -> None:
    copies, peers, size, linked, text, stops = np.zeros((6, len(rows)), np.int64)
    for at in range(len(rows)):
        sketch = sketches[at]
        copies[sketch.wording] += 1
        peers[sketch.peers] += 1
        size[sketch.peers] += blocks[at].size
        linked[sketch.peers] += blocks[at].linked
        text[sketch.peers] += sketch.likely_text
        stops[sketch.peers] += sketch.ending == STOP
    page_prose, page_text = max(holdings[0].prose, 1), max(holdings[0].likely_text, 1)
    for at in range(len(rows)):
        row, block, sketch, context = rows[at], blocks[at], sketches[at], nodes[blocks[at].node].context
        row.size, row.prose, row.linked = block.size, block.size - block.linked, block.linked / block.size
        row.controls, row.emphasised = block.controls / block.size, block.emphasised / block.size
        row.stops, row.capitals, row.lines = sketch.stops, sketch.capitals / block.size, sketch.lines
        row.ending, row.copies = sketch.ending, copies[sketch.wording]
        row.heading = (context & cues.HEADING != 0) + (context & cues.TITLE != 0)
        row.paragraph = (context & cues.PARAGRAPH != 0) + (context & cues.PRE != 0)
        row.item, row.cell = context & cues.ITEM != 0, context & cues.CELL != 0
        own = sketch.peers
        row.peers, row.peers_size, row.peers_stops = peers[own], size[own] / peers[own], stops[own] / peers[own]
        row.peers_prose, row.peers_text = (size[own] - linked[own]) / page_prose, text[own] / page_text
        row.peers_linked = linked[own] / size[own]
        unit = holdings[block.node].unit
        row.unit_siblings, row.unit_prose = holdings[unit].siblings, holdings[unit].prose / page_prose
        row.unit_list_prose = holdings[nodes[unit].parent].prose / page_prose
        row.page_text, row.aside = page_text, holdings[block.node].aside > 0
        row.aside_page_text = page_text if row.aside else 0
        if at:
            before = rows[at - 1]
            row.size_before, row.linked_before, row.ending_before = before.size, before.linked, before.ending
            before.size_after, before.linked_after, before.ending_after = row.size, row.linked, row.ending


@kernel
def _describe_places(rows: Rows, nodes: Rows, holdings: Rows, blocks: Rows, sketches: Rows) -> None:
    text = running_sums(sketches["likely_text"])
    size, linked = running_sums(blocks["size"]), running_sums(blocks["linked"])
    title = densest = -1
    for at in range(len(rows)):
        if nodes[blocks[at].node].context & cues.TITLE and (title < 0 or rows[at].prose > rows[title].prose):
            title = at
    # As in Readability, the element with the most running text directly in it is likely the article.
    for node in range(len(nodes)):
        if densest < 0 or holdings[node].direct_text > holdings[densest].direct_text:
            densest = node
    total, best = max(text[-1], 1), holdings[densest]
    for at in range(len(rows)):
        row = rows[at]
        row.place, row.text_before, row.text_after = at / len(rows), text[at] / total, (total - text[at + 1]) / total
        row.from_title = at - title if title >= 0 else 1 << 20
        row.text_from_title = (text[at] - text[title]) / total if title >= 0 else _ABSENT
        row.text_nearby, row.links_nearby = _around(text, at, 3), _around(linked, at, 3) / _around(size, at, 3)
        row.from_densest, row.densest_text = _distance(at, best.first, best.blocks), best.direct_text / total


@kernel
def _describe_groups(rows: Rows, nodes: Rows, holdings: Rows, blocks: Rows, _: Rows) -> None:
    most_direct, page_text = 1, max(holdings[0].likely_text, 1)
    for held in holdings:
        most_direct = max(most_direct, held.direct_text)
    for at in range(len(rows)):
        row, group = rows[at], holdings[blocks[at].node].group
        for level in range(_LEVELS):
            held = holdings[group]
            row.group_text[level] = held.likely_text / page_text
            row.group_direct_text[level] = held.direct_text / most_direct
            row.group_linked[level] = (held.size - held.prose) / held.size
            row.group_blocks[level] = held.blocks
            row.group_block_size[level] = held.size / held.blocks
            row.group_images[level] = held.images / held.blocks
            row.group_fields[level] = held.fields / held.blocks
            row.group_place[level] = (at - held.first) / held.blocks
            group = holdings[nodes[group].parent].group


@kernel
def _describe_roles(rows: Rows, nodes: Rows, holdings: Rows, blocks: Rows, _: Rows) -> None:
    """A role's value is the share of the page's prose in the nearest element around the block that has it."""
    shares, own = np.empty((len(nodes), _ROLES), np.float32), np.zeros(len(nodes), np.int64)
    count, page_prose, prose = 1, max(holdings[0].prose, 1), np.zeros(_ROLES, np.int64)
    for role in range(_ROLES):
        shares[0, role] = _ABSENT
    for node in range(1, len(nodes)):
        own[node] = inherited = own[nodes[node].parent]
        if nodes[node].roles and holdings[node].blocks:
            share = holdings[node].prose / page_prose
            for role in range(_ROLES):
                shares[count, role] = share if nodes[node].roles >> role & 1 else shares[inherited, role]
            own[node] = count
            count += 1
    for at in range(len(rows)):
        row, block = rows[at], blocks[at]
        row.junk = _ABSENT
        for role in range(_ROLES):
            row.role[role] = share = shares[own[block.node], role]
            prose[role] += block.size - block.linked if share != _ABSENT else 0
            if _JUNK >> role & 1 and share < row.junk:
                row.junk = share
    for at in range(len(rows)):
        for place in range(len(_PAGE_ROLES)):
            rows[at].page_role[place] = prose[_PAGE_ROLES[place]] / page_prose


@kernel
def _describe_scores(rows: Rows, nodes: Rows, holdings: Rows, blocks: Rows, sketches: Rows, scores: Integers) -> None:
    """How the first round scored the blocks around each. A block's content is its size times its score."""
    peers_content, peers_size, kin_content, kin_size = np.zeros((4, len(rows)), np.int64)
    content, size = np.zeros(len(rows) + 1, np.int64), running_sums(blocks["size"])
    for at in range(len(rows)):
        sketch, own = sketches[at], scores[at] * blocks[at].size
        content[at + 1] = content[at] + own
        peers_content[sketch.peers] += own
        peers_size[sketch.peers] += blocks[at].size
        kin_content[sketch.kin] += own
        kin_size[sketch.kin] += blocks[at].size
    total, core = max(content[-1], 1), holdings[0]
    for held in holdings:  # the innermost element with most of the content
        if 5 * (content[held.first + held.blocks] - content[held.first]) >= 4 * total:
            core = held
    for at in range(len(rows)):
        row, peers, kin = rows[at], sketches[at].peers, sketches[at].kin
        row.score, row.page_content, row.content_before = scores[at], total // CERTAIN, content[at] / total
        row.peers_score, row.peers_content = peers_content[peers] / peers_size[peers], peers_content[peers] / total
        row.kin_score, row.from_core = kin_content[kin] / kin_size[kin], _distance(at, core.first, core.blocks)
        row.score_near = _around(content, at, 2) / _around(size, at, 2)
        row.score_far = _around(content, at, 8) / _around(size, at, 8)
        for place, other in enumerate((at - 2, at - 1, at + 1, at + 2)):
            row.score_at[place] = scores[other] if 0 <= other < len(rows) else 0
        group = holdings[blocks[at].node].group
        for level in range(_LEVELS):
            held = holdings[group]
            inside = content[held.first + held.blocks] - content[held.first]
            row.group_score[level], row.group_content[level] = inside / held.size, inside / total
            group = holdings[nodes[group].parent].group
