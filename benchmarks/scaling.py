"""How time and memory grow with ten times the text, what a second worker gains, and datatrove on a tenth.

    make peers && .venv/bin/python benchmarks/scaling.py

Run it on idle cores. It takes up to an hour and 12 GB of disk. large_corpora.py says how the corpora are made.
"""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import mean

from data_folder import parser_with_data
from end_to_end import HERE, PEER_PYTHON, Cost, gpt2, median_of, run_corpusmith, run_datatrove
from large_corpora import EDITIONS


def run(folder: Path, corpus: str, workers: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        costs = run_corpusmith(folder / f"{corpus}.toml", gpt2(), workers, Path(scratch))
        counts = json.loads(Path(scratch, "release", "manifest.json").read_text())["counts"]
    build, pack, both = costs.values()
    print(
        f"{corpus:<12}{workers:>8}{counts['read']:>11,}{counts['dropped'] / counts['read']:>9.2%}"
        f"{build.cpu_seconds:>9.1f}{pack.cpu_seconds:>8.1f}{both.wall_seconds:>8.1f}"
        f"{build.peak_megabytes:>10.0f}{pack.peak_megabytes:>9.0f}",
        flush=True,
    )
    return both


def side_by_side(folder: Path) -> float:
    """The mean seconds of two jobs of one worker each, run at once: what two cores give when nothing is shared."""
    with ProcessPoolExecutor(2) as pool:
        return mean(cost.wall_seconds for cost in pool.map(run, [folder] * 2, ["large"] * 2, [1] * 2))


def run_peer(python: Path, folder: Path) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        cost, _ = run_datatrove(python, folder / "large-tenth.toml", gpt2(), 2, Path(scratch))
    print(f"  datatrove takes {cost.cpu_seconds:.1f} CPU seconds for large-tenth.", flush=True)
    return cost


def compare(small: Cost, large: Cost) -> None:
    growth = ", ".join(
        f"{name} {b / a:.2f}" for name, a, b in zip(("CPU", "wall", "memory"), small, large, strict=True)
    )
    print(f"  Growth at ten times the size: {growth}", flush=True)


def main() -> None:
    parser = parser_with_data(__doc__)
    parser.add_argument("--corpora", type=Path, help="a folder in which to keep the corpora for the next run")
    parser.add_argument("--peer-python", type=Path, default=PEER_PYTHON)
    parser.add_argument("--rounds", type=int, default=3, help="of the three jobs that are compared")
    arguments = parser.parse_args()
    if not arguments.peer_python.exists():
        sys.exit(f"{arguments.peer_python} is missing. Run `make peers`.")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.corpora or Path(scratch, "corpora")
        if not (folder / "short-tenth.toml").exists():
            # Apart, for a child's peak memory starts at its parent's.
            subprocess.run([sys.executable, HERE / "large_corpora.py", folder, "--data", arguments.data], check=True)
        run_corpusmith(folder / "large-tenth.toml", gpt2(), 2, Path(scratch, "warm-up"))
        print(f"{'':<12} workers  documents  dropped  build s  pack s  wall s  build MB  pack MB")
        # In turns, for a shared machine's speed drifts.
        rounds = [
            (run_peer(arguments.peer_python, folder), run(folder, "large", 2), run(folder, "large", 1))
            for _ in range(arguments.rounds)
        ]
        peer, large, alone = map(median_of, zip(*rounds, strict=True))
        print(f"  A megabyte costs datatrove {EDITIONS * peer.cpu_seconds / large.cpu_seconds:.1f} times our CPU time.")
        print(f"  Two workers are {alone.wall_seconds / large.wall_seconds:.2f} times as fast as one.")
        print(f"  Two separate jobs do {2 * alone.wall_seconds / side_by_side(folder):.2f} times the work of one.")
        compare(run(folder, "large-tenth", 2), large)
        compare(run(folder, "short-tenth", 2), run(folder, "short", 2))


if __name__ == "__main__":
    main()
