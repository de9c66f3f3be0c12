"""How the window responds on large data: `python -m benchmarks.window`.

Frames are real mouse events or slider moves followed by every repaint that they cause. A pause is
the most CPU time that the window's thread spends between two ticks of a 5 ms timer.
"""

import gc
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QEventLoop, QPoint, QPointF, QSettings, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

import bss_gui
from benchmarks.volumes import perfusion_volume, save_nifti
from bss_gui.core.dataset import Dataset
from bss_gui.ui.shell.launch import application
from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.theme import apply_theme
from bss_gui.workflow.workspace import Workspace

FRAMES = 40
LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
EXIT_ON_PAINT = """
import os
from PySide6.QtCore import QTimer
def leave(*_): QTimer.singleShot(0, lambda: os._exit(0))
"""
BARE = """
import pyqtgraph as pg
class Window(pg.GraphicsLayoutWidget):
    def paintEvent(self, event): super().paintEvent(event); leave()
app = pg.mkQApp(); window = Window(); window.addPlot(); window.show(); app.exec()
"""
OURS = """
from bss_gui.ui.app import main
from bss_gui.ui.shell.main_window import MainWindow
MainWindow.paintEvent = leave
main([])
"""
READY = """
from bss_gui.ui.app import main
from bss_gui.ui.shell.main_window import MainWindow
MainWindow.offer_recovery = leave
main([])
"""


def show(name: str, value: float, unit: str) -> None:
    print(f"{name:58} {value:8.2f} {unit}", flush=True)


def start_up() -> None:
    def seconds(script: str) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", EXIT_ON_PAINT + script], check=True)
        return time.perf_counter() - start

    bare, ours, ready = np.min([list(map(seconds, (BARE, OURS, READY))) for _ in range(5)], axis=0)
    show("Start of a bare pyqtgraph window", bare, "s")
    show("Start to a painted window, over that", ours / bare, "times")
    show("Start to all panels built, over that", ready / bare, "times")


def longest_pause(window: MainWindow, act: Callable[[], object], rest: float = 0.4) -> float:
    """Return it in milliseconds, from `act` until no job has run for `rest` seconds."""
    loop, timer, ticks = QEventLoop(), QTimer(interval=5), [time.thread_time()]
    act()
    workers, last_busy = window.findChildren(Worker), time.perf_counter()

    def tick() -> None:
        nonlocal last_busy
        ticks.append(time.thread_time())
        if any(worker.busy for worker in workers):
            last_busy = time.perf_counter()
        elif time.perf_counter() - last_busy > rest:
            loop.quit()

    timer.timeout.connect(tick)
    timer.start()
    loop.exec()
    timer.stop()
    return 1000 * float(np.diff(ticks).max())


def frame_rate(frame: Callable[[int], object]) -> float:
    start = time.thread_time()
    for number in range(FRAMES):
        frame(number)
        for _ in range(5):
            QApplication.processEvents()
    return FRAMES / (time.thread_time() - start)


def mouse_rate(
    widget: QWidget, start: QPoint, button: Qt.MouseButton | None = None, reach: int = 4
) -> float:
    QTest.mouseMove(widget, start)
    if button:
        QTest.mousePress(widget, button, pos=start)
    rate = frame_rate(lambda n: QTest.mouseMove(widget, start + QPoint(n % 8 * reach, 6)))
    if button:
        QTest.mouseRelease(widget, button, pos=start)
    return rate


