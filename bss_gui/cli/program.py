"""The entry point of `bss`, which runs a command and reports any error as one message."""

import io
import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from importlib import import_module
from multiprocessing import freeze_support

from bss_gui.core.errors import BssError

FAILED, INTERRUPTED = 1, 130  # Exit statuses. Shells report Ctrl+C as 128 + SIGINT.


def main(arguments: Sequence[str] | None = None) -> int:
    freeze_support()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Some consoles cannot encode × or accents.
            stream.reconfigure(errors="replace")
    debug = False
    try:
        from bss_gui.cli.arguments import make_parser

        options = make_parser().parse_args(arguments)
        debug = options.debug
        status = _command(options.command)(options)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return _fail("Stopped. No half-written results were left.", INTERRUPTED)
    except BrokenPipeError:  # As in `bss info … | head`. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except Exception as error:
        if debug:
            raise
        return _fail(_error_message(error), FAILED)


def _command(name: str) -> Callable[[Namespace], int]:
    """Import the command only now, so that each one loads no more libraries than it needs."""
    if name in ("separate", "measure"):
        return getattr(import_module("bss_gui.cli.analysis"), name)
    return import_module(f"bss_gui.cli.{name}").run


def _error_message(error: Exception) -> str:
    if isinstance(error, BssError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Close other programs, or crop or bin the data."
    return f"Unexpected {type(error).__name__}: {error}. Add --debug to see where it arose."


def _fail(message: str, status: int) -> int:
    print(f"bss: {message}", file=sys.stderr)
    return status
