from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

import bss_gui
from bss_gui.core.check import Check
from bss_gui.core.fit import Candidate, Repeatability
from bss_gui.ui.panels.checks import ChecksPanel
from bss_gui.ui.panels.run_summary import RunSummary
from bss_gui.workflow.workspace import Workspace
from tests.methods.preparation.series import every_third, shifted, uptake
from tests.ui.driving import LEFT, settle


@pytest.fixture
def panel(qtbot, document):
    qtbot.addWidget(panel := ChecksPanel(document))
    panel.resize(500, 600)
    panel.show()
    return panel


@pytest.fixture(scope="module")
def result():
    return bss_gui.separate(uptake(count=4, side=48), n_sources=2)


def show(qtbot, document, result):
    document.open(Workspace(result.data))
    document.add_run(result)
    settle(qtbot, document)


def visible_text(panel):
    return " ".join(label.text() for label in panel.findChildren(QLabel) if label.isVisible())


def test_warnings_lead_and_what_passed_is_folded_away(qtbot, document, panel, result):
    checks = Check("A", "good", "Fine."), Check("B", "note", "Odd."), Check("C", "warning", "<Bad>")
    fit = replace(result.fit, repeatability=None)
    show(qtbot, document, replace(result, checks=checks, fit=fit))
    text = visible_text(panel)
    assert text.index("&lt;Bad&gt;") < text.index("Odd.")
    assert "Fine." not in text
    assert panel.passed.heading.text() == "1 check passed"
    QTest.mouseClick(panel.passed.heading, LEFT)
    assert "Fine." in visible_text(panel)


def test_the_line_above_the_maps_follows_the_verdict_and_fits_its_width(qtbot, document, result):
    qtbot.addWidget(line := RunSummary(document))
    line.resize(900, 20)
    line.show()
    for checks, words in [
        ((), "✔ Reliable"),
        ((Check("Regions", "warning", "Not made."),), "▲ Sources reliable, 1 other warning"),
        ((Check("Noise", "warning", "", sources=(1,)),), "Partly reliable: Source 2 is unreliable"),
    ]:
        show(qtbot, document, replace(result, checks=checks))
        document.update(settings=dict(result.settings))
        qtbot.waitUntil(lambda words=words: words in line.text())
    line.resize(150, 20)
    qtbot.waitUntil(lambda: "…" in line.text())
    assert "Source 2 is unreliable" in line.toolTip()


def test_a_remedy_is_applied_to_the_run_on_show_and_run(qtbot, document, panel):
    qtbot.addWidget(verdict := RunSummary(document))
    verdict.resize(900, 20)
    verdict.show()
    moved = shifted(still := uptake(count=5), every_third(still, (3, -2)))
    document.open(Workspace(moved, settings={"correct_motion": False, "n_sources": 2}))
    document.commands.separate()
    settle(qtbot, document)
    assert "Unreliable" in verdict.text()
    document.set_setting("n_sources", 4)
    (button,) = (each for each in panel.remedies if "Correct motion" in each.text())
    QTest.mouseClick(button, LEFT)
    settle(qtbot, document)
    assert document.result.corrections.motion
    assert "2 sources" in verdict.text()
    assert "motion corrected" in verdict.text()
    assert not any("Correct motion" in each.text() for each in panel.remedies)


@pytest.mark.parametrize("remedy", [{"n_sources": 2}, {"fixed": True}, {}])
def test_no_button_offers_what_would_change_nothing(qtbot, document, panel, result, remedy):
    show(qtbot, document, replace(result, checks=(Check("A", "note", "Odd.", remedy=remedy),)))
    assert not panel.remedies


def test_each_source_says_whether_it_repeats_and_is_pure(qtbot, document, panel, result):
    refits = Repeatability(None, None, Check("A", "good", "Fine."), np.array([0.99, 0.5]))
    fit = replace(result.fit, purities=np.array([0.4, 0.9]), repeatability=refits)
    show(qtbot, document, replace(result, fit=fit))
    renamed = replace(document.result, names=("<i>", "Fat"))
    document.replace_run(replace(document.run, result=renamed))
    settle(qtbot, document)
    QTest.mouseClick(panel.sources.heading, LEFT)
    _, first, second = visible_text(panel.sources).split("■")
    assert "&lt;i&gt;" in first
    assert first.index("Yes</span> (0.99)") < first.index("No</span> (40%)")
    assert second.index("No</span> (0.50)") < second.index("Yes</span> (90%)")


def test_clicking_a_candidate_shows_its_maps(qtbot, document, panel, result):
    model = result.fit.model
    candidates = (
        Candidate("One", model.with_sources([0]), 0.2, key="one"),
        Candidate("Two", model, 0.01, key="two"),
    )
    fit = replace(result.fit, candidates=candidates, chosen=1, candidate_key="two")
    show(qtbot, document, replace(result, fit=fit))
    QTest.mouseClick(panel.alternatives.heading, LEFT)
    tree = panel.candidates
    assert tree.currentItem().text(0) == "Two ★"
    QTest.mouseClick(tree.viewport(), LEFT, pos=tree.visualItemRect(tree.topLevelItem(0)).center())
    settle(qtbot, document)
    assert len(document.result.sources) == 1
    assert tree.currentItem().text(0) == "One"
