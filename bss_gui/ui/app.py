"""The `bss-gui` command."""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from bss_gui import __version__
from bss_gui.ui.system_libraries import missing_libraries_message

NO_DISPLAY = (
    "bss-gui: there is no display to open a window on. Without one, use the command line: "
    "bss --help"
)


def _has_display() -> bool:
    hints = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform != "linux" or any(os.environ.get(name) for name in hints)


def main(arguments: Sequence[str] | None = None) -> int:
    multiprocessing.freeze_support()
    parser = argparse.ArgumentParser(prog="bss-gui", description="Blind source separation.")
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="data or a project")
    parser.add_argument("--self-test", action="store_true", help="check that everything works")
    parser.add_argument("--version", action="version", version=__version__)
    options = parser.parse_args(arguments)
    if not _has_display():
        if not options.self_test:
            print(NO_DISPLAY, file=sys.stderr)
            return 1
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    if problem := missing_libraries_message():
        print(f"bss-gui: {problem}", file=sys.stderr)
        return 1
    if options.self_test:
        from bss_gui.ui.self_test import self_test

        return self_test()
    from bss_gui.ui.shell.launch import launch

    return launch(options.files)
