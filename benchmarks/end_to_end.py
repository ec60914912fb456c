"""A build and a gpt2 `clm` pack beside datatrove doing the same job, in CPU seconds, start-up included.

    make peers && .venv/bin/python benchmarks/end_to_end.py [--crawl]

Run it on idle cores. An untimed round compiles the kernels and warms the page cache; the token cache starts empty.
A shared machine's speed drifts, and our run is short, so it is the median of runs on both sides of datatrove's.
"""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from data_folder import crawl_recipe, parser_with_data, real_recipe
from huggingface_hub import hf_hub_download

from corpusmith.pipeline.decontamination.items import read_items
from corpusmith.pipeline.inputs.files import find_files
from corpusmith.pipeline.recipe.model import Recipe, load_recipe

HERE = Path(__file__).resolve().parent
PEER_PYTHON = HERE.parent / ".venv-peers" / "bin" / "python"
_RUNS = 3  # before datatrove's, and after it
_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float  # of the largest process


def median_of(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(median, zip(*costs, strict=True)))


def measure(*command: object, cache: Path) -> Cost:
    """What a command and all its descendants use."""
    ctypes.CDLL(None).prctl(_ADOPT_ORPHANS, 1, 0, 0, 0)
    # An installed package has its bytecode, as the peers do.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    started, usages = time.perf_counter(), []
    with tempfile.TemporaryFile() as log:
        environment["CORPUSMITH_CACHE"] = str(cache)
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log, env=environment)
        with suppress(ChildProcessError):
            while True:
                child, status, usage = os.wait4(-1, 0)
                usages.append(usage)
                if child == process.pid:
                    process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command[1]} failed:\n{log.read().decode()[-3000:]}")
    seconds = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(seconds, time.perf_counter() - started, max(usage.ru_maxrss for usage in usages) / 1024)


def run_corpusmith(recipe: Path, tokenizer: str, workers: int, folder: Path, engine: str = "auto") -> dict[str, Cost]:
    program, cache = (sys.executable, "-m", "corpusmith.cli"), folder / "cache"
    release, packing = folder / "release", ("--objective", "clm", "--tokenizer", tokenizer, "--seq-len", 1024)
    where = ("--workers", workers, "--engine", engine)
    build = measure(*program, "build", recipe, "--out", release, *where, cache=cache)
    pack = measure(*program, "pack", release, "--out", folder / "pack", *packing, *where, cache=cache)
    both = Cost(build[0] + pack[0], build[1] + pack[1], max(build[2], pack[2]))
    return {"build": build, "pack": pack, "corpusmith": both}


def gpt2() -> str:
    return hf_hub_download("openai-community/gpt2", "tokenizer.json")


def benchmark_texts(recipe: Recipe) -> list[str]:
    items = [item for each in recipe.benchmarks for item in read_items(each, find_files(each.path, ""), each.name)]
    return [" ".join(text for _, text in item.texts) for item in items]


def run_datatrove(python: Path, recipe_file: Path, tokenizer: str, workers: int, folder: Path) -> tuple[Cost, float]:
    """Its cost, and its CPU seconds without tokenizing."""
    recipe = load_recipe(recipe_file)
    (folder / "input").mkdir(parents=True)
    files = [file for source in recipe.sources for file in find_files(source.path, source.name)]
    for number, file in enumerate(files):
        (folder / "input" / f"{number:04}-{file.location.name}").symlink_to(file.location.local)
    (folder / "items.json").write_text(json.dumps(benchmark_texts(recipe)))
    cost = measure(python, HERE / "datatrove_build.py", folder, tokenizer, workers, cache=folder)
    return cost, json.loads((folder / "before-last-pass.json").read_text())


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--recipe", type=Path, help="a recipe to build instead of the corpus in --data")
    parser.add_argument("--crawl", action="store_true", help="start from the WARC files, with FineWeb's rules")
    parser.add_argument("--peer-python", type=Path, default=PEER_PYTHON)
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    if not arguments.peer_python.exists():
        sys.exit(f"{arguments.peer_python} is missing. Run `make peers`.")
    with tempfile.TemporaryDirectory() as scratch:
        recipe = arguments.recipe or (crawl_recipe if arguments.crawl else real_recipe)(arguments.data, Path(scratch))
        job = (recipe, gpt2(), arguments.workers)
        run_corpusmith(*job, Path(scratch, "warm-up"))
        ours = [run_corpusmith(*job, Path(scratch, f"before-{number}")) for number in range(_RUNS)]
        theirs, untokenized = run_datatrove(arguments.peer_python, *job, Path(scratch, "theirs"))
        ours += [run_corpusmith(*job, Path(scratch, f"after-{number}")) for number in range(_RUNS)]
    costs = {name: median_of(run[name] for run in ours) for name in ours[0]} | {"datatrove": theirs}
    print("Our runs took", ", ".join(f"{run['corpusmith'].cpu_seconds:.1f}" for run in ours), "CPU seconds.")
    print(f"{'':<12}{'CPU s':>8}{'wall s':>8}{'peak MB':>9}")
    for name, cost in costs.items():
        print(f"{name:<12}{cost.cpu_seconds:>8.1f}{cost.wall_seconds:>8.1f}{cost.peak_megabytes:>9.0f}")
    print(f"\ndatatrove uses {costs['datatrove'][0] / costs['corpusmith'][0]:.1f} times the CPU seconds.")
    print(f"Without tokenizing it uses {untokenized:.1f}, which is {untokenized / costs['build'][0]:.1f} times.")


if __name__ == "__main__":
    main()
