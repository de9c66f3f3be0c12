import gc
import os
import weakref

import pytest
from PySide6.QtCore import QObject, QThread

from tests.ui.random_walk import walk
from tests.ui.windows import calm, open_scan, write_scan

WALKS = int(os.environ.get("BSS_GUI_TEST_WALKS", 2))


@pytest.mark.parametrize("seed", range(WALKS))
def test_random_clicks_and_keys_raise_nothing(
    qtbot, window, answer_file_dialogs, monkeypatch, tmp_path, seed
):
    answer_file_dialogs()
    if seed % 2:  # As on a slow machine, where events reach views that are still to be redrawn.
        monkeypatch.setattr("bss_gui.ui.widgets.refresh.MAX_BATCH_SECONDS", -1)
    if seed % 4 == 1:
        open_scan(qtbot, window, tmp_path, separated=True)
    else:
        window.opening.open_example(["head", "spiral", "perfusion"][seed % 3])
    calm(qtbot, window)
    met = walk(window, seed, steps=250)
    print(dict(met))  # Shown by `pytest -s`.
    assert met["changes of runs"] + met["drawings"]
    window.document.worker.cancel()
    calm(qtbot, window)
    assert not window.findChild(QObject, "unexpected")


def test_cycles_of_open_run_cancel_and_close_keep_nothing(qtbot, window, tmp_path):
    document, path = window.document, write_scan(tmp_path / "scan.nii")
    arrays, counts = [], []
    for cycle in range(2 * window.workbench.details.count()):
        window.opening.open([path])
        calm(qtbot, window)
        document.commands.separate()
        document.region_editor.add_region(document.data.values[0] > 50)
        window.workbench.details.setCurrentIndex(cycle % window.workbench.details.count())
        calm(qtbot, window)
        arrays += [weakref.ref(document.data.stored), weakref.ref(document.result.sources)]
        document.commands.separate()
        document.worker.cancel()
        calm(qtbot, window)
        document.open(None)
        calm(qtbot, window)
        counts.append(len(window.findChildren(QObject)))
    gc.collect()
    assert [index for index, array in enumerate(arrays) if array() is not None] == []
    assert counts[-1] == counts[len(counts) // 2]
    assert not window.findChildren(QThread)
