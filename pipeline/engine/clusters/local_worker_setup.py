"""What Dask calls in each of the local worker processes as it starts."""

import logging
import signal
from typing import Any

from ....datacards.base.own_process import take_over_process


def dask_setup(worker: Any) -> None:
    # Ctrl-C reaches the whole process group. The driver stops its workers in good order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    take_over_process()
    # Beam warns of its optional parts through the root logger, which would otherwise print that.
    logging.getLogger().addHandler(logging.NullHandler())
