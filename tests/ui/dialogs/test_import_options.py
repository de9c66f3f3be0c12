"""Changing how open data is read, and seeing what the reader had to say."""

import numpy as np
import pytest
import soundfile
from PySide6.QtTest import QTest

from bss_gui.ui.dialogs.importing.dialog import ImportDialog
from bss_gui.ui.views.signals.mixtures import MixtureTraces
from tests.ui.dialogs.test_import_dialog import click_row, type_in
from tests.ui.driving import LEFT, at, click
from tests.ui.windows import answer, calm, open_scan, press, shown
from tests.workflow.test_sample_positions import AXES, write_spectra


def accept(qtbot, window, dialog):
    qtbot.waitUntil(dialog.accept_button.isEnabled)
    QTest.mouseClick(dialog.accept_button, LEFT)
    calm(qtbot, window)


def test_new_times_keep_the_work_and_a_new_order_asks_first(qtbot, window, tmp_path):
    open_scan(qtbot, window, tmp_path)
    document = window.document
    document.apply_edit(mask=(mask := np.ones(document.data.grid, bool)))
    document.set_setting("leave_out", (2,))
    press(qtbot, window, "Ctrl+R")
    sources = document.result.sources
    press(qtbot, window, "Ctrl+I")
    type_in(dialog := shown(window, ImportDialog), "channel_times", "7:7:35")
    accept(qtbot, window, dialog)
    assert document.workspace.mask is mask and document.result.sources is sources
    assert document.result.prepared.axis.values == (7, 21, 28, 35)
    assert document.history.can_undo and document.unsaved
    press(qtbot, window, "Ctrl+I")
    QTest.mouseClick((dialog := shown(window, ImportDialog)).channels.reverse_button, LEFT)
    accept(qtbot, window, dialog)
    assert document.result is not None
    answer(qtbot, window, "Discard")
    assert document.result is None and document.data.channel_names[0] == "Channel 5"


def test_variables_that_were_not_asked_about_are_offered(qtbot, window, tmp_path, rng):
    other = rng.random((3, 30, 30))
    np.savez(tmp_path / "a.npz", dce=rng.random((6, 30, 30)), t=np.arange(6.0), other=other)
    window.opening.open([tmp_path / "a.npz"])
    calm(qtbot, window)
    assert window.document.data.n_channels == 6
    press(qtbot, window, "Ctrl+I")
    click_row((dialog := shown(window, ImportDialog)).boxes["variable"].list, 1)
    accept(qtbot, window, dialog)
    np.testing.assert_array_equal(window.document.data.values, other)


def test_a_recording_that_is_cut_short_says_so(qtbot, window, tmp_path, rng):
    soundfile.write(path := tmp_path / "a.wav", rng.uniform(-1, 1, (4000, 2)), 8000)
    path.write_bytes(path.read_bytes()[:9000])
    window.opening.open([path])
    calm(qtbot, window)
    notes = window.workbench.data.notes
    assert notes.isVisible() and "truncated" in notes.text()


@pytest.mark.parametrize(("label", "unit"), [("Wavenumber (cm-1)", "cm-1"), ("Time (s)", "s")])
def test_traces_lie_at_their_true_positions(qtbot, window, tmp_path, label, unit):
    window.opening.open([write_spectra(tmp_path / "a.csv", label)])
    calm(qtbot, window)
    figure, positions = window.findChild(MixtureTraces).figure, AXES[label]
    x = 399 * (positions[330] - positions[0]) / (positions[-1] - positions[0])
    assert figure.ticks.value_at(x) == pytest.approx(positions[330])
    click(figure, at(figure, figure.plot.vb, x, 0.5))
    calm(qtbot, window)
    (sample,) = window.document.view.position
    assert abs(sample - 330) <= 1 and label in figure.ticks.labelText
    assert window.status.readout.text().startswith(f"{positions[sample]:g} {unit}")
