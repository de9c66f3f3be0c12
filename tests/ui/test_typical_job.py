"""A whole analysis, from the example to a study, by mouse and keys alone."""

import csv

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QColorDialog, QLineEdit, QMenu

import bss_gui
from bss_gui.ui.dialogs.batch.dialog import BatchDialog
from bss_gui.ui.dialogs.compare_dialog import CompareDialog
from bss_gui.ui.dialogs.export_dialog import ExportDialog
from tests.ui.driving import pixel, stroke
from tests.ui.windows import LEFT, PLAIN, calm, click_item, press, shown

ENTER = Qt.Key.Key_Return


def type_into(field, text):
    QTest.keyClick(field, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(field, text)


def click_tab(tabs, page):
    QTest.mouseClick(tabs.tabBar(), LEFT, PLAIN, tabs.tabBar().tabRect(tabs.indexOf(page)).center())


def test_from_a_lesion_to_a_study(qtbot, window, tmp_path, answer_file_dialogs):
    document, bench = window.document, window.workbench
    mixtures, sources, runs = bench.mixture_images.image_grid, bench.source_images, bench.runs

    click_item(window.welcome.examples, window.welcome.examples.item(0))
    calm(qtbot, window)

    # Outline the lesion, and separate it into two.
    QTest.keyClicks(window.menus.drawing_bar.target, "Mask")
    press(qtbot, window, "E")
    stroke(mixtures, (51, 81), (70, 100), (89, 126))
    type_into(bench.method.general.editors["n_sources"], "2")
    QTest.mouseClick(bench.method.separate, LEFT)
    calm(qtbot, window)
    result = document.result
    fast, slow = np.argsort(result.mixing.argmax(0))
    for found, true in ((fast, 1), (slow, 2)):
        pair = result.sources[found][result.mask], document.data.truth[true][result.mask]
        assert np.corrcoef(*pair)[0, 1] > 0.9
    assert not result.sources[:, ~result.mask].any()

    # Name and colour them.
    for source, name in ((fast, "Fast"), (slow, "Slow")):
        click_item(runs.tree, runs.tree.topLevelItem(1).child(source), double=True)
        type_into(editor := runs.tree.findChild(QLineEdit), name)
        QTest.keyClick(editor, ENTER)
        calm(qtbot, window)
    QTest.mouseClick(runs.colour, LEFT)
    colours = shown(window, QColorDialog)
    (code,) = [line for line in colours.findChildren(QLineEdit) if line.text().startswith("#")]
    type_into(code, "#0000ff")
    QTest.keyClick(colours, ENTER)
    calm(qtbot, window)
    assert (document.result.names[slow], document.result.colours[slow]) == ("Slow", "#0000ff")

    # Lay them over the anatomy: the lesion's core turns blue, and the body stays grey.
    QTest.keyClicks(sources.backdrop, "Over")
    calm(qtbot, window)
    picture = sources.image_grid.grab().toImage()
    core, body = (
        picture.pixelColor(pixel(sources.image_grid, *at, slow)) for at in [(70, 104), (120, 90)]
    )
    assert core.blue() > core.red() + 60
    assert body.red() == body.blue() > 0

    # Compare with three sources.
    type_into(bench.method.general.editors["n_sources"], "3")
    press(qtbot, window, "Ctrl+R")
    QTest.mouseClick(runs.compare, LEFT)
    calm(qtbot, window)
    comparison = shown(window, CompareDialog)
    assert len(comparison.view.boxes) == 5
    assert comparison.matches[0][2] > 0.8
    QTest.keyClick(comparison, Qt.Key.Key_Escape)
    click_item(runs.tree, runs.tree.topLevelItem(1))
    calm(qtbot, window)
    assert "Slow" in document.result.names

    # Read off the values of the core.
    press(qtbot, window, "Ctrl+N")
    stroke(mixtures, (64, 98), (76, 110))
    click_tab(bench.details, bench.regions)
    calm(qtbot, window)
    bench.regions.list.setFocus()
    press(qtbot, window, "Ctrl+C")
    rows = list(csv.reader(QApplication.clipboard().text().splitlines(), delimiter="\t"))
    (values,) = [dict(zip(rows[0], row, strict=True)) for row in rows if row[0] == "Region 1"]
    (mean,) = [value for title, value in values.items() if title.startswith("Slow mean")]
    core_voxels = document.workspace.regions[0].voxels
    assert np.isclose(float(mean), document.result.sources[slow][core_voxels].mean(), rtol=1e-4)

    # A figure, the maps, a report and the project.
    answer_file_dialogs(tmp_path / "figure.pdf")
    stroke(sources.image_grid, (80, 80), button=Qt.MouseButton.RightButton)
    menu = sources.image_grid.findChild(QMenu)
    QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(menu.actions()[-1]).center())
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    press(qtbot, window, "Ctrl+E")
    export = shown(window, ExportDialog)
    type_into(export.folder_edit, str(tmp_path / "maps"))
    QTest.mouseClick(export.accept_button, LEFT)
    calm(qtbot, window)
    assert "Fast" in (tmp_path / "maps" / "mixing.csv").read_text(encoding="utf-8")
    exported = bss_gui.load(tmp_path / "maps" / "sources.tif").values
    np.testing.assert_array_equal(exported, document.result.sources)
    answer_file_dialogs(tmp_path / "report.html")
    press(qtbot, window, "Ctrl+P")
    assert "Region 1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    answer_file_dialogs(tmp_path / "lesion.bssproj")
    press(qtbot, window, "Ctrl+S")
    saved = document.result
    press(qtbot, window, "Ctrl+W")
    press(qtbot, window, "Ctrl+O")
    assert len(document.workspace.runs) == 3
    assert (document.result.names, document.result.colours) == (saved.names, saved.colours)
    np.testing.assert_array_equal(document.result.sources, saved.sources)

    # The same recipe on twenty more scans.
    scans = [tmp_path / f"scan{seed}.npy" for seed in range(1, 21)]
    for seed, scan in enumerate(scans, 1):
        np.save(scan, bss_gui.example("perfusion", seed).values)
    press(qtbot, window, "Ctrl+B")
    batch = shown(window, BatchDialog)
    answer_file_dialogs(*scans)
    QTest.mouseClick(batch.add_files, LEFT)
    QTest.keyClick(batch.form.reuse_masks, Qt.Key.Key_Space)
    type_into(batch.form.folder, str(tmp_path / "study"))
    QTest.mouseClick(batch.accept_button, LEFT)
    calm(qtbot, window)
    assert len(list((tmp_path / "study").glob("*/sources.*"))) == 20
    assert "Slow" in (tmp_path / "study" / "summary.csv").read_text(encoding="utf-8")
