"""Fit the model that tells a page's content from its furniture, and write pipeline/readers/extraction/model.json.

    python benchmarks/fit_extractor.py [--data FOLDER] [--folds 5] [--texts held-out.json]

With --folds it writes no model. It scores each page by a model that saw no page of that site, and prints the F1.
WCXB's test pages are never fitted to, nor is any other page of their sites. docs/web.md credits the data.
"""

import json
import zlib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from data_folder import parser_with_data
from web_pages import NEWS, SNIPPETS, WCXB_DEV, WCXB_TEST, read_pages, set_f1, words

from corpusmith.pipeline.readers.documents.html_text import page_layout
from corpusmith.pipeline.readers.extraction.boosted_trees import UNIT, BoostedTrees
from corpusmith.pipeline.readers.extraction.features import NAMES, Features
from corpusmith.pipeline.readers.extraction.main_content import choose_blocks
from corpusmith.pipeline.readers.extraction.outline import Outline
from corpusmith.pipeline.readers.markup.page import Page
from corpusmith.pipeline.readers.markup.rendering import render

MODEL = Path(__file__).parents[1] / "pipeline/readers/extraction/model.json"
CREDIT = [
    "Web Content Extraction Benchmark, development pages, by Murrough Foley (CC-BY-4.0)",
    "Article Extraction Benchmark, by Scrapinghub, now Zyte (MIT)",
    "Trafilatura's evaluation pages, by Adrien Barbaresi, Lukas Kozmus, Lena Klink and others (Apache-2.0)",
]
SET_WEIGHTS = {WCXB_DEV: 1.0, NEWS: 2.0, SNIPPETS: 0.5}
TREES = (80, 80)  # in each round
BOOSTING = {
    "objective": "cross_entropy",
    "learning_rate": 0.12,
    "max_depth": 5,
    "num_leaves": 20,
    "min_sum_hessian_in_leaf": 30,
    "lambda_l2": 100,
    "feature_fraction": 0.3,
    "max_bin": 63,
    "boost_from_average": False,
    "use_missing": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbose": -1,
}
GRAM = 4  # words
SAMPLE = 150  # about so many blocks of a page are fitted to, the larger ones more often


class Example:
    """A page with a label for each block: the share of its words that are main text."""

    def __init__(self, page: dict) -> None:
        self.page, self.layout = page, page_layout(Page(page.pop("html")))
        if self.layout is None:
            return
        blocks = self.layout.blocks
        self.outline = Outline(self.layout.tree, blocks)
        self.features = Features(self.outline).values
        texts = [words(text) for text in blocks.texts_of(np.arange(len(blocks.size)))]
        if "text" in page:
            self.labels, size = labels_from_text(texts, page["text"] or ""), blocks.size + 25
            weights = size / max((blocks.size * self.labels).sum(), 1000) * bool(page["text"])
            weights *= ~self._is_cut_off()
        else:
            self.labels, known = labels_from_snippets(texts, page)
            weights = known * np.minimum(blocks.size + 30, 200) / 1000
        chance = np.minimum(1, SAMPLE * weights / max(weights.sum(), 1e-9))
        self.rows = np.flatnonzero(np.random.default_rng(0).random(len(chance)) < chance)
        # A page whose gold text is a sliver of it must not outweigh the others.
        scale = 100 * SET_WEIGHTS[page["set"]] / max(1, weights.sum() / 4)
        self.weights = scale * weights[self.rows] / chance[self.rows]

    def _is_cut_off(self) -> np.ndarray:
        """The gold text of a long page or thread often stops early. What goes on in its template is not furniture."""
        if self.page["set"] != WCXB_DEV or not self.labels.any():
            return np.zeros(len(self.labels), bool)
        peers, text = self.outline.sketches["peers"], self.layout.blocks.size * self.labels
        is_main_template = np.bincount(peers, text)[peers] > 0.3 * text.sum()
        is_later = np.arange(len(peers)) > np.flatnonzero(self.labels * (self.layout.blocks.size > 30)).max(initial=0)
        goes_on = np.flatnonzero(is_main_template & is_later)
        return is_later & (np.arange(len(peers)) <= goes_on[-1]) if len(goes_on) > 3 else np.zeros_like(is_later)

    def fold(self, folds: int, salt: str = "") -> int:
        return zlib.crc32((self.page["site"] + salt).encode()) // 7 % folds

    def second_features(self, first: BoostedTrees) -> np.ndarray:
        features = Features(self.outline)
        features.add_scores(first.scores(features.values))
        return features.values

    def text(self, scores: np.ndarray) -> str:
        return render(*self.layout, choose_blocks(self.outline, self.layout.tables, scores), False)


