"""One face for tokenizers 1.x, tokenizers 0.2x and the built-in `bytes`, under which text always stays text."""

import json
import logging
import os
import secrets
import threading
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...datacards.artifacts.manifest import digest_of
from ...datacards.base.control_tokens import Spec, merge_parts
from ...datacards.base.errors import UsageError
from ...datacards.base.location import PathLike
from ...datacards.storage.hub import refusal
from .pieces import byte_alphabet
from .roles import CONFIG_FILE, added_token, declared_in, with_roles
from .vocabulary import NO_TARGET, Vocabulary

log = logging.getLogger(__name__)
TOKENIZER_FILE = "tokenizer.json"
# Part of the token cache's key: raise it when the same file would give other ids.
TOKENIZING_VERSION = 1
_DLPACK_PAYS_FROM = 128  # characters a text


def _bytes_spec() -> dict[str, Any]:
    """Byte-level BPE without merges, so that other tools can load it too."""
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    pieces = {character: byte for byte, character in enumerate(byte_alphabet())}
    return {
        "version": "1.0",
        **dict.fromkeys(("truncation", "padding", "normalizer", "post_processor")),
        "added_tokens": [added_token(name, 256 + number) for number, name in enumerate(("<pad>", "<s>", "</s>"))],
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": pieces, "merges": []},
    }


def _as_json(spec: Spec) -> str:
    return json.dumps(spec, ensure_ascii=False, check_circular=False, separators=(",", ":"))


