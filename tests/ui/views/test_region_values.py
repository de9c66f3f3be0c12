import time
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt, QThread
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QVBoxLayout, QWidget

from bss_gui.core.progress import report_progress
from bss_gui.ui.dialogs.regions.voxel_size import VoxelSizeDialog
from bss_gui.ui.views import region_values
from bss_gui.ui.views.region_values import RegionValuesView
from bss_gui.workflow.regions import table
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace
from tests.ui.views.curve_scenes import (
    CURVES,
    caught_up,
    cells,
    export,
    is_computing,
    open_run,
    pasted,
    shown,
    two_tissues,
)


def rows(start, stop, name="Lesion"):
    voxels = np.zeros((16, 16), bool)
    voxels[start:stop] = True
    return Region(name, "#ff0000", voxels)


@pytest.fixture
def view(qtbot, document):
    return shown(qtbot, RegionValuesView(document))


def choose(qtbot, view, text):
    view.map.setCurrentText(text)
    caught_up(qtbot, view)


def test_sizes_and_curves_come_before_a_run_and_values_after(qtbot, document, view):
    assert "Draw a region" in view.message.text()
    document.open(Workspace(two_tissues(), regions=(rows(0, 2),), mask=rows(8, 16).voxels))
    caught_up(qtbot, view)
    assert cells(view.table) == [["Lesion", "32", "128"], ["Mask", "128", "512"]]
    np.testing.assert_allclose(view.figure.curves[0].values, 400 * CURVES[:, 0])
    open_run(qtbot, document)
    document.apply_edit(regions=(rows(5, 9), rows(0, 0, "Empty")))
    caught_up(qtbot, view)
    assert cells(view.table)[0][:6] == ["Lesion", "64", "256", "300", "175", "400"]
    assert cells(view.table)[1] == ["Empty", "0", "0", *"–––––"]
    (heights,) = view.histogram.heights
    assert heights[heights > 0].tolist() == [25, 75]


def test_the_tables_copy_and_curves_may_be_relative(qtbot, document, view):
    open_run(qtbot, document)
    document.apply_edit(regions=(rows(0, 2, "=Lesion"),))
    caught_up(qtbot, view)
    export(view, "Copy region values")
    values = dict(zip(*pasted(), strict=True))
    assert (values["Region"], float(values["Source 1 mean"])) == ("'=Lesion", pytest.approx(400))
    export(view, "Copy region values, one to a row")
    assert pasted()[2] == ["'=Lesion", "Area (mm²)", "128.0"]
    choose(qtbot, view, "Mean curves, relative to baseline")
    export(view, "Copy region curves")
    assert float(pasted()[5][2]) == pytest.approx(300)
    assert view.figure.curves[0].values[4] == pytest.approx(300)


def test_the_voxel_size_can_be_typed_and_undone(qtbot, document, view):
    document.open(Workspace(replace(two_tissues(), spacing=None), regions=(rows(0, 2),)))
    caught_up(qtbot, view)
    QTest.mouseClick(view.voxel_size, Qt.MouseButton.LeftButton)
    dialog = view.findChild(VoxelSizeDialog)
    QTest.keyClicks(dialog.fields[0], "3")
    QTest.keyClick(dialog.fields[0], Qt.Key.Key_Return)
    caught_up(qtbot, view)
    assert (document.workspace.voxel_size, cells(view.table)) == ((1, 3), [["Lesion", "32", "96"]])
    document.undo()
    caught_up(qtbot, view)
    assert cells(view.table) == [["Lesion", "32"]]


def test_only_what_changed_is_measured_again(qtbot, document, view, monkeypatch):
    measure, measured = table._measure_row, []

    def counted(row, *rest):
        measured.append(row.array.sum())
        return measure(row, *rest)

    monkeypatch.setattr(table, "_measure_row", counted)
    first = rows(0, 1)
    document.open(Workspace(two_tissues(), regions=(first, rows(0, 2))))
    caught_up(qtbot, view)
    document.apply_edit(regions=(replace(first, name="Rim"), rows(0, 3)))
    caught_up(qtbot, view)
    assert measured == [16, 32, 48]
    assert [row[:2] for row in cells(view.table)] == [["Rim", "16"], ["Lesion", "48"]]


def test_closing_the_window_stops_the_measuring_and_showing_it_resumes(
    qtbot, document, monkeypatch
):
    def endless(*_):
        while True:
            report_progress(0, "")
            time.sleep(0.001)

    window, view = QWidget(), RegionValuesView(document)
    QVBoxLayout(window).addWidget(view)
    qtbot.addWidget(window)
    with monkeypatch.context() as patch:
        patch.setattr(region_values, "measure_regions", endless)
        document.open(Workspace(two_tissues(), regions=(rows(0, 2),)))
        window.show()
        qtbot.waitUntil(lambda: is_computing(view))
        assert not view.export.isEnabled()
        window.close()
        assert not any(thread.isRunning() for thread in window.findChildren(QThread))
    window.show()
    caught_up(qtbot, view)
    assert cells(view.table) == [["Lesion", "32", "128"]]
