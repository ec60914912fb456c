"""Tables that the kernels read. Each takes a good part of a second to make, so it is kept beside their machine code."""

import hashlib
import unicodedata
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

_Table = TypeVar("_Table", bound=NDArray[Any])


def lookup_table(*libraries: str) -> Callable[[Callable[[], _Table]], Callable[[], _Table]]:
    """The table is made again when its module, Unicode or one of the `libraries` changes, or its file is damaged."""

    def decorate(make: Callable[[], _Table]) -> Callable[[], _Table]:
        @cache
        @wraps(make)
        def table() -> _Table:
            module = Path(make.__code__.co_filename)
            versions = " ".join([unicodedata.unidata_version, *map(version, libraries)])
            return kept_table(module, make.__name__, module.read_bytes() + versions.encode(), make)

        return table

    return decorate


def kept_table(module: Path, name: str, origin: bytes, make: Callable[[], _Table]) -> _Table:
    """`origin` is all that decides the table."""
    file, key = module.parent / "__pycache__" / f"{module.stem}.{name}.npz", hashlib.sha256(origin).hexdigest()
    with suppress(Exception), file.open("rb") as stored:  # the zip format has a checksum
        return cast(_Table, np.load(stored)[key])
    _store(file, key, made := make())
    return made


def _store(file: Path, key: str, table: NDArray[Any]) -> None:
    with suppress(OSError):  # an installation may be read-only
        file.parent.mkdir(exist_ok=True)
        np.savez(unfinished := file.with_name(f"{uuid.uuid4().hex}.npz"), allow_pickle=False, **{key: table})
        unfinished.replace(file)
