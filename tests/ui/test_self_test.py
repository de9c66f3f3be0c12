import os
import subprocess
import sys

from bss_gui.ui.self_test import STEPS

FAULTY_STEPS = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication
import bss_gui
from bss_gui.ui.self_test import self_test, steps
from bss_gui.ui.actions import opening

def fail_in_a_slot(folder):
    QTimer.singleShot(0, lambda: 1 / 0)
    QApplication.processEvents()

def refuse(*arguments):
    raise bss_gui.BssError("refused")

def fail_in_the_worker(folder):
    opening.example = refuse
    steps.separate_in_the_window(folder)

raise SystemExit(self_test({
    "Slot": fail_in_a_slot,
    "Worker": fail_in_the_worker,
    "Library": lambda folder: __import__("absent"),
    "Sound": lambda folder: None,
}))
"""


def run(home, *arguments, **variables):
    ours = ("XDG_", "QT_", "DISPLAY", "WAYLAND_")
    others = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return subprocess.run(
        [sys.executable, *arguments],
        env={**others, "HOME": str(home), "PYTHONUTF8": "1", **variables},
        capture_output=True,
        encoding="utf-8",
        timeout=400,
    )


def test_it_passes_without_a_display_and_leaves_no_trace(tmp_path):
    done = run(tmp_path, "-m", "bss_gui.ui", "--self-test", TMPDIR=str(tmp_path))
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(line.startswith("ok ") for line in done.stdout.splitlines()) == len(STEPS)
    assert [path for path in tmp_path.rglob("*") if ".cache" not in path.parts] == []


def test_each_kind_of_fault_fails_its_own_step(tmp_path):
    done = run(tmp_path, "-c", FAULTY_STEPS, QT_QPA_PLATFORM="offscreen")
    assert done.returncode == 1
    slot, worker, library, sound, verdict = done.stdout.splitlines()[1:]
    assert slot == "FAILED Slot: division by zero"
    assert worker == "FAILED Worker: refused"
    assert library == "FAILED Library: No module named 'absent'"
    assert sound.startswith("ok ")
    assert verdict == "FAILED: Slot, Worker, Library"
