"""Views and region tools all read the corrected data of `workspace.inputs`."""

from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.ui.dialogs.regions.region_dialog import RegionDialog
from bss_gui.workflow.workspace import Workspace
from tests.ui.driving import click, pixel
from tests.ui.windows import LEFT, OBLIQUE, calm, open_scan, press, shown

FIRST_LEFT_OUT = Preparation(leave_out=(1,))


def prepared(loaded, corrected):
    return Prepared(data=loaded, corrected=corrected, normalised=corrected, settings=FIRST_LEFT_OUT)


@pytest.fixture
def square(qtbot, window):
    """Where a bright square lies after correction. As loaded, it is 16 columns to the left."""
    values = np.random.default_rng(0).uniform(30, 32, (3, 40, 40))
    values[:, 10:20, 4:14] += 100
    loaded, corrected = Dataset(values), Dataset(np.roll(values[1:], 16, axis=2))
    window.document.open(Workspace(loaded))
    window.document.view.set_channel(1)
    calm(qtbot, window)
    window.document.update(prepared=prepared(loaded, corrected))
    calm(qtbot, window)
    return corrected.values[0] > 80


def bright_pixels(window):
    return window.workbench.mixture_images.image_grid.tiles[0].colours[..., 0] > 128


def test_images_and_readout_are_corrected_without_a_run(qtbot, window, square):
    images = window.workbench.mixture_images
    np.testing.assert_array_equal(bright_pixels(window), square)
    click(images.image_grid, pixel(images.image_grid, 15, 25))
    calm(qtbot, window)
    assert float(window.status.readout.text().rpartition(": ")[2]) > 100
    QTest.keyClick(images.stage, Qt.Key.Key_Up)
    calm(qtbot, window)
    np.testing.assert_array_equal(bright_pixels(window), np.roll(square, -16, axis=1))
    assert float(window.status.readout.text().rpartition("as loaded: ")[2]) < 33


def test_leaving_a_channel_out_is_not_a_correction(qtbot, window, square):
    loaded = window.document.data
    window.document.update(prepared=prepared(loaded, loaded.with_channels([1, 2])))
    calm(qtbot, window)
    assert not window.workbench.mixture_images.stage.isVisible()


@pytest.mark.parametrize("method", ["threshold", "click"])
def test_a_region_tool_selects_what_is_displayed(qtbot, window, square, method):
    images = window.workbench.mixture_images
    QTest.keyClick(images.stage, Qt.Key.Key_Up)
    press(qtbot, window, "Ctrl+T")
    assert not images.stage.isEnabled()
    dialog = shown(window, RegionDialog)
    dialog.form.method.select(method)
    calm(qtbot, window)
    click(images.image_grid, pixel(images.image_grid, 15, 25))
    calm(qtbot, window)
    np.testing.assert_array_equal(bright_pixels(window), square)
    QTest.mouseClick(dialog.accept_button, LEFT)
    qtbot.waitUntil(lambda: bool(window.document.workspace.regions))
    np.testing.assert_array_equal(window.document.workspace.regions[0].voxels, square)
    assert images.stage.isEnabled()


def test_traces_are_corrected_without_a_run(qtbot, window):
    loaded = Dataset(np.random.default_rng(0).normal(900, 1, (3, 500)), sample_rate=100)
    corrected = replace(loaded.with_channels([1, 2]), stored=loaded.stored[1:] - 900)
    window.document.open(Workspace(loaded, "mcca", prepared=prepared(loaded, corrected)))
    calm(qtbot, window)
    levels = [lane.y.mean() for lane in window.workbench.mixture_traces.figure.lanes]
    assert levels == pytest.approx([900, 0, 0], abs=1)


@pytest.mark.parametrize("zoom", [1, 2])
def test_the_window_says_when_a_mask_was_resampled(
    qtbot, window, tmp_path, answer_file_dialogs, zoom
):
    open_scan(qtbot, window, tmp_path)
    affine = OBLIQUE @ np.diag([zoom, zoom, 1, 1])
    mask = nib.Nifti1Image(np.ones((24 // zoom, 20 // zoom, 4), "u1"), affine)
    nib.save(mask, tmp_path / "mask.nii")
    answer_file_dialogs(tmp_path / "mask.nii")
    window.menus.actions["Load mask"].trigger()
    calm(qtbot, window)
    assert window.document.workspace.mask.any()
    assert ("resampled" in window.status.currentMessage()) == (zoom > 1)
