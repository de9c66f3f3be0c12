"""Choosing the reference of an exam, and checking its alignment."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import bss_gui
from bss_gui.core.colour_maps import rgb
from bss_gui.ui.dialogs.importing.dialog import ImportDialog
from bss_gui.ui.views.images.alignment import EDGE_COLOUR
from tests.io.discovery.test_exams import scan
from tests.ui.driving import open_example, settle


def test_the_reference_can_be_changed_while_importing(qtbot, tmp_path):
    files = [scan(tmp_path / "t1"), scan(tmp_path / "t2", (2, 2, 2))]
    data = bss_gui.load(files)
    dialog = ImportDialog(files, data)
    qtbot.addWidget(dialog)
    dialog.show()
    assert dialog.channels.reference.currentText() == "T1w"
    QTest.keyClick(dialog.channels.reference, Qt.Key.Key_Down)
    qtbot.waitUntil(dialog.accept_button.isEnabled)
    QTest.mouseClick(dialog.accept_button, Qt.MouseButton.LeftButton)
    assert dialog.data.grid == (13, 13, 13) and dialog.data.reference_channel == 1


def test_the_alignment_view_shows_edges_a_checkerboard_and_the_movement(qtbot, window):
    open_example(qtbot, window.document, "exam")
    images = window.workbench.mixture_images

    def tiles_after(action):
        action()
        settle(qtbot, window.document)
        return images.image_grid.tiles

    def next_style():
        QTest.keyClick(images.comparison, Qt.Key.Key_Down)

    (reference,) = images.image_grid.tiles
    (plain,) = tiles_after(lambda: images.channel.setValue(2))
    (edges,) = tiles_after(next_style)
    assert (edges.colours == rgb(EDGE_COLOUR)).all(-1).sum() > 200
    assert edges.labels[0][0].startswith("T2w") and edges.labels[0][0].endswith("°")
    (board,) = tiles_after(next_style)
    shares = [(board.colours == tile.colours).all(-1) for tile in (reference, plain)]
    assert (shares[0] | shares[1]).all() and all(0.45 < share.mean() < 0.8 for share in shares)
    assert len(tiles_after(lambda: images.channel.setValue(0))) == 3
    open_example(qtbot, window.document, "pictures")
    assert not images.comparison.isVisible()