class Tokenizer:
    """Encodes whole documents: nothing is added, cut, padded or dropped out, whatever the file has saved.

    `hash` identifies the tokenizer as it was given, before an objective's control tokens were appended.
    `given_size` is how many ids its file has.
    """

    def __init__(self, spec: Spec, name: str, hash: str | None = None, given_size: int | None = None) -> None:
        self.name = name
        self.hash = hash or digest_of(spec)
        self._spec: dict[str, Any] = {**spec, "truncation": None, "padding": None}
        self.vocabulary = Vocabulary(self._spec)
        self.given_size = given_size or self.vocabulary.size
        plain = _bytes_spec()
        self.is_bytes = all(
            spec.get(part) == plain[part] for part in ("normalizer", "pre_tokenizer", "model")
        ) and self.vocabulary.size == 256 + len(self.vocabulary.control_ids)
        self._lock = threading.Lock()
        self._compiled: dict[str, Any] = {}
        # A new tokenizer takes about a second to prepare, which each call of `pack_arrays` would pay again.
        self._followed_by = lru_cache(maxsize=8)(self._with_appended)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self._spec, self.name, self.hash, self.given_size)

    def with_control_tokens(self, roles: Collection[str] = (), sentinels: int = 0) -> "Tokenizer":
        """This tokenizer, with an end token, these roles and this many sentinels appended where it lacks them."""
        names = self.vocabulary.names_to_append(roles, sentinels)
        return self._followed_by(tuple(names)) if names else self

    def _with_appended(self, names: tuple[str, ...]) -> "Tokenizer":
        appended = [added_token(name, number) for number, name in enumerate(names, self.vocabulary.size)]
        spec = {**self._spec, "added_tokens": [*(self._spec.get("added_tokens") or []), *appended]}
        return Tokenizer(spec, self.name, self.hash, self.given_size)

    def with_roles(self, declared: Mapping[str, str], chosen: Mapping[str, str]) -> "Tokenizer":
        """Each maps "eos", "bos" or "pad" to a token. With other roles it is another tokenizer, with its own hash."""
        spec = with_roles(self._spec, declared, chosen)
        return self if spec is self._spec else Tokenizer(spec, self.name, None, self.given_size)

    def names_of(self, ids: Iterable[int]) -> list[str]:
        names = {number: name for name, number in self.vocabulary.ids.items()}
        return [names[number] for number in ids]

    def to_json(self) -> str:
        return self._json

    @cached_property
    def _json(self) -> str:
        return _as_json(self._spec)

    def encode(self, text: str) -> NDArray[np.int32]:
        return self.encode_many([text])[0]

    def encode_many(self, texts: Sequence[str]) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        """The ids of all the texts end to end, and how many each has."""
        if self.is_bytes or not texts:
            encoded = [text.encode() for text in texts]
            ids = np.frombuffer(b"".join(encoded), np.uint8).astype(np.int32)
            return ids, np.fromiter(map(len, encoded), np.int64, len(texts))
        encoder = self._library("encoder")
        encode_batch = getattr(encoder, "encode_batch_fast", encoder.encode_batch)  # 0.2x can skip the offsets
        try:
            encodings = encode_batch(texts, add_special_tokens=False)
        except Exception as error:
            if not self._lacks_unknown_token:
                raise
            raise UsageError(
                f"{self.name}: cannot spell a text, and its vocabulary lacks the unknown token that it names "
                f"({self._spec['model']['unk_token']}). Train it again with that among its special tokens."
            ) from error
        if hasattr(encodings[0], "ids_dlpack") and sum(map(len, texts)) > _DLPACK_PAYS_FROM * len(texts):
            parts = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
            return np.concatenate(parts, dtype=np.int32), np.fromiter(map(len, parts), np.int64, len(texts))
        lists = [encoding.ids for encoding in encodings]
        return np.fromiter(chain.from_iterable(lists), np.int32), np.fromiter(map(len, lists), np.int64, len(texts))

    @property
    def _lacks_unknown_token(self) -> bool:
        model = self._spec["model"]
        return bool(model.get("unk_token")) and model["unk_token"] not in model["vocab"]

    def decode(self, ids: Iterable[int], *, skip_control: bool = False) -> str:
        """The text of the ids. -100 is left out, so that targets can be decoded too."""
        control = self.vocabulary.is_control
        kept = [int(number) for number in ids if number != NO_TARGET and not (skip_control and control[number])]
        return str(self._library("decoder").decode(kept, skip_special_tokens=False))

    def _library(self, use: str) -> Any:
        with self._lock:
            if use not in self._compiled:
                import tokenizers

                spec = self._text_only_spec() if use == "encoder" else self._spec
                try:
                    loaded = tokenizers.Tokenizer.from_str(_as_json(spec))
                    self._compiled[use] = loaded.compile() if hasattr(loaded, "compile") else loaded
                except Exception as error:
                    raise UsageError(
                        f"{self.name}: cannot be loaded ({error!s:.200}). Give a valid {TOKENIZER_FILE}."
                    ) from error
            return self._compiled[use]

    def _text_only_spec(self) -> dict[str, Any]:
        """The same ids, with every control token under a name that no text has.

        The library's own switch is not enough: T5's `</s>` and sentinels are also pieces of its Unigram model.
        """
        # Random, for a document could be written to spell any name that can be worked out. No id depends on it.
        control, secret = self.vocabulary.is_control, secrets.token_hex(12)
        hidden = {name: f"<{secret}{number}>" for name, number in self.vocabulary.ids.items() if control[number]}
        model = dict(self._spec["model"])
        if isinstance(model["vocab"], list):
            model["vocab"] = [[hidden.get(piece, piece), score] for piece, score in model["vocab"]]
        else:
            model["vocab"] = {hidden.get(piece, piece): number for piece, number in model["vocab"].items()}
        if "merges" in model:
            model["dropout"] = None
            merges = map(merge_parts, model["merges"])
            model["merges"] = [(a, b) for a, b in merges if not (a in hidden or b in hidden or a + b in hidden)]
        if model.get("unk_token") in hidden:
            model["unk_token"] = hidden[model["unk_token"]]
        added = [
            {**token, "content": hidden.get(token["content"], token["content"])}
            for token in self._spec.get("added_tokens") or []
        ]
        spec = {**self._spec, "model": model, "added_tokens": added, "post_processor": None}
        spec.pop("role_to_token", None)
        return spec


