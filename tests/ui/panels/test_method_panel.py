import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton

from bss_gui.core.dataset import Dataset
from bss_gui.ui.panels.method import MethodPanel
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace
from tests.methods.preparation.series import uptake
from tests.ui.driving import LEFT, settle


@pytest.fixture
def panel(qtbot, document):
    qtbot.addWidget(panel := MethodPanel(document))
    panel.show()
    panel.sections[0].heading.click()
    return panel


def offered(panel):
    return {name for name, editor in panel.preparation.editors.items() if editor.isVisible()}


def choose(menu, *labels):
    menu.aboutToShow.emit()
    for label in labels:
        (action,) = (action for action in menu.actions() if label in action.text())
        menu = action.menu()
    action.trigger()


def test_the_form_offers_only_what_applies_or_is_set(document, panel, rng):
    filters, signal = {"high_pass", "low_pass", "notch"}, Dataset(rng.random((3, 99)))
    document.open(Workspace(uptake(count=3, side=32)))
    assert "correct_motion" in offered(panel)
    assert not filters & offered(panel)
    document.open(Workspace(signal, "mcca"))
    assert offered(panel) == filters
    assert not panel.sections[1].isVisible()
    document.open(Workspace(signal, "mcca", {"denoise": True}))
    assert offered(panel) == {*filters, "denoise"}
    document.open(Workspace(signal, "camns"))
    assert {"dark_level", "correct_motion"} & offered(panel) == {"dark_level"}


def test_a_step_is_automatic_on_or_off(document, panel):
    document.open(Workspace(uptake(count=3, side=32)))
    combo, seen = panel.preparation.editors["correct_motion"], []
    for _ in range(3):
        seen.append((combo.currentText(), document.workspace.complete_settings["correct_motion"]))
        QTest.keyClick(combo, Qt.Key.Key_Down)
    assert seen == [("Automatic", None), ("On", True), ("Off", False)]


def test_signatures_are_held_from_a_file_a_region_and_a_run(
    qtbot, document, panel, tmp_path, answer_file_dialogs
):
    data, menu = uptake(count=4, side=48), panel.signatures.menu
    spot = Region("Spot", "#ff0000", data.values[-1] > 3)
    document.open(Workspace(data, settings={"n_sources": 2}, regions=(spot,)))
    QTest.mouseClick(panel.sections[1].heading, LEFT)
    assert not offered(panel)
    (path := tmp_path / "known.csv").write_text("Static\n1\n1.01\n1\n0.99\n")
    answer_file_dialogs(path)
    choose(menu, "From a file")
    settle(qtbot, document)
    QTest.mouseClick(panel.separate, LEFT)
    settle(qtbot, document)
    (held,) = document.result.fit.known_sources
    np.testing.assert_allclose(document.result.mixing[:, held] * 1.01, [1, 1.01, 1, 0.99])
    choose(menu, "From a region", "Spot")
    choose(menu, "From a run", "1.", document.result.names[1 - held])
    assert panel.sections[1].heading.text() == "Known signatures (3 set)"
    QTest.mouseClick(panel.signatures.listed.findChildren(QToolButton)[0], LEFT)
    names = [each.name for each in document.workspace.signatures]
    assert names == ["Spot", document.result.names[1 - held]]


def test_a_file_for_other_channels_is_refused_at_once(
    qtbot, document, panel, tmp_path, answer_file_dialogs
):
    document.open(Workspace(uptake(count=4, side=32)))
    (path := tmp_path / "known.csv").write_text("Static\n1\n2\n3\n")
    answer_file_dialogs(path)
    with qtbot.waitSignal(document.worker.failed) as failure:
        choose(panel.signatures.menu, "From a file")
    settle(qtbot, document)
    assert "has 3 values" in str(failure.args[-1])
    assert not document.workspace.signatures
