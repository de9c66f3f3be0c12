"""Remake the manual's pictures from the built-in examples: `python packaging/screenshots.py`.

Each walk-through of the manual is carried out in the real window. Give the names of some, such as
`exam study`, to remake only their pictures.
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from illustrations import draw_illustrations
from PySide6.QtCore import QPointF, QSettings, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QDialog, QWidget
from scipy.ndimage import distance_transform_edt

import bss_gui
from bss_gui.cli import main as run_command
from bss_gui.core.resources import resource_folder
from bss_gui.core.result import Result
from bss_gui.ui.shell.launch import application
from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.theme import apply_theme
from bss_gui.workflow.example_exam import TISSUE_INTENSITIES
from bss_gui.workflow.figure.drawing import save_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.workspace import as_workspace

IMAGES = resource_folder("docs") / "images"
WINDOW_SIZE = 1366, 740
PERFUSION_NAMES = "Static tissue", "Fast uptake", "Slow uptake"
LESION_RIM = 70, 86  # The row and column of a pixel of the perfusion phantom.


def with_true_names(result: Result, names: Sequence[str]) -> Result:
    """Give each source the name of the example's true source that it correlates with best."""
    count, truth = len(result.sources), result.data.truth
    assert truth is not None
    correlations = np.corrcoef(result.sources.reshape(count, -1), truth.reshape(len(truth), -1))
    matches = np.abs(correlations[:count, count:]).argmax(1)
    return replace(result, names=tuple(names[match] for match in matches))


class Session:
    """The main window, with the actions that the walk-throughs describe."""

    def __init__(self) -> None:
        self.window = MainWindow()
        self.document = self.window.document
        self.window.resize(*WINDOW_SIZE)
        self.window.show()

    def wait(self) -> None:
        for _ in range(3):
            while any(worker.busy for worker in self.window.findChildren(Worker)):
                QTest.qWait(20)
            QTest.qWait(150)

    def capture(self, name: str, widget: QWidget | None = None) -> None:
        self.wait()
        (widget or self.window).grab().save(str(IMAGES / f"{name}.png"))

    def open_example(self, name: str) -> None:
        self.discard_changes()
        self.window.opening.open_example(name)
        self.wait()

    def discard_changes(self) -> None:
        self.document.mark_saved(self.document.workspace, None)

    def trigger(self, action: str) -> None:
        self.window.menus.actions[action].trigger()
        self.wait()

    def open_dialog(self, action: str) -> QDialog:
        self.trigger(action)
        (dialog,) = filter(QDialog.isVisible, self.window.findChildren(QDialog))
        return dialog

    def choose(self, box: QComboBox, text: str) -> None:
        index = box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, f"The list has no entry {text!r}."
        box.setCurrentIndex(index)
        box.activated.emit(index)
        self.wait()

    def click_image(self, position: tuple[int, ...]) -> None:
        """Click a voxel in the Mixtures panel with the current tool."""
        self.document.view.move_to(position)
        self.wait()
        grid = self.window.workbench.mixture_images.image_grid
        row, column = self.document.view.plane().from_grid(position)
        point = grid.mapFromScene(grid.boxes[0].mapViewToScene(QPointF(column + 0.5, row + 0.5)))
        QTest.mouseClick(grid.viewport(), Qt.MouseButton.LeftButton, pos=point)
        self.wait()

    def name_sources(self, names: Sequence[str]) -> None:
        run = self.document.run
        self.document.replace_run(replace(run, result=with_true_names(run.result, names)))

    def close(self) -> None:
        self.discard_changes()
        self.window.close()


def first_analysis(session: Session) -> None:
    session.capture("welcome")
    session.open_example("perfusion")
    workbench, view = session.window.workbench, session.document.view
    view.set_channel(6)
    view.move_to(LESION_RIM)
    session.capture("window")
    session.name_sources(PERFUSION_NAMES)
    view.set_channel(0)
    session.choose(workbench.source_images.backdrop, "Over the anatomy")
    workbench.show_details(workbench.checks)
    session.capture("overlay")
    session.choose(workbench.source_images.backdrop, "Maps only")
    workbench.enlarge["Polytope"].click()
    session.capture("polytope")


def verdict(session: Session) -> None:
    session.open_example("perfusion")
    session.window.workbench.method.general.editors["n_sources"].setValue(2)
    session.trigger("Separate")
    session.window.workbench.show_details(session.window.workbench.checks)
    session.capture("verdict")


