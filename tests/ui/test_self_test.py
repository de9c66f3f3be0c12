import os
import subprocess
import sys

from bss_gui.ui.self_test.runner import STEPS

FAULTY_STEPS = """
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget
from bss_gui import BssError
from bss_gui.ui.self_test import self_test, window_steps

def refuse():
    raise BssError("refused")

raise SystemExit(self_test([
    ("Slot", lambda driver: QTimer.singleShot(0, lambda: 1 / 0)),
    ("Worker", lambda driver: driver.work(refuse)),
    ("View", lambda driver: driver.paint(QWidget(), "It")),
    ("Sound", window_steps.start),
]))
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
    slot, worker, view, sound, verdict = done.stdout.splitlines()[1:]
    assert slot == "FAILED Slot: division by zero"
    assert worker == "FAILED Worker: refused"
    assert view == "FAILED View: It is blank"
    assert sound.startswith("ok ")
    assert verdict == "FAILED: Slot, Worker, View"
