"""Compiling a kernel with numba, also where neither the package's folder nor the home folder can be written."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_Function = TypeVar("_Function", bound=Callable[..., Any])


class _MachineCode(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba would first import all that it needs to compile, SciPy too. To run, a kernel needs only the runtime."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def compiled(function: _Function, **options: Any) -> _Function:
    """Compile on first use, keep the machine code on disk if there is a place for it, and release the GIL."""
    kernel = numba.njit(nogil=True, **options)(function)
    try:
        kernel._cache = _MachineCode(function)
    except RuntimeError:  # numba has found no place
        if folder := _temporary_cache():
            numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = folder
            with suppress(RuntimeError):
                kernel._cache = _MachineCode(function)
    return cast(_Function, kernel)


@cache
def _temporary_cache() -> str | None:
    """What lies in it is run, so it must be this user's alone."""
    with suppress(OSError):
        folder = Path(tempfile.gettempdir(), f"corpusmith-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        status = folder.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return str(folder)
    return None
