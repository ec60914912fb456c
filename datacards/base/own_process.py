"""Settings for a process that does nothing but our work: a command, or a local worker. A library call makes none."""

import atexit
import ctypes
import gc
import os
import sys
from functools import cache
from types import ModuleType

# Arrow reads this as it starts. With its own allocator, it could not use what NumPy has freed.
ONE_ALLOCATOR = {"ARROW_DEFAULT_MEMORY_POOL": "system"}
_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # glibc's numbers for them
_LARGE_IMPORT = 50  # modules. What is frozen is never collected, so it must happen seldom
_BEAM_CONNECTORS = ("apache_beam.io.aws.s3filesystem", "apache_beam.io.gcp.bigquery")


@cache
def take_over_process() -> None:
    _reuse_freed_memory()
    _spare_imports_the_collector()


def _reuse_freed_memory() -> None:
    """Every batch frees megabytes that the next one needs. Handed back to the system, each page would fault again."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_MMAP_THRESHOLD, 32 << 20)
        mallopt(_TRIM_THRESHOLD, 192 << 20)
        mallopt(_TOP_PAD, 64 << 20)  # or a thread's heaps are unmapped whenever they empty
        os.environ.update(ONE_ALLOCATOR | os.environ)


def _spare_imports_the_collector() -> None:
    """Importing Beam or torch makes a million objects that live on. Collecting among them costs up to a second."""
    modules = len(sys.modules)

    def freeze_after_imports(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and len(sys.modules) > modules + _LARGE_IMPORT:
            modules = len(sys.modules)
            gc.freeze()

    gc.set_threshold(100_000)
    gc.callbacks.append(freeze_after_imports)
    atexit.register(gc.freeze)  # Python would collect several times as it exits


def leave_out_beam_connectors() -> None:
    """Beam imports the clients of S3, BigQuery and MongoDB, which doubles its start. Our engines use none of them.

    A user's program keeps them, and so does a filter or a reader whose module imports Beam.
    """
    is_ours = take_over_process.cache_info().currsize
    if is_ours and "apache_beam" not in sys.modules:
        sys.modules.update(dict.fromkeys(_BEAM_CONNECTORS))  # type: ignore[arg-type]  # Beam takes them as not installed
        sys.modules["apache_beam.io.mongodbio"] = ModuleType("mongodbio")
