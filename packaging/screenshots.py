"""Remake the manual's screenshots from the built-in example: `python packaging/screenshots.py`."""

import tempfile
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtTest import QTest

import bss_gui
from bss_gui.core.resources import resource_folder
from bss_gui.core.result import Result
from bss_gui.ui.shell.launch import application
from bss_gui.ui.shell.main_window import MainWindow
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.theme import apply_theme
from bss_gui.workflow.figure.drawing import save_figure
from bss_gui.workflow.figure.layout import FigureLayout, FigurePanel
from bss_gui.workflow.workspace import as_workspace


def wait(window: MainWindow) -> None:
    for _ in range(3):
        while any(worker.busy for worker in window.findChildren(Worker)):
            QTest.qWait(20)
        QTest.qWait(100)


def shoot(window: MainWindow, name: str) -> None:
    wait(window)
    window.grab().save(str(resource_folder("docs") / "images" / f"{name}.png"))


def named(result: Result) -> Result:
    """Name the perfusion phantom's sources according to when their curves peak."""
    static = np.ptp(result.mixing, axis=0).argmin()
    fast = min({0, 1, 2} - {static}, key=lambda i: result.mixing[:, i].argmax())
    names = {static: "Static tissue", fast: "Fast uptake"}
    return replace(result, names=tuple(names.get(i, "Slow uptake") for i in range(3)))


def draw_figure() -> None:
    result = bss_gui.separate(bss_gui.example("perfusion"), n_sources=3)
    result = named(result)
    uptake = bss_gui.quantify(result, "uptake")
    workspace = replace(as_workspace(result), measurements=(uptake,))
    maps = [FigurePanel("map", f"source/{i}") for i in range(3)]
    others = (
        FigurePanel("overlay", "measured/area"),
        FigurePanel("curves"),
        FigurePanel("polytope"),
    )
    layout = FigureLayout((*maps, *others), format="png", resolution=130)
    save_figure(workspace, layout, resource_folder("docs") / "images" / "figure.png")


def main() -> None:
    apply_theme("light")
    window = MainWindow()
    document = window.document
    window.resize(1366, 740)
    window.show()
    window.opening.open_example("perfusion")
    wait(window)
    document.view.set_channel(6)
    document.view.move_to((70, 86))
    shoot(window, "window")

    document.replace_run(replace(document.run, result=named(document.result)))
    document.view.set_channel(0)
    backdrop = window.workbench.source_images.backdrop
    backdrop.setCurrentIndex(backdrop.findData("overlay"))
    window.frame.toggle_theme()
    shoot(window, "lesion")

    window.frame.toggle_theme()
    draw_figure()
    document.mark_saved(document.workspace, None)
    window.close()


if __name__ == "__main__":
    app = application()
    with tempfile.TemporaryDirectory() as folder:
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        main()
