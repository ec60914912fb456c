"""A phase as a Beam transform, and the runners that need no cluster of ours."""

import io
import logging
from collections import deque
from collections.abc import Sequence
from contextlib import redirect_stderr
from typing import Any

from ...datacards.base.errors import CorpusmithError, UsageError
from .assignment import Assignment
from .clusters.contract import Runner
from .worker import execute, execute_waiting, failure_in, waiting_here

# Beam logs through the root logger as it is imported, which would otherwise install a handler on stderr.
logging.getLogger().addHandler(logging.NullHandler())

import apache_beam as beam  # noqa: E402
from apache_beam.options.pipeline_options import PipelineOptions  # noqa: E402

log = logging.getLogger(__name__)


class Phase(beam.PTransform):  # type: ignore[misc]
    """One chain from task descriptors to receipts in the work folder."""

    def __init__(self, descriptors: Sequence[bytes], assignment: Assignment) -> None:
        super().__init__(label=assignment.phase)
        self.descriptors = descriptors
        self.assignment = assignment
        # Dask deals the tasks out without a reshuffle, and needs no trial of the portable form. Both take time.
        self.is_for_dask = False

    def expand(self, begin: Any) -> Any:
        tasks = begin | "Tasks" >> beam.Create(self.descriptors, reshuffle=not self.is_for_dask)
        return tasks | "Run" >> beam.Map(execute, self.assignment)

    def start(self, runner: Any, flags: Sequence[str] = (), **options: Any) -> Any:
        pipeline = beam.Pipeline(runner, PipelineOptions(list(flags), pipeline_type_check=False, **options))
        pipeline | self
        return pipeline.run(test_runner_api=False if self.is_for_dask else "AUTO")


class _Lanes(Phase):
    """The embedded runner deals its elements out beforehand. So each is a thread that takes tasks as it gets free."""

    def __init__(self, count: int, assignment: Assignment) -> None:
        super().__init__((), assignment)
        self._count = count

    def expand(self, begin: Any) -> Any:
        # `Create` would do, but its reshuffle takes longer to set up than all the rest.
        lanes = begin | beam.Impulse() | "Lanes" >> beam.FlatMap(_keyed_lanes, self._count) | beam.GroupByKey()
        return lanes | "Run" >> beam.Map(execute_waiting, self.assignment)


def _keyed_lanes(_: bytes, count: int) -> list[tuple[int, None]]:
    return [(lane, None) for lane in range(count)]


class Threads(Runner):
    """In this process. The kernels and Arrow release the GIL, and no port is opened."""

    is_elsewhere = False

    def __init__(self, workers: int) -> None:
        self._workers = workers

    def run(self, phase: Phase) -> None:
        if len(phase.descriptors) == 1:  # there is nothing to schedule, and a pipeline costs 0.05 s to make
            return execute(phase.descriptors[0], phase.assignment)
        from apache_beam.runners.portability.fn_api_runner import FnApiRunner

        workers, ticket = min(self._workers, len(phase.descriptors)), phase.assignment.ticket
        waiting_here[ticket] = deque(phase.descriptors)
        try:
            lanes = _Lanes(workers, phase.assignment)
            lanes.start(FnApiRunner(), direct_running_mode="in_memory", direct_num_workers=workers).wait_until_finish()
        finally:
            del waiting_here[ticket]
        return None


class ChosenRunner(Runner):
    """Whichever runner the user's Beam options name."""

    def __init__(self, flags: Sequence[str]) -> None:
        from apache_beam.options.pipeline_options import StandardOptions
        from apache_beam.runners import create_runner

        try:
            with redirect_stderr(complaint := io.StringIO()):  # argparse prints pages of usage before its reason
                self._name = PipelineOptions(list(flags)).view_as(StandardOptions).runner
                if not self._name:
                    raise ValueError("they name no runner")
                create_runner(self._name)
                options = PipelineOptions(list(flags))
                unknown = options.get_all_options(retain_unknown_options=True).keys() - options.get_all_options().keys()
        except SystemExit:
            cause = complaint.getvalue().rpartition("error: ")[2].strip()
            raise UsageError(f"the Beam options after --: {cause}. Write each as --NAME=VALUE.") from None
        except (ValueError, ImportError) as error:
            cause = str(error).splitlines()[0]
            raise UsageError(f"the Beam options after --: {cause}. Begin with --runner=NAME.") from None
        if unknown:
            names = ", ".join(f"--{name}" for name in sorted(unknown))
            log.warning("Beam does not know %s, and may ignore it. corpusmith's own options go before --.", names)
        self._flags = flags
        self._result: Any = None

    def run(self, phase: Phase) -> None:
        try:
            self._result = phase.start(self._name, self._flags)
            self._result.wait_until_finish()
        except Exception as error:  # each runner has errors of its own
            cause = (str(error).strip() or type(error).__name__).splitlines()[-1]
            raise failure_in(error) or CorpusmithError(
                f'{self._name} could not run the phase "{phase.label}" ({cause}). '
                "Check the options after --, and the runner's log. The same command resumes."
            ) from error
        finally:
            if client := getattr(self._result, "client", None):  # Dask's runner leaves its own open
                client.close()
            self._result = None

    def cancel(self) -> None:
        if result := self._result:
            result.cancel()
