"""Worker processes on this machine: Dask's `LocalCluster`, made safe to start from a user's program."""

import logging
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask
from distributed import LocalCluster

from ....datacards.base.errors import CorpusmithError
from ....datacards.base.machine import away_from_user_code
from ....datacards.base.own_process import ONE_ALLOCATOR
from .dask import Cluster, cluster_at

# A worker runs one task at a time, and there is a worker for each core.
_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"), "1"
)
_SETTINGS = {
    "distributed.client.security-loader": f"{__name__}.security_for",
    # In place of Dask's, which has malloc hand every array back to the system, and fault it in again.
    "distributed.nanny.pre-spawn-environ": _ONE_THREAD | ONE_ALLOCATOR,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.preload": ["corpusmith.pipeline.engine.clusters.local_worker_setup"],
    "logging": {"distributed": "critical", "tornado": "critical"},
}
# Workers are started through the environment and Dask's settings, which all threads share. So jobs take turns.
_turn = threading.RLock()
_security: dict[str, Any] = {}


def security_for(connection: dict[str, Any]) -> Any:
    """Beam opens a client for each phase and cannot hand it certificates, so Dask is told to ask here."""
    return _security.get(connection["address"])


@contextmanager
def local_cluster(workers: int) -> Iterator[Cluster]:
    """On loopback, with certificates made for the occasion: whoever can reach a Dask port can run code."""
    with (
        _turn,
        away_from_user_code(*_ONE_THREAD, *ONE_ALLOCATOR, "PYTHONHASHSEED") as own_variables,
        dask.config.set(_SETTINGS),
        ExitStack() as stack,
    ):
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="corpusmith-"))
        with _ctrl_c_put_off():
            cluster = _start(workers, scratch, own_variables)
            stack.enter_context(cluster)
        _security[cluster.scheduler_address] = cluster.security
        stack.callback(_security.pop, cluster.scheduler_address)
        runner = stack.enter_context(cluster_at(cluster.scheduler_address))
        runner.is_elsewhere = False
        yield runner


def _start(workers: int, scratch: str, variables: dict[str, str]) -> LocalCluster:
    try:
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            memory_limit=0,  # at its limit Dask pauses a worker, for ever if the memory is a task's
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            local_directory=scratch,
            silence_logs=logging.CRITICAL,
            env=variables,
        )
    except RuntimeError as error:
        raise CorpusmithError(
            f"the worker processes did not start ({error.__cause__ or error}). "
            "The same command resumes, also with --engine threads."
        ) from error


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """Dask cannot close a cluster that is half started. Workers inherit the mask, so it spares them too."""
    resource_tracker.ensure_running()  # which would otherwise lift the mask just before the first worker starts
    pressed, handler = threading.Event(), None
    if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is not None:
        handler = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        if handler is not None:
            signal.signal(signal.SIGINT, handler)
        if pressed.is_set():
            signal.raise_signal(signal.SIGINT)
