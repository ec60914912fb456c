"""All that a worker would load for its first task. The fork server imports this, so nothing here starts a thread."""

import gc
from importlib import import_module

gc.disable()
for _module in (".runners", ".phases", ".packing.groups", "apache_beam.runners.dask.dask_runner", "dask.bag"):
    import_module(_module, __package__)
# The first kernel sets up numba.
import_module(".words", __package__).words_of(b"")
# What is never collected is never written to, so the forks go on sharing its pages.
gc.freeze()
gc.enable()
