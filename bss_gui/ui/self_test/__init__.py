"""`bss-gui --self-test`: a smoke test of an installation or a frozen bundle.

A bundle that lacks a codec, a data file or a plugin still starts, and fails only when that part is
used. Each step therefore uses one group of libraries briefly. Accuracy is left to the test suite.
"""

import os
import sys
import time
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QSettings, QStandardPaths, qInstallMessageHandler

from bss_gui import __version__
from bss_gui.ui.self_test import steps
from bss_gui.ui.shell.launch import application

Step = Callable[[Path], None]
"""Takes an empty folder to write in, and raises an exception on failure."""

STEPS: Mapping[str, Step] = {
    "Modules": steps.import_every_module,
    "Image codecs": steps.read_compressed_images,
    "Methods": steps.run_every_library_method,
    "Export formats": steps.export_every_format,
    "Figures and report": steps.draw_figures_and_report,
    "Worker process": steps.run_a_batch,
    "Window": steps.separate_in_the_window,
}


def self_test(selected: Mapping[str, Step] = STEPS) -> int:
    """Run the steps and return the exit status. This changes process-wide Qt and Python state."""
    app = application()
    qInstallMessageHandler(_print_qt_message)
    print(f"BSS GUI {__version__} on {sys.platform}, drawing with {app.platformName()}", flush=True)
    with TemporaryDirectory(prefix="bss-gui-self-test-", ignore_cleanup_errors=True) as name:
        _redirect_user_state(Path(name) / "state")
        failed = [title for title, step in selected.items() if not _run(title, step, Path(name))]
    print(f"FAILED: {', '.join(failed)}" if failed else f"All {len(selected)} steps passed.")
    return 1 if failed else 0


def _run(title: str, step: Step, root: Path) -> bool:
    # Qt passes exceptions in slots to this hook instead of raising them.
    errors: list[BaseException] = []
    sys.excepthook = lambda _, error, __: errors.append(error)
    start = time.monotonic()
    (root / title).mkdir()
    try:
        step(root / title)
    except Exception as error:
        errors.append(error)
    if errors:
        print(f"FAILED {title}: {errors[0]}", flush=True)
        traceback.print_exception(errors[0])
    else:
        print(f"ok     {title} ({time.monotonic() - start:.1f} s)", flush=True)
    return not errors


def _print_qt_message(kind: object, context: object, message: str) -> None:
    # The offscreen platform prints this harmless warning for every window.
    if "This plugin does not support" not in message:
        print(message, file=sys.stderr)


def _redirect_user_state(folder: Path) -> None:
    """Keep the test away from the user's settings, log and recovery files."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    os.environ["MPLCONFIGDIR"] = str(folder)
    # Qt's own test mode would still write in the home folder.
    QStandardPaths.writableLocation = lambda _: str(folder)  # type: ignore[method-assign]
