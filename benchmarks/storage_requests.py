"""The requests that a build and a pack make of S3, at two sizes, and the plan for 10 TB that follows from them.

    .venv/bin/python benchmarks/storage_requests.py --data FOLDER --weed PROGRAM

A corpus that is large enough to need every round of a shuffle takes days. So the sizes of files and tasks are divided
by 128, and the real corpus then makes as many tasks as 15 GB would. A formula is fitted to a quarter of that corpus,
checked on all of it, and applied to 10 TB at the true sizes. docs/scaling.md states the formula.
"""

import gzip
import json
import math
import re
import sys
import tempfile
import time
import tomllib
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import tomli_w
from data_folder import parser_with_data, real_recipe
from object_store import BUCKET, Proxy, Request, add_weed_argument, object_store, with_sources_in

from corpusmith.datacards.base.location import Location
from corpusmith.datacards.storage.read_ahead import BLOCK_BYTES
from corpusmith.pipeline import build, pack
from corpusmith.pipeline.dedup import components
from corpusmith.pipeline.engine import choice, shuffle, workspace
from corpusmith.pipeline.engine.regrouping import RegroupTask, regrouped
from corpusmith.pipeline.engine.runners import Phase
from corpusmith.pipeline.engine.shuffle import HASH_BUCKETS, Piece, Shuffle, Stripe, divided, index_bytes, overlap
from corpusmith.pipeline.release import phases

SCALE = 128
SCALED = (
    "sources.portions._PORTION_BYTES",
    "engine.shuffle._RECORDS_PER_TASK",
    "engine.shuffle.SMALL_FILE_BYTES",
    "engine.regrouping._FILE_BYTES",
    "engine.regrouping._FEW_READS",
    "dedup.components._DOCUMENTS_PER_SET",
    "release.phases.FETCHED_BYTES",
    "staging.parts._REMOTE_GAP_BYTES",
    "staging.survivors._CHUNK_BYTES",
    "staging.text_files._FRAME_BYTES",
    "packing.text_task.TASK_TEXT_BYTES",
)
TEXT_BYTES, PART_BYTES = 10**13, 36 * 10**6
REQUESTS = {"whole": 1, "range": 2}  # to read a shuffle's file, or some of its buckets
LINK_ROUNDS = 10  # at 10 TB: enough for chains of a thousand documents
WORKER_HOURS, REQUESTS_A_WORKER_SECOND = 2000, 0.6  # a look at the ticket every 2 s, and a heartbeat every 10 s
REQUEST_SECONDS, LISTING_SECONDS = 0.02, 0.2
WORKERS, TIDY = "workers", "removing the work folder"
SHUFFLE_FILE = re.compile(r"-work/(gathered-|keys/|links-|sets-|candidates/|verdicts/|held-out/|fingerprints/|moves/)")


def reads_shuffle(request: Request) -> bool:
    return request.method == "GET" and "list-type" not in request.target and bool(SHUFFLE_FILE.search(request.target))


@dataclass
class Run:
    text_bytes: int = 0
    documents: int = 0
    parts: int = 0
    moved: int = 0  # documents, from validation to train
    requests: list[Request] = field(default_factory=list)
    shuffles: dict[str, Shuffle] = field(default_factory=dict)  # as they were written
    driver_seconds: Counter[str] = field(default_factory=Counter)  # of CPU, by step

    @property
    def shuffle_reads(self) -> int:
        return sum(map(reads_shuffle, self.requests))


class Size(NamedTuple):
    parts: int
    text_bytes: int
    moved: float
    link_rounds: int
    more_candidates: float = 1


def as_parts(recipe_file: Path, share: float, folder: Path) -> tuple[Path, Run]:
    """The start of each source, in files that each become a part."""
    recipe, run = tomllib.loads(recipe_file.read_text()), Run()
    for source in recipe["sources"]:
        files = sorted(Path(source["path"]).iterdir())
        lines = [line for file in files for line in pa.input_stream(str(file)).read().splitlines(keepends=True)]
        lines = lines[: math.ceil(share * len(lines))]
        sizes = np.array([len(json.loads(line)["text"].encode()) for line in lines])
        source["path"], numbers = str(folder / source["name"]), (sizes.cumsum() - sizes) // (PART_BYTES // SCALE)
        for number in np.unique(numbers):
            content = b"".join(lines[at] for at in np.flatnonzero(numbers == number))
            # Compressed, as corpora are. It is stored as it is, so that the file stays a portion by itself.
            (Location(source["path"]) / f"{number:05}.jsonl.gz").write_bytes(gzip.compress(content, 0))
        run.text_bytes, run.documents = run.text_bytes + int(sizes.sum()), run.documents + len(lines)
    (file := folder / "recipe.toml").write_text(tomli_w.dumps(recipe))
    return file, run


