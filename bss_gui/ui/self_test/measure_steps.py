"""The step that measures physical numbers."""

import numpy as np

from bss_gui.ui.self_test.driver import Driver, require
from bss_gui.workflow.examples import example


def measuring(driver: Driver) -> str:
    driver.separate(example("perfusion"), n_sources=3)
    dialog = driver.dialog("Measure")
    dialog.model.setCurrentIndex(dialog.model.findData("extended-tofts"))
    dialog.start.click()
    driver.settle()
    workspace = driver.window.document.workspace
    require(workspace and workspace.measurements, "nothing was measured")
    assert workspace is not None
    count = np.isfinite(workspace.measurements[-1].maps["ktrans"]).sum()
    require(count > 100, f"only {count} voxels have a Ktrans")
    return f"Ktrans in {count:,} voxels, {driver.paint_every_view()} views painted"
