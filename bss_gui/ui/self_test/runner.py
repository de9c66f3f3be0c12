"""Running the steps away from the user's own files, and saying how each went."""

import os
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from PySide6.QtCore import QSettings, QStandardPaths, qInstallMessageHandler

from bss_gui import __version__
from bss_gui.ui.self_test import (
    cleaning_steps,
    figure_steps,
    file_steps,
    measure_steps,
    preparation_steps,
    region_steps,
    study_steps,
    window_steps,
)
from bss_gui.ui.self_test.driver import Driver
from bss_gui.ui.shell.launch import application
from bss_gui.ui.widgets.theme import apply_theme

Step = tuple[str, Callable[[Driver], str]]
"""A title, and a function that raises or else says what it found."""

STEPS: Sequence[Step] = (
    ("Window", window_steps.start),
    ("CAMNS on images", window_steps.camns_on_images),
    ("CAMNS on a volume", window_steps.camns_on_a_volume),
    ("Kernel MCCA", window_steps.kernel_mcca),
    ("Linear MCCA", window_steps.linear_mcca),
    ("NMF and FastICA", figure_steps.second_opinions),
    ("Motion correction", window_steps.motion_correction),
    ("Automatic preparation", preparation_steps.automatic_preparation),
    ("Known signature", preparation_steps.held_signature),
    ("Cleaning", cleaning_steps.cleaning),
    ("Denoising", window_steps.denoising),
    ("Measuring", measure_steps.measuring),
    ("Regions and classes", region_steps.regions_and_classes),
    ("Dialogs", window_steps.dialogs),
    ("Help", window_steps.help_pages),
    ("Reading", file_steps.reading),
    ("Writing", file_steps.writing),
    ("Import and export", file_steps.import_and_export),
    ("Pictures of views", file_steps.view_pictures),
    ("Figures", figure_steps.figures),
    ("Project", file_steps.project),
    ("Report", file_steps.report),
    ("Batch", file_steps.batch),
    ("Joint study", study_steps.joint_study),
    ("Closing", window_steps.close),
)


def self_test(steps: Sequence[Step] = STEPS) -> int:
    """The exit status. It takes the process over, so call nothing else in the same one."""
    app = application()
    qInstallMessageHandler(_pass_on)
    print(f"BSS GUI {__version__} on {sys.platform}, drawing with {app.platformName()}", flush=True)
    with TemporaryDirectory(prefix="bss-gui-self-test-", ignore_cleanup_errors=True) as name:
        _keep_state_in(Path(name) / "state")
        apply_theme("light")
        driver = Driver(Path(name))
        failures = [title for title, step in steps if not _passes(title, step, driver)]
        driver.stop()
    print(f"FAILED: {', '.join(failures)}" if failures else f"All {len(steps)} steps passed.")
    return 1 if failures else 0


def _pass_on(kind: object, context: object, message: str) -> None:
    if "This plugin does not support" not in message:  # Said of each window without a screen.
        print(message, file=sys.stderr)


def _keep_state_in(folder: Path) -> None:
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))
    os.environ["MPLCONFIGDIR"] = str(folder)
    # Qt's own test mode would still write in the home folder.
    QStandardPaths.writableLocation = lambda _: str(folder)  # type: ignore[method-assign]


def _passes(title: str, step: Callable[[Driver], str], driver: Driver) -> bool:
    start = time.monotonic()
    try:
        finding = step(driver)
        driver.settle()
    except Exception as error:
        print(f"FAILED {title}: {error}", flush=True)
        traceback.print_exc()
        driver.stop()
        return False
    print(f"ok     {title}: {finding} ({time.monotonic() - start:.1f} s)", flush=True)
    return True
