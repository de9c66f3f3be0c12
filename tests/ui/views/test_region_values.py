import time
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QThread
from PySide6.QtWidgets import QVBoxLayout, QWidget

from bss_gui.ui.views import region_values
from bss_gui.ui.views.region_values import RegionValuesView
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace
from tests.ui.views.curve_scenes import (
    CURVES,
    caught_up,
    cells,
    export,
    open_run,
    pasted,
    shown,
    tick,
    two_tissues,
)


def rows(start, stop, name="Lesion"):
    voxels = np.zeros((16, 16), bool)
    voxels[start:stop] = True
    return Region(name, "#ff0000", voxels)


@pytest.fixture
def view(qtbot, document):
    return shown(qtbot, RegionValuesView(document))


def test_sizes_and_curves_come_before_a_run_and_values_after(qtbot, document, view):
    assert "Draw a region" in view.message.text()
    document.open(Workspace(two_tissues(), regions=(rows(0, 2),), mask=rows(8, 16).voxels))
    caught_up(qtbot, view)
    assert cells(view.table) == [["Lesion", "32", "128"], ["Mask", "128", "512"]]
    np.testing.assert_allclose(view.figure.curves[1].values, 200 * CURVES[:, 1])
    open_run(qtbot, document)
    document.draw(regions=(rows(7, 9), rows(0, 0, "Empty")))
    caught_up(qtbot, view)
    assert cells(view.table)[0][3:] == ["200 ± 203 · 65%", "100 ± 102 · 35%"]
    assert cells(view.table)[1] == ["Empty", "0", "0", "–", "–"]


def test_both_tables_copy_and_curves_may_be_relative(qtbot, document, view):
    open_run(qtbot, document)
    document.draw(regions=(rows(0, 2, "=Lesion"),))
    caught_up(qtbot, view)
    export(view, "Copy region values")
    values = dict(zip(*pasted(), strict=True))
    assert (values["Region"], float(values["Source 1 mean"])) == ("'=Lesion", pytest.approx(400))
    tick(qtbot, view, view.relative)
    export(view, "Copy region curves")
    assert float(pasted()[5][2]) == pytest.approx(300)
    assert view.figure.curves[0].values[4] == pytest.approx(300)


def test_only_what_changed_is_measured_again(qtbot, document, view, monkeypatch):
    measure, measured = region_values.measure_region, []

    def counted(voxels, *rest):
        measured.append(voxels.sum())
        return measure(voxels, *rest)

    monkeypatch.setattr(region_values, "measure_region", counted)
    first = rows(0, 1)
    document.open(Workspace(two_tissues(), regions=(first, rows(0, 2))))
    caught_up(qtbot, view)
    document.draw(regions=(replace(first, name="Rim"), rows(0, 3)))
    caught_up(qtbot, view)
    assert measured == [16, 32, 48]
    assert [row[:2] for row in cells(view.table)] == [["Rim", "16"], ["Lesion", "48"]]


def test_closing_the_window_stops_the_measuring_and_showing_it_resumes(
    qtbot, document, monkeypatch
):
    def endless(voxels, data, result, progress):
        while True:
            progress(0, "")
            time.sleep(0.001)

    window, view = QWidget(), RegionValuesView(document)
    QVBoxLayout(window).addWidget(view)
    qtbot.addWidget(window)
    with monkeypatch.context() as patch:
        patch.setattr(region_values, "measure_region", endless)
        document.open(Workspace(two_tissues(), regions=(rows(0, 2),)))
        window.show()
        qtbot.waitUntil(lambda: view.background.worker.busy)
        assert not view.export.isEnabled()
        window.close()
        assert not any(thread.isRunning() for thread in window.findChildren(QThread))
    window.show()
    caught_up(qtbot, view)
    assert cells(view.table) == [["Lesion", "32", "128"]]
