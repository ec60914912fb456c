"""The scripts in benchmarks/ reach into inner modules, and no other test would notice when one of those moves."""

import ast
import runpy
import sys
from importlib import import_module
from types import SimpleNamespace

import pytest
from building import prose
from reading import as_jsonl
from resources import REPOSITORY

from corpusmith.datacards.base.location import Location
from corpusmith.pipeline.recipe.model import load_recipe

BENCHMARKS = REPOSITORY / "benchmarks"
SCRIPTS = sorted(BENCHMARKS.glob("*.py"))
NOT_RUN_BY_HAND = {
    "data_folder",
    "datatrove_build",
    "look_alikes",
    "object_store",
    "pii_values",
    "planted_items",
    "web_pages",
}
MAKE_UP_THEIR_DATA = {"address_lists", "code_profile", "crowded_buckets", "gpu_check", "pii_memory", "pii_recall"}


@pytest.fixture(autouse=True)
def scripts_find_each_other(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_what_a_script_imports_from_the_project_exists(script):
    """Many of these imports are inside functions, which --help does not reach."""
    ours = {"corpusmith", *(each.stem for each in SCRIPTS)} - {"datatrove_build"}  # that one needs the peer
    for node in ast.walk(ast.parse(script.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in ours:
            for name in (alias.name for alias in node.names):
                assert hasattr(import_module(node.module), name) or import_module(f"{node.module}.{name}")


@pytest.mark.parametrize("name", [script.stem for script in SCRIPTS if script.stem not in NOT_RUN_BY_HAND])
def test_a_script_prints_its_help_and_takes_a_data_folder(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    with pytest.raises(SystemExit) as done:
        runpy.run_path(str(BENCHMARKS / f"{name}.py"), run_name="__main__")
    assert done.value.code == 0
    assert "--data FOLDER" in capsys.readouterr().out or name in MAKE_UP_THEIR_DATA


def test_the_count_of_requests_follows_a_job_through_its_steps(tmp_path):
    """It replaces inner functions, and so depends on their arguments too."""
    from storage_requests import Run, count, scaled_down

    (tmp_path / "a.jsonl").write_bytes(as_jsonl([{"text": prose(80, seed)} for seed in range(5)]))
    (tmp_path / "recipe.toml").write_text('name = "r"\nsources = [{ name = "s", path = "a.jsonl" }]')
    with scaled_down():
        count(tmp_path / "recipe.toml", Location.of(tmp_path / "out"), run := Run(), SimpleNamespace(step=""))
    assert {"build: plan", "build: after scan", "pack: after pack"} <= run.driver_seconds.keys()
    assert run.parts == 1 and "keys" in run.shuffles


def test_the_real_recipe_follows_what_the_data_folder_has(tmp_path, capsys):
    from data_folder import real_recipe

    data = tmp_path / "data"
    with pytest.raises(SystemExit, match=r"data/corpus is missing.*--data"):
        real_recipe(data, tmp_path)
    for file in ("corpus/a-blog/a", "corpus/peps/a", "corpus/wikitext-2/a", "benchmarks/gsm8k/test"):
        (data / file).parent.mkdir(parents=True)
        (data / f"{file}.jsonl").touch()
    recipe = load_recipe(real_recipe(data, tmp_path))
    assert [source.name for source in recipe.sources] == ["wikitext-2", "peps", "a-blog"]
    assert [benchmark.name for benchmark in recipe.benchmarks] == ["gsm8k"]
    assert "figures will differ" in capsys.readouterr().err
