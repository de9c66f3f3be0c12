from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bss_gui.core.dataset import Dataset
from bss_gui.methods.scoring import correlations
from bss_gui.ui.views.mcca.view import MccaView
from bss_gui.ui.widgets.theme import switch_theme
from bss_gui.workflow.workspace import Workspace
from tests.methods.mcca.mixes import linear, resonators, saturated, textures
from tests.ui.driving import LEFT, PLAIN, settle
from tests.ui.windows import click_item


@pytest.fixture
def view(qtbot, document):
    view = MccaView(document)
    qtbot.addWidget(view)
    view.resize(480, 280)
    view.show()
    return view


@pytest.fixture
def separate(qtbot, document, view):
    def run(mixtures, method="kernel-mcca", **fields):
        document.open(Workspace(Dataset(mixtures), method, **fields))
        document.commands.separate()
        settle(qtbot, document)
        view.grab()
        return document.result

    return run


def show_tab(qtbot, view, page):
    bar = view.tabs.tabBar()
    QTest.mouseClick(bar, LEFT, PLAIN, bar.tabRect(view.tabs.indexOf(page)).center())
    settle(qtbot, view.document)
    view.grab()


def test_without_a_run_it_says_what_to_do(qtbot, document, view, separate, rng):
    separate(saturated(resonators(rng)), "mcca")
    assert not view.message.isVisible()
    document.open(None)
    settle(qtbot, document)
    assert view.message.isVisible()
    assert "Press Separate" in view.message.text()


def test_the_scatter_shades_the_mixtures_by_each_source(view, separate, rng):
    mixtures = saturated(resonators(rng))
    result = separate(mixtures)
    assert view.scatter.figure.count == 2
    assert view.minimumSizeHint().width() <= 480
    for i, tile in enumerate(view.scatter.figure.tiles[:2]):
        means = [result.fit.model.apply(np.array(band.getData()))[i].mean() for band in tile.bands]
        assert (np.diff(means) > 0).all()


def test_a_click_switches_candidate_and_another_returns(qtbot, document, view, separate, rng):
    fitted = separate(saturated(resonators(rng)))
    chosen = fitted.fit.chosen
    assert "★" in view.candidates.currentItem().text(0)

    click_item(view.candidates, view.candidates.topLevelItem(0))
    settle(qtbot, document)
    result = document.result
    assert result.adjusted
    expected = fitted.fit.candidates[0].model.apply(result.data.values)
    assert correlations(expected, result.sources).max(1) == pytest.approx(1)
    assert view.candidates.currentItem().text(0) == "Linear MCCA"
    assert "Model" not in {check.topic for check in result.checks}

    click_item(view.candidates, view.candidates.topLevelItem(chosen))
    settle(qtbot, document)
    assert document.result is fitted
    assert len(document.workspace.runs) == 2


def test_a_cancelled_switch_leaves_the_run_marked(qtbot, document, view, separate, rng):
    fitted = separate(saturated(resonators(rng)))
    QTest.keyClick(view.candidates, Qt.Key.Key_Home)
    QTest.keyClick(view.candidates, Qt.Key.Key_Return)
    assert document.worker.busy
    document.worker.cancel()
    settle(qtbot, document)
    assert document.result is fitted
    assert "★" in view.candidates.currentItem().text(0)


@pytest.mark.parametrize("image", [False, True])
def test_components_are_picked_by_hand(qtbot, document, view, separate, rng, image):
    mixtures = saturated(textures(rng, (3, 40, 50)) if image else resonators(rng))
    components = separate(mixtures, settings={"variant": "paper"}).fit.components
    show_tab(qtbot, view, view.picker)
    items = view.picker.list
    assert items.count() == components.model.n_sources
    assert not items.item(0).icon().isNull()
    for i in components.selected:
        click_item(items, items.item(i))
    assert not view.picker.use_button.isEnabled()

    for i in (0, 3, 4):
        click_item(items, items.item(i))
    QTest.mouseClick(view.picker.use_button, LEFT)
    settle(qtbot, document)
    expected = components.model.apply(mixtures.reshape(2, -1))[[0, 3, 4]]
    # The window reorders the new sources to follow the earlier ones that they resemble.
    assert len(document.result.sources) == 3
    assert correlations(expected, document.result.sources).max(1) == pytest.approx(1)
    assert document.result.fit.summary == "Components 1, 4, 5"
    assert view.picker.hint.text().startswith("3 of")


def test_the_feature_spectrum_shows_what_is_used_in_both_themes(qtbot, view, separate, rng):
    fit = separate(saturated(resonators(rng)), settings={"variant": "paper"}).fit
    show_tab(qtbot, view, view.features)
    used, unused = (len(dots.xData) for dots in (view.features.used, view.features.unused))
    assert (used, used + unused) == (fit.components.model.n_sources - 2, 40)
    switch_theme(view, "dark")
    settle(qtbot, view.document)
    assert view.features.grab().toImage().pixelColor(2, 2).lightness() < 60


def test_linear_mcca_pages_through_its_shown_sources(qtbot, document, view, separate, rng):
    mixtures = rng.standard_normal((9, 2000)).cumsum(1)
    mixtures[3, ::40] = np.nan
    separate(mixtures, "mcca", settings={"n_sources": 9}, fit_range=(100, 1900))
    assert not view.candidates.isVisible()
    show_tab(qtbot, view, view.scatter)
    QTest.keyClick(view.scatter.pages, Qt.Key.Key_Down)
    settle(qtbot, document)
    figure = view.scatter.figure
    assert (figure.count, figure.tiles[0].title.toPlainText()) == (3, "Source 7")
    document.replace_run(replace(document.run, hidden=tuple(range(1, 9))))
    settle(qtbot, document)
    assert (figure.count, view.scatter.pages.isVisible()) == (1, False)


def test_one_channel_has_no_scatter(qtbot, view, separate, rng):
    separate(resonators(rng, 1))
    show_tab(qtbot, view, view.scatter)
    assert "two channels" in view.scatter.axes.text()


@pytest.mark.parametrize("method", ["mcca", "ica"])
def test_a_linear_run_opens_on_the_weights_of_a_source(qtbot, view, separate, rng, method):
    result = separate(linear(resonators(rng, 3) ** 3, 5), method)
    assert view.tabs.currentWidget() is view.weights
    QTest.keyClick(view.weights.source, Qt.Key.Key_Down)
    settle(qtbot, view.document)
    assert view.weights.bars.opts["height"] == pytest.approx(result.mixing[:, 1])
