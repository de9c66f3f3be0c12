"""The window's pauses in each job, at the usual size and at ten times that size.

Run `python -m benchmarks.window_features [JOB ...]`. For each step it prints the longest pause, and
the longest time for which a background job reported no progress, which is also the longest wait for
Cancel. Both are CPU times, so other programs on the computer do not lengthen them.
"""

import gc
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
from PySide6.QtCore import QPoint, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QMessageBox
from scipy.ndimage import zoom

import bss_gui
from benchmarks.volumes import perfusion_volume, save_nifti
from benchmarks.window import LEFT, longest_pause, mouse_rate
from bss_gui.core.dataset import Dataset
from bss_gui.ui.shell.launch import application
from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.widgets.theme import apply_theme
from bss_gui.workflow.workspace import Workspace, workspace_for


class Session:
    def __init__(self) -> None:
        self.window = MainWindow()
        self.window.resize(1366, 740)
        self.window.show()
        self.document, self.workbench = self.window.document, self.window.workbench
        self._reports: list[float] = []
        self.document.worker.progressed.connect(self._record_report)
        self.document.worker.became_idle.connect(self._record_report)
        gc.freeze()

    def _record_report(self) -> None:
        self._reports.append(time.process_time())

    def step(self, name: str, act: Callable[[], object] | None = None) -> None:
        """Do one step and print its figures. Without `act`, `name` is that of a menu command."""
        self._reports = []
        pause = longest_pause(self.window, act or self.window.menus.actions[name].trigger)
        silence = np.diff(self._reports).max(initial=0)
        print(f"  {name:34} pause {pause:5.0f} ms, no progress for {silence:4.1f} s", flush=True)
        assert not self.window.findChildren(QMessageBox), self.window.findChild(QMessageBox).text()

    def dialog(self) -> QDialog:
        return next(filter(QDialog.isVisible, self.window.findChildren(QDialog)))

    def visit_dialog(self, command: str) -> None:
        self.step(command)
        self.step(f"closing {command}", self.dialog().reject)


def exam(session: Session, folder: Path, is_large: bool) -> None:
    """Four contrasts of 2 or 22 million voxels."""
    data, rng = bss_gui.example("exam"), np.random.default_rng(0)
    factors = np.array([5, 3, 3] if is_large else [1, 2, 2])
    for name, image in zip(("t1", "t1_gd", "t2", "flair"), np.nan_to_num(data.values), strict=True):
        image = zoom(image * 1000 / image.max(), factors, order=1)
        image = np.abs(image + 10 * rng.standard_normal(image.shape, "f4")).astype("i2")
        affine = data.affine @ np.diag([*1 / factors, 1])
        nib.save(nib.Nifti1Image(image, affine), folder / f"{name}.nii")
    mixtures, step = session.workbench.mixture_images, session.step

    def click(offset: int) -> None:
        point = mixtures.image_grid.boxes[0].frame.center().toPoint() + QPoint(offset, 40)
        QTest.mouseClick(mixtures.image_grid.viewport(), LEFT, pos=point)

    step("reading the files", lambda: session.window.opening.open([folder]))
    session.visit_dialog("Import options")
    step("Separate")
    for index in (1, 2, 0):
        name = f"alignment: {mixtures.comparison.itemText(index)}"
        step(name, partial(mixtures.comparison.setCurrentIndex, index))
    step("Add a tissue")
    step("first click", partial(click, 50))
    step("second click", partial(click, 54))
    step("Undo")
    step("Make a region of the tissue")
    step("Separate")
    session.visit_dialog("Region from a map")
    session.visit_dialog("Figure")


def polytope(session: Session, folder: Path, is_large: bool) -> None:
    """30 frames of 256 × 256 pixels, in 8 or 80 slices."""
    data = Dataset(perfusion_volume((80 if is_large else 8, 256, 256)))
    session.document.open(Workspace(data, settings={"n_sources": 3, "correct_motion": False}))
    session.step("Separate")
    session.step("enlarging the polytope", session.workbench.enlarge["Polytope"].click)
    canvas = session.workbench.polytope.canvas
    corner = canvas.mapFromScene(canvas.alpha.mapToScene(*canvas.alpha.handles()[0]))
    rate = mouse_rate(canvas.viewport(), corner, LEFT, reach=1)
    print(f"  {'dragging a corner':34} {rate:.0f} frames/s")
    session.step("solving the adjusted maps", lambda: None)
    for command in ("Compare runs", "Remove sources", "Figure"):
        session.visit_dialog(command)


def cleaning(session: Session, folder: Path, is_large: bool) -> None:
    """An EEG of 10 channels that lasts 10 or 100 minutes."""
    data = bss_gui.example("eeg")
    data = replace(data, stored=np.tile(data.stored, 300 if is_large else 30), truth=None)
    session.step("opening", lambda: session.document.open(workspace_for(data)))
    session.step("Separate")
    session.step("removing a source", partial(session.document.toggle_removal, 0))
    session.step("showing all of it", session.workbench.mixture_traces.show_all_button.click)
    session.step(
        "power spectra", partial(session.workbench.mixture_traces.domain.activated.emit, 1)
    )
    session.visit_dialog("Remove sources")
    session.visit_dialog("Figure")


def study(session: Session, folder: Path, is_large: bool) -> None:
    """20 or 200 subjects, each with a region."""
    volume, rng = perfusion_volume((2, 32, 32), 12), np.random.default_rng(0)
    scans = [folder / f"subject{number}.nii" for number in range(200 if is_large else 20)]
    for scan in scans:
        save_nifti(volume + rng.integers(20, size=volume.shape, dtype="i2"), scan)
    save_nifti((volume[5] > np.median(volume[5])).astype("u1"), folder / "lesion.nii")
    options = {"n_sources": 3, "correct_motion": False, "regions": "lesion.nii", "jobs": 1}
    bss_gui.run_batch(scans, None, folder / "study", joint=True, **options)
    session.step("opening the study", lambda: session.window.studies.open(folder / "study"))
    view = session.window.studies.view
    keys = {"next subject": Qt.Key.Key_Down, "accepting": Qt.Key.Key_A, "excluding": Qt.Key.Key_X}
    for name, key in keys.items():
        session.step(name, partial(QTest.keyClick, view.table, key))
    session.step("plot by group", partial(view.tabs.setCurrentWidget, view.groups))
    session.step("sorting", partial(view.table.sortByColumn, 0, Qt.SortOrder.DescendingOrder))
    session.step("opening a subject", view.table.open_current)
    view.close()


def main(names: list[str]) -> None:
    apply_theme("light")
    session = Session()
    for job in (exam, polytope, cleaning, study):
        for is_large in (False, True) if job.__name__ in names or not names else ():
            print(f"{job.__name__}, {'ten times the' if is_large else 'usual'} size")
            with tempfile.TemporaryDirectory() as folder:
                job(session, Path(folder), is_large)
                session.document.open(None)
    session.window.close()


if __name__ == "__main__":
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    app = application()
    with tempfile.TemporaryDirectory() as settings:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings)
        main(sys.argv[1:])
