"""Every dialog fits a small laptop's screen, and the Tab key reaches each of its controls."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QDialog,
    QHeaderView,
    QLineEdit,
    QSlider,
    QTabBar,
    QWidget,
)

import bss_gui
from bss_gui.ui.dialogs.base import FRAME
from bss_gui.ui.state.region_editor import EditTarget
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.workspace import Workspace
from tests.ui.windows import calm, shown
from tests.workflow.batch.subjects import write_subject
from tests.workflow.batch.test_review import small_study

CONTROLS = (
    QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit, QSlider, QTabBar,
)  # fmt: skip
DIALOGS = (
    "Import options", "Export", "Figure", "Measure", "Remove sources", "Compare runs", "Batch",
    "Mix your own", "Region from a map", "Refine or combine regions", "Voxel size", "Manual",
)  # fmt: skip

USABLE_HEIGHT = 680  # A laptop of 1920 × 1080 pixels at 150% scaling, less its task bar.


def unreachable_controls(window):
    """The visible controls that Tab skips. The parts of a control are reached through it."""

    def is_part(widget):
        parent = widget.parentWidget()
        return parent is not window and (isinstance(parent, CONTROLS) or is_part(parent))

    def is_reachable(widget):
        # The arrow keys move within a group of radio buttons.
        is_radio = isinstance(widget, QAbstractButton) and widget.autoExclusive()
        return is_radio or (widget.focusProxy() or widget).focusPolicy() & Qt.FocusPolicy.TabFocus

    return [
        (type(widget).__name__, widget.accessibleName() or widget.toolTip())
        for widget in window.findChildren(QWidget)
        if isinstance(widget, CONTROLS) and not isinstance(widget, QHeaderView)
        if widget.isVisible() and widget.isEnabled() and not is_part(widget)
        if not is_reachable(widget)
    ]


def check(window):
    smallest = window.minimumSizeHint().expandedTo(window.minimumSize()) + FRAME
    assert smallest.width() <= 1280
    assert smallest.height() <= USABLE_HEIGHT
    screen_height = window.screen().availableSize().height()
    assert window.height() + FRAME.height() <= max(USABLE_HEIGHT, screen_height)
    assert unreachable_controls(window) == []


@pytest.fixture
def busy_window(qtbot, window, tmp_path):
    """A window with two runs and a region, so that every command is enabled."""
    write_subject(tmp_path / "scan.nii", 0)
    data = bss_gui.load(tmp_path / "scan.nii")
    region = Region("Lesion", "#ff4d6d", np.ones(data.grid, bool))
    window.document.open(Workspace(data, regions=(region,)))
    window.document.region_editor.select(EditTarget("region", region.name))
    for count in (2, 3):
        window.document.add_run(bss_gui.separate(data, n_sources=count, correct_motion=False))
    calm(qtbot, window)
    return window


@pytest.mark.parametrize("command", DIALOGS)
def test_a_dialog(qtbot, busy_window, command):
    busy_window.menus.actions[command].trigger()
    calm(qtbot, busy_window)
    check(shown(busy_window, QDialog))


def test_the_longest_form_of_the_measure_dialog(qtbot, window):
    window.document.open(Workspace(bss_gui.example("perfusion")))
    window.menus.actions["Measure"].trigger()
    dialog = shown(window, QDialog)
    sequence = dialog.constants.editors["sequence"]
    for model, choice in np.ndindex(dialog.model.count(), sequence.count()):
        dialog.model.setCurrentIndex(model)
        sequence.setCurrentIndex(choice)
        calm(qtbot, window)
        check(dialog)


def test_the_main_window(busy_window):
    # The toolbars repeat commands that have a menu entry or a key of their own.
    assert unreachable_controls(busy_window.workbench) == []


@pytest.mark.parametrize("panel", ["Mixtures", "Sources", "Polytope"])
def test_the_main_window_fits_with_any_panel_enlarged(qtbot, busy_window, panel):
    busy_window.resize(1280, 620)
    busy_window.workbench.enlarge[panel].click()
    calm(qtbot, busy_window)
    assert busy_window.size().toTuple() == (1280, 620)
    docks = busy_window.workbench.docks
    assert max(docks, key=lambda name: docks[name].width()) == panel


def test_the_study_window(qtbot, window, tmp_path):
    window.studies.open(small_study(tmp_path))
    calm(qtbot, window)
    check(window.studies.view)
    window.studies.view.close()