@contextmanager
def scaled_down() -> Iterator[None]:
    with ExitStack() as stack:
        for name in (f"corpusmith.pipeline.{name}" for name in SCALED):
            stack.enter_context(patch(name, resolve_name(name) // SCALE))
        # At 10 TB validation is too large for the Bloom filter, and the receipts are too many for the driver.
        stack.enter_context(patch("corpusmith.pipeline.dedup.validation_split.MOST_KEYS", 0))
        stack.enter_context(patch.object(choice, "_RECEIPTS_AT_ONCE", 32))
        yield


def count(recipe: Path, out: Location, run: Run, proxy: Proxy) -> None:
    """Build and pack. A step of the driver is what lies between two phases, and is named for the first."""
    running, written, tidy = choice._running, phases.Phases._written, workspace._tidy
    job, began = "build", time.process_time()

    def step(name: str) -> None:
        nonlocal began
        run.driver_seconds[proxy.step] += time.process_time() - began
        proxy.step, proxy.delay, began = name, 0 if name == WORKERS else REQUEST_SECONDS, time.process_time()

    @contextmanager
    def noting_phase(runner: Any, phase: Phase) -> Iterator[Any]:
        before, name = proxy.step, phase.label
        step(WORKERS)
        with running(runner, phase) as future:
            yield future
        step(before if name.startswith(("receipts-", "gather ")) else f"{job}: after {name.rstrip(' 0123456789')}")

    def noting_shuffle(self: phases.Phases, kind: str, *rest: Any) -> Shuffle:
        run.parts, run.shuffles[kind] = len(self._staging.parts), written(self, kind, *rest)
        return run.shuffles[kind]

    def noting_tidy(folder: Location) -> None:
        step(f"{job}: {TIDY}")
        tidy(folder)

    # Through Beam's own dealing, as on any cluster: a worker then looks for a task's receipt before it runs it.
    options = ["--runner=FnApiRunner", "--direct_num_workers=3"]
    with (
        patch.object(choice, "_running", noting_phase),
        patch.object(phases.Phases, "_written", noting_shuffle),
        patch.object(workspace, "_tidy", noting_tidy),
    ):
        proxy.requests = run.requests
        step("build: plan")
        release = build(recipe, out / "release", beam_options=options)
        job = "pack"
        step("pack: plan")
        pack(release.location, out / "pack", seq_len=1024, beam_options=options)
        step(WORKERS)
    proxy.requests = []
    for file in release.files("ledger/"):
        edits = pc.list_flatten(pq.read_table(pa.BufferReader(file.read_bytes()), columns=["edits"])["edits"])
        run.moved += pc.struct_field(edits, "stage").to_pylist().count("split")


def shuffle_requests(model: Run, size: Size) -> dict[str, int]:
    """The engine's own plan for each shuffle, if records grow with the text as in `model`."""
    requests: Counter[str] = Counter()

    def records(kind: str) -> float:
        more = size.more_candidates if kind.startswith(("links", "sets", "candidates", "verdicts")) else 1
        return model.shuffles[kind].records * more * size.text_bytes / model.text_bytes

    def add(name: str, kind: str, files: int, buckets: int, readers: int = 0, times: int = 1) -> int:
        """Gives the number of readers. Those of hash buckets follow the records."""
        dtype = model.shuffles[kind].dtype
        each = index_bytes(range(buckets)) + int(records(kind) * dtype.itemsize / files)
        written = Shuffle.of([Piece(BUCKET, each)] * files, dtype, buckets)
        readers = readers or max(len(written.hash_ranges()), 1)

        def regroup(number: int, tasks: list[RegroupTask]) -> list[list[tuple[str, int]]]:
            made = []
            for task in tasks:
                requests[name] += _reading(task.source, task.buckets)
                indexes = (len(task.source.pieces) - 1) * index_bytes(task.buckets)
                made.append([(task.name, max(task.size - indexes, index_bytes(task.buckets)))])
            return made

        ranges = divided(range(buckets), min(readers, buckets))
        starts = [own.start for own in ranges]
        for stripe in regrouped(written, readers, BUCKET, regroup).stripes:
            first, last = bisect_right(starts, stripe.buckets.start) - 1, bisect_left(starts, stripe.buckets.stop)
            requests[name] += times * (last - first) * _reading(stripe, overlap(ranges[first], stripe.buckets))
        return readers

    tasks = add("MinHash keys", "keys", size.parts, HASH_BUCKETS)
    for number in range(size.link_rounds):
        tasks = add("Links", f"links-{min(number, _link_rounds(model) - 1)}", tasks, HASH_BUCKETS)
    members = f"sets-{_link_rounds(model) - 1}"
    sets = tasks + int(records(members) / components._DOCUMENTS_PER_SET)
    parts_a_fetch = min(phases.FETCHED_PARTS, int(phases.FETCHED_BYTES * size.parts / (1.1 * size.text_bytes)))
    fetches = add("Candidates", members, tasks, size.parts, -(-size.parts // parts_a_fetch))
    add("Candidates", "candidates", fetches, sets, sets)
    add("Verdicts", "verdicts", sets, size.parts, size.parts, times=2)
    tasks = add("Fingerprints", "fingerprints", size.parts, HASH_BUCKETS)
    # A part without a document for validation writes no file. Of the true size, there is no such part.
    holders = len(model.shuffles["held-out"].stripes[0].pieces) / model.parts if size.parts < 10_000 else 1
    add("Fingerprints of validation", "held-out", int(holders * size.parts), HASH_BUCKETS, tasks)
    add("Moves to train", "moves", tasks, size.parts, size.parts)
    return dict(requests)


def _link_rounds(run: Run) -> int:
    return sum(kind.startswith("links") for kind in run.shuffles)


def _reading(stripe: Stripe, buckets: range) -> int:
    whole = buckets == stripe.buckets
    return sum(
        REQUESTS["whole" if whole or piece.size <= shuffle.SMALL_FILE_BYTES else "range"] for piece in stripe.pieces
    )


def formula(model: Run, size: Size) -> dict[str, float]:
    traffic = sum(request.bytes for request in model.requests if not reads_shuffle(request)) / model.text_bytes
    return {
        "Tasks, their files and the driver": (len(model.requests) - model.shuffle_reads) / model.parts * size.parts,
        "Further blocks of large files": traffic * size.text_bytes / BLOCK_BYTES,
        "Ids that moved documents name": size.moved,
        **{f"Shuffle: {name}": requests for name, requests in shuffle_requests(model, size).items()},
    }


def driver_costs(run: Run, step: str) -> np.ndarray:
    """Its CPU seconds, the seconds that it waits for answers, and those that long listings would add."""
    own = [request for request in run.requests if request.step == step]
    # In the work folder it lists, and reads at most a thousand files a phase, however large the job.
    times = sorted(request.time for request in own if workspace.WORK_SUFFIX not in request.target)
    waits = np.minimum(np.diff(times, append=np.inf), REQUEST_SECONDS).sum()
    return np.array([run.driver_seconds[step], waits, sum(request.listed for request in own) / 1000 * LISTING_SECONDS])


def print_check(small: Run, large: Run) -> bool:
    print(
        f"{'':<8}{'parts':>7}{'requests':>10}{'a part':>8}{'of shuffles':>13}{'by the formula':>16}{'of shuffles':>13}"
    )
    for name, run in (("quarter", small), ("whole", large)):
        terms = formula(small, Size(run.parts, run.text_bytes, run.moved, _link_rounds(run)))
        expected, of_shuffles = sum(terms.values()), sum(terms[each] for each in terms if each.startswith("Shuffle"))
        counted = len(run.requests)
        print(
            f"{name:<8}{run.parts:>7,}{counted:>10,}{counted / run.parts:>8.1f}{run.shuffle_reads:>13,}"
            f"{expected:>16,.0f}{of_shuffles:>13,}"
        )
    return 0.9 < expected / counted < 1.25


def print_plan(small: Run, large: Run) -> None:
    parts, growth = TEXT_BYTES // PART_BYTES, TEXT_BYTES / large.text_bytes
    usual = Size(parts, TEXT_BYTES, large.moved * growth, LINK_ROUNDS)
    worse = usual._replace(moved=0.01 * large.documents * growth, more_candidates=10)
    timed = {"Tickets and heartbeats": WORKER_HOURS * 3600 * REQUESTS_A_WORKER_SECOND}
    plans = [formula(large, size) | timed for size in (usual, worse)]
    print(f"\nMillions of requests for 10 TB in {parts:,} parts: as here; with ten times the candidates, and all moved")
    for name in plans[0]:
        print(f"  {name:<40}{plans[0][name] / 1e6:>7.1f}{plans[1][name] / 1e6:>7.1f}")
    print(f"  {'All':<40}{sum(plans[0].values()) / 1e6:>7.1f}{sum(plans[1].values()) / 1e6:>7.1f}")
    print("\nSeconds of the driver's steps at 10 TB, by what each further part adds: CPU, waiting, listing, all")
    for step in (step for step in large.driver_seconds if step not in ("", WORKERS)):
        added = np.maximum(driver_costs(large, step) - driver_costs(small, step), 0) / (large.parts - small.parts)
        print(f"  {step:<40}" + "".join(f"{each:>7,.0f}" for each in (*parts * added, parts * added.sum())))


def main() -> None:
    parser = parser_with_data(__doc__)
    add_weed_argument(parser)
    parser.add_argument("--share", type=float, default=1, help="of the corpus, for a quicker and rougher run")
    arguments, runs = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch, object_store(arguments.weed, Path(scratch, "store")) as proxy:
        whole = real_recipe(arguments.data, Path(scratch))
        with scaled_down():
            for name, share in (("warm-up", 0.001), ("quarter", arguments.share / 4), ("whole", arguments.share)):
                recipe, run = as_parts(whole, share, folder := Path(scratch, name))
                count(with_sources_in(BUCKET / name / "raw", recipe, folder), BUCKET / name, run, proxy)
                runs.append(run)
            holds = print_check(*runs[1:])
    print_plan(*runs[1:])
    sys.exit(None if holds else "The formula misses the count, so the plan does not follow.")


if __name__ == "__main__":
    main()