def interaction(window: MainWindow, label: str) -> None:
    document, bench = window.document, window.workbench
    images, canvas = bench.mixture_images, bench.polytope.canvas
    centre = images.image_grid.boxes[0].frame.center().toPoint()

    def on_canvas(pane: object, place: np.ndarray) -> QPoint:
        return canvas.mapFromScene(pane.mapToScene(QPointF(*place)))

    rates = {
        "slice": frame_rate(lambda n: images.slice.setValue(n % (images.slice.maximum() + 1))),
        "channel": frame_rate(lambda n: images.channel.setValue(n % document.data.n_channels)),
        "contrast": mouse_rate(images.image_grid.viewport(), centre, RIGHT),
        "hovering on an image": mouse_rate(images.image_grid.viewport(), centre),
    }
    document.region_editor.set_tool("brush")
    rates["brushing"] = mouse_rate(images.image_grid.viewport(), centre, LEFT)
    document.undo()
    document.region_editor.set_tool("cursor")
    alpha, scatter = canvas.panes
    middle = np.mean(list(alpha.handles().values()), axis=0)
    rates["hovering in α-space"] = mouse_rate(canvas.viewport(), on_canvas(alpha, middle))
    if not scatter.isVisible():
        canvas.show_other_pane()
        longest_pause(window, lambda: None, 0.05)
    corner = on_canvas(scatter, next(iter(scatter.handles().values())))
    trials = []
    document.view.preview_model_changed.connect(count := lambda: trials.append(None))
    rates["dragging a corner"] = mouse_rate(canvas.viewport(), corner, LEFT, reach=1)
    document.view.preview_model_changed.disconnect(count)
    assert len(trials) >= FRAMES, f"the corner followed only {len(trials)} moves"
    longest_pause(window, lambda: None)
    if not alpha.isVisible():
        canvas.show_other_pane()
    for name, rate in rates.items():
        show(f"{label}: {name}", rate, "frames/s")


def pauses(window: MainWindow, folder: Path) -> None:
    document, scan = window.document, folder / "scan.nii.gz"
    save_nifti(perfusion_volume((64, 256, 256)), scan)

    def in_worker(job: Callable[..., object]) -> Callable[[], None]:
        return lambda: document.worker.start("Working", job)

    def export() -> None:
        bss_gui.export(document.result, folder / "out")

    def save() -> None:
        document.path = folder / "work.bssproj"
        window.saving.save()

    for name, act in {
        "loading": lambda: window.opening.open([scan]),
        "separating": document.commands.separate,
        "saving": save,
        "exporting": in_worker(export),
        "opening the project": lambda: window.opening.open([folder / "work.bssproj"]),
    }.items():
        show(f"Longest pause while {name}", longest_pause(window, act), "ms")


def cancelling(window: MainWindow) -> None:
    document = window.document
    for label, changes in {
        "CAMNS, denoised": {"method": "camns", "settings": {"denoise": True}},
        "motion correction": {"method": "camns", "settings": {"correct_motion": True}},
        "kernel MCCA": {"method": "kernel-mcca", "settings": {"n_sources": 3}},
    }.items():
        document.update(**changes)
        waits = []
        for delay in (0.05, 0.2, 0.5, 1, 2):
            document.commands.separate()
            time.sleep(delay)
            start = time.perf_counter()
            document.worker.stop()
            waits.append(time.perf_counter() - start)
            longest_pause(window, lambda: None, 0.05)
        show(f"Longest wait for Cancel: {label}", max(waits), "s")


def cycles(window: MainWindow, folder: Path) -> None:
    """Needs Linux, for the resident size."""
    document, scan, sizes = window.document, folder / "small.nii", []
    save_nifti(perfusion_volume((4, 96, 96)), scan)
    for _ in range(200):
        for act in (
            lambda: document.open(None),
            lambda: window.opening.open([scan]),
            document.commands.separate,
            lambda: (document.commands.separate(), QTimer.singleShot(5, document.worker.cancel)),
        ):
            longest_pause(window, act, 0.01)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        threads = len(list(Path("/proc/self/task").iterdir()))
        sizes.append((pages * os.sysconf("SC_PAGESIZE") / 2**20, threads))
    growth = np.median(sizes[-20:], axis=0) - np.median(sizes[20:40], axis=0)
    show("200 cycles of open, run, cancel, close: memory growth", growth[0], "MB")
    show("200 cycles of open, run, cancel, close: threads gained", growth[1], "")


def main(folder: Path) -> None:
    apply_theme("light")
    window = MainWindow()
    window.resize(1366, 740)
    window.show()
    longest_pause(window, lambda: window.workbench)
    pauses(window, folder)
    interaction(window, "256 × 256 × 64 × 30")
    cancelling(window)
    for label, channels, sources in (("200 channels", 200, 3), ("10 sources", 30, 10)):
        data = Dataset(perfusion_volume((8, 256, 256), channels, sources))
        window.document.open(Workspace(data, settings={"n_sources": sources}))
        longest_pause(window, window.document.commands.separate)
        interaction(window, label)
    if sys.platform == "linux":
        cycles(window, folder)
    window.document.open(None)
    window.close()


if __name__ == "__main__":
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    start_up()
    app = application()
    with tempfile.TemporaryDirectory() as scratch:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        main(Path(scratch))
