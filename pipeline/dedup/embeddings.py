"""Semantic duplicates (Abbas et al., 2023): documents whose embeddings nearly coincide, whatever their words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...datacards.base.hub_models import name_and_revision
from ..engine.tasks import Receipt, TaskContext
from ..stages.pretrained import using_model
from ..staging.parts import texts_of
from ..staging.survivors import PartTask
from .candidates import by_matcher
from .settings import Semantic

_WINDOW_CHARACTERS = 1000  # about the 256 tokens that small sentence models read
_WINDOWS = 8
_DOCUMENTS_AT_ONCE = 64


def _load(name: str) -> Any:
    import usearch.index  # noqa: F401  (so that a missing library is noticed before the work, not after it)
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    name, revision = name_and_revision(name)
    return SentenceTransformer(name, revision=revision)


def _windows(text: str) -> list[str]:
    """Evenly spaced, because pages that only share a header must not look alike."""
    count = min(max(-(-len(text) // _WINDOW_CHARACTERS), 1), _WINDOWS)
    starts = np.linspace(0, max(len(text) - _WINDOW_CHARACTERS, 0), count, dtype=np.int64)
    return [text[start : start + _WINDOW_CHARACTERS] for start in starts.tolist()]


def embed(model: str, texts: list[str]) -> NDArray[np.float32]:
    """Unit vectors: the mean of each text's windows. A text that the model cannot read gets zeros, and matches none."""
    windows = [_windows(text) for text in texts]
    with using_model("semantic", model, _load) as encoder:
        flat = [window for own in windows for window in own]
        vectors = encoder.encode(flat, normalize_embeddings=True, show_progress_bar=False)
        tokens = encoder.tokenizer(["".join(own) for own in windows], truncation=True)["input_ids"]
        readable = [10 * ids.count(encoder.tokenizer.unk_token_id) < len(ids) for ids in tokens]
    sums = np.add.reduceat(vectors, np.cumsum([0, *map(len, windows[:-1])]))
    return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True) * np.array(readable)[:, None], np.float32)


@dataclass(frozen=True)
class EmbedTask(PartTask):
    settings: Semantic

    def run(self, context: TaskContext) -> Receipt:
        staging = self.staging
        entries, read = staging.entries(self.part), staging.text_reader(self.part)
        with context.create(staging.file("embeddings", self.name)) as file:
            for first in range(0, len(entries), _DOCUMENTS_AT_ONCE):
                context.advance(int(entries["start"][first]))
                some = entries[first : first + _DOCUMENTS_AT_ONCE]
                vectors = embed(self.settings.model, texts_of(read, some).to_pylist())
                for matcher, rows, _ in by_matcher(some):
                    if not matcher.text_is_content:
                        vectors[rows] = 0
                file.write(vectors.tobytes())
        return {}
