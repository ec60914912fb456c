"""The `corpusmith` command, and the mapping from errors to messages and exit statuses."""

import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module, metadata
from typing import Annotated

import typer

from ..datacards.base.errors import CorpusmithError, UsageError
from ..datacards.base.own_process import take_over_process
from ..datacards.storage.faults import storage_fault
from . import commands
from .views.terminal import LogPrinter, print_error

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

# Each module of commands/ is the command of its name. The main job leads the help; the rest is alphabetical.
_FIRST = ("demo", "init", "build", "pack", "train", "verify", "explain")
_FOUND = [module.name for module in pkgutil.iter_modules(commands.__path__)]
for _name in sorted(_FOUND, key=lambda name: _FIRST.index(name) if name in _FIRST else len(_FIRST)):
    _module = import_module(f".{_name}", commands.__name__)
    app.command(_name.replace("_", "-"), cls=getattr(_module, "COMMAND_CLASS", None))(_module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"corpusmith {metadata.version('corpusmith')}")
        raise typer.Exit


@app.callback()
def _options(
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks. Goes anywhere on the line.")] = False,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Build a pretraining corpus, and account for every document from raw file to checkpoint."""


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status: 0 done, 1 a check failed or the work broke, 2 a wrong call."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    take_over_process()
    # Nothing here multiplies matrices through OpenBLAS, whose idle threads spin as they start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # torch's threads spin for milliseconds while they wait. Beside any other busy process that costs twenty-fold.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    logger, printer = logging.getLogger("corpusmith"), LogPrinter()
    logger.setLevel(logging.INFO)
    logger.addHandler(printer)
    try:
        app([word for word in words if word != "--debug"], prog_name="corpusmith")
    except SystemExit as done:
        return int(done.code or 0)
    except Exception as error:
        if "--debug" in words:
            raise
        print_error(_message(error))
        return 2 if isinstance(error, UsageError) else 1
    finally:
        logger.removeHandler(printer)
    return 0


def _message(error: Exception) -> str:
    if isinstance(error, CorpusmithError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and error.name == "torch":
        return 'this command needs PyTorch. Install the "train" extra: pip install ".[train]" in the checkout.'
    if fault := storage_fault(error):
        return f"{fault.filename}: {fault.strerror}"
    if isinstance(error, OSError) and error.errno:
        cause = f"{error.filename}: {os.strerror(error.errno)}" if error.filename else error.strerror
        return f"{cause}. Put that right, and run the same command again."
    return f"unexpected {type(error).__name__}: {error}\nRun again with --debug for the traceback."
