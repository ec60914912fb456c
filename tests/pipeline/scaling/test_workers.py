"""How this machine's workers are started, and how they share out the tasks."""

import multiprocessing
from dataclasses import dataclass
from multiprocessing import forkserver
from pathlib import Path

import duckdb
import psutil
import pytest
from servers import wait_until

from corpusmith.datacards import UsageError
from corpusmith.datacards.storage import Location
from corpusmith.pipeline import build, spawning
from corpusmith.pipeline.engine import Engine


def fork_servers():
    return [child for child in psutil.Process().children() if "forkserver" in " ".join(child.cmdline())]


def test_workers_import_nothing_from_the_current_folder_and_leave_no_server(job, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("open('imported', 'w').close()")
    monkeypatch.chdir(tmp_path)
    seen = []
    release = build(
        job.recipe, tmp_path / "release", engine="processes", workers=1, progress=lambda *_: seen.extend(fork_servers())
    )
    assert release.manifest.id == job.release_id
    assert not (tmp_path / "imported").exists()
    assert seen
    assert not fork_servers()


def test_a_recipe_that_is_refused_leaves_no_server(job, tmp_path):
    with pytest.raises(UsageError, match="no such folder"):
        build(job.recipe, tmp_path / "release", engine="processes", after=tmp_path / "missing")
    assert not fork_servers()


def test_a_programs_own_fork_server_is_left_alone():
    forkserver.ensure_running()
    try:
        with spawning.start_method() as method:
            assert method == "spawn"
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            assert len(fork_servers()) == 1
            assert pool.apply(abs, [-2]) == 2
    finally:
        forkserver._forkserver._stop()


@dataclass(frozen=True)
class Waiting:
    name: str
    size: int
    awaited: Path | None

    def run(self, context):
        if self.awaited:
            wait_until(lambda: len(list(self.awaited.glob("*"))) >= 6, 20)
        return {}


def test_no_task_waits_for_a_busy_thread_while_another_is_free(tmp_path):
    tasks = [Waiting("long", 9, tmp_path / "receipts" / "phase"), *(Waiting(str(n), 1, None) for n in range(6))]
    assert Engine("threads", 2).run("phase", tasks, Location.of(tmp_path)) == [{}] * 7


def test_the_cards_use_no_more_cores_than_there_are_workers(job, tmp_path, monkeypatch):
    threads, connect = [], duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda config: threads.append(config["threads"]) or connect(config=config))
    build(job.recipe, tmp_path / "release", workers=1)
    assert set(threads) == {1}