def perfusion(session: Session) -> None:
    session.open_example("perfusion")
    session.name_sources(PERFUSION_NAMES)
    dialog = session.open_dialog("Measure")
    session.choose(dialog.model, "Extended Tofts")
    session.choose(dialog.aif, "Parker")
    session.capture("perfusion-measure", dialog)
    dialog.accept_button.click()
    session.wait()
    session.click_image(LESION_RIM)
    session.capture("perfusion-maps")


def exam(session: Session) -> None:
    session.open_example("exam")
    workbench, view = session.window.workbench, session.document.view
    oedema = session.document.data.truth[list(TISSUE_INTENSITIES).index("Oedema")]
    depth = distance_transform_edt(oedema > 0.5)
    tumour_slice = int(oedema.sum((1, 2)).argmax())
    row, column = np.unravel_index(depth[tumour_slice].argmax(), depth.shape[1:])
    position = tumour_slice, int(row), int(column)
    view.move_to(position)
    session.capture("exam-maps")

    mixtures = workbench.mixture_images
    workbench.enlarge["Mixtures"].click()
    mixtures.show_all.setChecked(True)
    session.choose(mixtures.comparison, "Edges")
    session.capture("exam-alignment", workbench.docks["Mixtures"])
    session.choose(mixtures.comparison, "Images")
    mixtures.show_all.setChecked(False)

    view.set_channel(3)
    session.trigger("Add a tissue")
    session.click_image(position)
    session.document.tissue_editor.relabel(name="Oedema")
    session.wait()
    session.trigger("Make a region of the tissue")
    session.capture("exam-lesion")


def relaxometry(session: Session) -> None:
    session.open_example("echoes")
    session.name_sources(("Fluid", "Grey matter", "White matter"))
    dialog = session.open_dialog("Measure")
    session.capture("relaxometry-measure", dialog)
    dialog.accept_button.click()
    session.wait()
    session.click_image((64, 30))
    session.capture("relaxometry-maps")


def study(session: Session) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scans = [folder / f"sub-0{seed}.nii.gz" for seed in range(1, 5)]
        for seed, scan in enumerate(scans, 1):
            run_command(["example", "perfusion", "--seed", str(seed), "--out", str(scan)])
        dialog = session.open_dialog("Batch")
        dialog.add(scans)
        # The picture shows a plain folder name in place of the temporary path.
        dialog.form.folder.setText("results")
        session.capture("study-batch", dialog)
        dialog.form.folder.setText(str(folder / "results"))
        dialog.accept_button.click()
        session.wait()
        dialog.show_results.click()
        session.wait()
        view = session.window.studies.view
        view.resize(*WINDOW_SIZE)
        for subject, group in enumerate(("control", "control", "patient", "patient")):
            view.table.group_typed.emit(subject, group)
        view.accept_button.click()
        session.capture("study-review", view)
        view.close()


def cleaning(session: Session) -> None:
    session.open_example("eeg")
    session.window.document.toggle_removal(0)
    session.capture("cleaning")


def experiments(session: Session) -> None:
    dialog = session.open_dialog("Mix your own")
    session.capture("experiment-mix", dialog)
    dialog.accept_button.click()
    session.wait()
    session.window.workbench.mixture_images.show_all.setChecked(True)
    session.capture("experiment-result")
    session.open_example("spiral")
    session.capture("experiment-spiral")


def figure(_: Session) -> None:
    result = with_true_names(bss_gui.separate(bss_gui.example("perfusion")), PERFUSION_NAMES)
    workspace = replace(as_workspace(result), measurements=(bss_gui.quantify(result, "uptake"),))
    panels = (
        *(FigurePanel("map", f"source/{i}") for i in range(3)),
        FigurePanel("overlay", "measured/area"),
        FigurePanel("curves"),
        FigurePanel("polytope"),
    )
    layout = FigureLayout(panels, format="png", resolution=130)
    save_figure(workspace, layout, IMAGES / "figure.png")


def illustrations(_: Session) -> None:
    draw_illustrations(IMAGES)


WALK_THROUGHS: tuple[Callable[[Session], None], ...] = (
    first_analysis,
    verdict,
    perfusion,
    exam,
    relaxometry,
    study,
    cleaning,
    experiments,
    figure,
    illustrations,
)


def main(names: Sequence[str]) -> None:
    apply_theme("light")
    for walk_through in WALK_THROUGHS:
        if not names or walk_through.__name__ in names:
            session = Session()
            walk_through(session)
            session.close()
            QSettings().clear()


if __name__ == "__main__":
    app = application()
    with tempfile.TemporaryDirectory() as settings_folder:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, settings_folder)
        main(sys.argv[1:])
