"""Nothing can be edited while a job that will replace the workspace is pending."""

from threading import Event

import pytest

from bss_gui.core.errors import BssError
from tests.ui.driving import stroke
from tests.ui.windows import calm, open_scan, press


def try_to_draw(window):
    window.menus.actions["New region"].trigger()
    stroke(window.workbench.mixture_images.image_grid, (4, 4), (12, 12))
    workspace = window.document.workspace
    return bool(workspace.regions) or workspace.mask is not None


@pytest.mark.parametrize("ending", ["success", "failure", "cancel"])
def test_drawing_is_disabled_until_the_job_ends(qtbot, window, tmp_path, ending):
    open_scan(qtbot, window, tmp_path)
    press(qtbot, window, "R")
    release, worker = Event(), window.document.worker

    def job():
        release.wait(10)
        if ending == "failure":
            raise BssError("The file cannot be read.")

    worker.start("Opening", job, on_failure=lambda error: None, replaces_workspace=True)
    assert not try_to_draw(window)
    assert not window.menus.drawing_bar.isEnabled()
    if ending == "cancel":
        assert window.menus.actions["Cancel"].isEnabled()
        window.menus.actions["Cancel"].trigger()
    release.set()
    calm(qtbot, window)
    assert try_to_draw(window)


def test_drawing_stays_possible_during_other_jobs(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path)
    release = Event()
    window.document.worker.start("Separating", lambda: release.wait(10))
    assert try_to_draw(window)
    release.set()
    calm(qtbot, window)


def test_opening_a_file_or_an_example_disables_drawing(qtbot, window, tmp_path):
    path = open_scan(qtbot, window, tmp_path)
    for start in (
        lambda: window.opening.open([path]),
        lambda: window.opening.open_example("pictures"),
    ):
        start()
        assert not window.workbench.isEnabled()
        assert not window.menus.actions["New region"].isEnabled()
        calm(qtbot, window)
        assert window.workbench.isEnabled()