def labels_from_text(texts: list[list[str]], gold: str) -> np.ndarray:
    true, page = words(gold), [word for text in texts for word in text]
    grams = set(zip(*(true[n:] for n in range(GRAM)), strict=False))
    matches = [gram in grams for gram in zip(*(page[n:] for n in range(GRAM)), strict=False)]
    is_covered = np.convolve(matches or [0], np.ones(GRAM)) > 0
    lines = Counter(tuple(words(line)) for line in gold.splitlines())
    ends = np.cumsum([len(text) for text in texts])
    labels, copies = np.zeros(len(texts)), defaultdict(list)
    for block, text in enumerate(texts):
        if text:
            labels[block] = 1 if tuple(text) in lines else is_covered[ends[block] - len(text) : ends[block]].mean()
            copies[" ".join(text)].append(block)
    # A heading also stands in the table of contents. The true copies are those amid other main text.
    nearby = np.convolve(labels * [min(len(text), 30) for text in texts], np.ones(5))[2:-2]
    joined = f" {' '.join(true)} "
    for text, blocks in copies.items():
        if len(blocks) > 1 and labels[blocks].any():
            labels[sorted(blocks, key=lambda block: -nearby[block])[max(1, joined.count(f" {text} ")) :]] = 0
    return np.where(labels < 0.35, 0, np.where(labels > 0.8, 1, labels))


def labels_from_snippets(texts: list[list[str]], page: dict) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and which of them are known. Long blocks between two of the main text count as main text too."""
    joined = [f" {' '.join(text)} " for text in texts]
    places = {
        kind: [[n for n, text in enumerate(joined) if f" {' '.join(words(each))} " in text] for each in page[kind]]
        for kind in ("with", "without")
    }
    labels, known = np.zeros(len(texts)), np.zeros(len(texts), bool)
    if inside := [blocks[0] for blocks in places["with"] if len(blocks) == 1]:
        between = [block for block in range(min(inside), max(inside)) if len(texts[block]) > 25]
        labels[inside + between] = known[inside + between] = 1
    for blocks in places["without"]:
        if len(blocks) <= 2 and not set(blocks) & set(inside):
            labels[blocks], known[blocks] = 0, True
    return labels, known


def fit_round(examples: list[Example], features: list[np.ndarray], count: int) -> list:
    import lightgbm

    rows = [values[example.rows] for example, values in zip(examples, features, strict=True)]
    labels = np.concatenate([example.labels[example.rows] for example in examples])
    data = lightgbm.Dataset(np.vstack(rows), labels, weight=np.concatenate([each.weights for each in examples]))
    trees = lightgbm.train(BOOSTING, data, count).dump_model()["tree_info"]
    return [as_lists(tree["tree_structure"]) for tree in trees]


def as_lists(node: dict) -> list | int:
    if "leaf_value" in node:
        return round(UNIT * node["leaf_value"])
    limit = float(f"{node['threshold']:.4g}") if abs(node["threshold"]) > 1e-9 else node["threshold"] // 1e-9 * 1e-9
    children = (as_lists(node[side]) for side in ("left_child", "right_child"))
    return [NAMES[node["split_feature"]], limit, *children]


def fit(examples: list[Example]) -> list[list]:
    """The second round learns from scores that the first gave to sites which it had not seen, as it will in use."""

    def first_round(some: list[Example]) -> list:
        return fit_round(some, [example.features for example in some], TREES[0])

    others = [BoostedTrees(first_round([each for each in examples if each.fold(3, "+") != n])) for n in range(3)]
    features = [example.second_features(others[example.fold(3, "+")]) for example in examples]
    return [first_round(examples), fit_round(examples, features, TREES[1])]


def held_out_texts(examples: list[Example], folds: int) -> dict[str, str]:
    texts = {}
    for fold in range(folds):
        first, second = map(BoostedTrees, fit([each for each in examples if each.fold(folds) != fold]))
        for example in examples:
            if example.fold(folds) == fold:
                texts[example.page["id"]] = example.text(second.scores(example.second_features(first)))
    return texts


def write_model(rounds: list[list]) -> None:
    lines = (",\n".join(json.dumps(tree, separators=(",", ":")) for tree in trees) for trees in rounds)
    body = "\n], [\n".join(lines)
    MODEL.write_text(f'{{"fitted_to": {json.dumps(CREDIT, indent=2)},\n"rounds": [[\n{body}\n]]}}\n')


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--folds", type=int)
    parser.add_argument("--texts", type=Path, help="with --folds, save each page's text here, by its id")
    arguments = parser.parse_args()
    test_sites = {page["site"] for page in read_pages(arguments.data, WCXB_TEST)}
    sets = {name: read_pages(arguments.data, name) for name in SET_WEIGHTS}
    examples = [example for pages in sets.values() for example in map(Example, pages) if example.layout]
    for example in examples:
        example.weights *= example.page["site"] not in test_sites
    if not arguments.folds:
        write_model(fit(examples))
        return
    texts = held_out_texts(examples, arguments.folds)
    for name, pages in sets.items():
        print(f"{name:18} {set_f1(pages, [texts.get(page['id'], '') for page in pages]):.3f}")
    if arguments.texts:
        arguments.texts.write_text(json.dumps(texts))


if __name__ == "__main__":
    main()