def use_one_thread() -> None:
    """For workers that are already one a core, so that the library's own pool does not compete with them."""
    import tokenizers

    if hasattr(tokenizers, "set_max_threads"):
        tokenizers.set_max_threads(1)
    else:
        os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


def load_tokenizer(name: "PathLike | Tokenizer", roles: Mapping[str, str] | None = None) -> Tokenizer:
    """Load `bytes`, a tokenizer.json, a folder that holds one, or a model's on the Hugging Face Hub.

    `roles` maps "eos" or "bos" to a token, in place of what the tokenizer_config.json beside it declares.
    """
    tokenizer, config = (name, None) if isinstance(name, Tokenizer) else _load(os.fspath(name))
    return tokenizer.with_roles(declared_in(config) if config and config.is_file() else {}, roles or {})


def _load(given: str) -> tuple[Tokenizer, Path | None]:
    """The tokenizer, and where its config would lie."""
    if given == "bytes":
        return Tokenizer(_bytes_spec(), given), None
    path = Path(given).expanduser()
    if path.is_file():
        shown = path.name
    elif (path / TOKENIZER_FILE).is_file():
        path, shown = path / TOKENIZER_FILE, path.resolve().name
    elif not _is_on_hub(given):
        raise UsageError(f"{given}: no such tokenizer. Give a {TOKENIZER_FILE}, its folder, a Hub name, or bytes.")
    else:
        path, shown = _from_hub(given), given.partition("@")[0]
        _fetch_config(shown, revision=path.parent.name)
    try:
        config = path.with_name(CONFIG_FILE) if path.name == TOKENIZER_FILE else None
        return Tokenizer(json.loads(path.read_bytes()), shown), config
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UsageError(f"{given}: not a Hugging Face tokenizer. Give the model's {TOKENIZER_FILE}.") from None


def _is_on_hub(given: str) -> bool:
    name = given.partition("@")[0]
    is_path = name.endswith(".json") or name.startswith(("/", ".", "~")) or name.count("/") > 1
    return not (given == "bytes" or is_path or Path(given).is_file() or (Path(given) / TOKENIZER_FILE).is_file())


def pinned_tokenizer(given: str) -> str:
    """NAME@COMMIT for one on the Hub, and any other as it is."""
    return f"{given.partition('@')[0]}@{_from_hub(given).parent.name}" if _is_on_hub(given) else given


def _fetch_config(name: str, revision: str) -> None:
    """It comes to lie beside the tokenizer of that revision. The cache also remembers that there is none."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        if try_to_load_from_cache(name, CONFIG_FILE, revision=revision) is None:
            hf_hub_download(name, CONFIG_FILE, revision=revision)
    except Exception as error:
        if isinstance(error, LocalEntryNotFoundError) or not isinstance(error, EntryNotFoundError):
            cause = f"cannot get its {CONFIG_FILE} ({type(error).__name__})"
            log.warning("%s: %s, so BOS and EOS are found by their usual names.", name, cause)


def _from_hub(given: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    name, _, revision = given.partition("@")
    try:
        # A copy that is already here is used without asking the Hub, so that packing works offline.
        cached = try_to_load_from_cache(name, TOKENIZER_FILE, revision=revision or None)
        return Path(
            cached if isinstance(cached, str) else hf_hub_download(name, TOKENIZER_FILE, revision=revision or None)
        )
    except Exception as error:
        if gated := refusal(error, name):
            raise UsageError(gated) from None
        if Path(name).is_dir():
            raise UsageError(
                f"{name}: this folder has no {TOKENIZER_FILE}, and the Hugging Face Hub gave none by that name. "
                "Save the tokenizer there in that form, or give another."
            ) from error
        raise UsageError(
            f"{name}: cannot get its {TOKENIZER_FILE} from the Hugging Face Hub ({type(error).__name__}). "
            "Check the name and the connection, or give a file, or bytes."
        ) from error
