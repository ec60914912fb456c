"""Starting the worker processes of this machine. It imports nothing heavy, so that it can run early."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from multiprocessing import forkserver, resource_tracker
from typing import Any

# A worker runs one task at a time, and there is a worker for each core.
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"), "1"
)


@contextmanager
def start_method() -> Iterator[str]:
    """How workers are to be started, in the words of `multiprocessing`.

    The imports take seconds. So on Linux one new process does them while the driver plans, and the workers are its
    forks. Python has one such server a process, and no public way to see or stop it: if it is in use, we spawn.
    """
    server: Any = forkserver._forkserver
    if sys.platform != "linux" or server._forkserver_pid is not None:
        yield "spawn"
        return
    preloaded = server._preload_modules
    # Left alone, the server would import from the current folder, where users have a tokenize.py of their own.
    search = {"PYTHONSAFEPATH": "1", "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    try:
        multiprocessing.set_forkserver_preload([f"{__package__}.worker_imports"])
        with ctrl_c_put_off(), environment(ONE_THREAD | search), suppress(OSError):  # TMPDIR too long for a socket
            forkserver.ensure_running()
        yield "spawn" if server._forkserver_pid is None else "forkserver"
    finally:
        multiprocessing.set_forkserver_preload(preloaded)
        if server._forkserver_pid is not None:
            os.kill(server._forkserver_pid, signal.SIGKILL)  # it may still be importing, and has nothing to save
            server._stop()


@contextmanager
def environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Set these variables for the block, and undo whatever it does to them. None leaves one as it is."""
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update({name: value for name, value in variables.items() if value is not None})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def ctrl_c_put_off() -> Iterator[None]:
    """Dask cannot close a cluster that is half started. Workers inherit the mask, so it spares them too."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    resource_tracker.ensure_running()  # which would otherwise lift the mask just before the first worker starts
    pressed = threading.Event()
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        signal.signal(signal.SIGINT, handler)
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)
