"""The step that classifies an example, makes regions from it, and writes and reads them."""

import numpy as np

from bss_gui.ui.dialogs.regions.classes import ClassesDialog
from bss_gui.ui.dialogs.regions.making import RegionDialog
from bss_gui.ui.self_test.driver import Driver, require
from bss_gui.workflow.examples import EXAMPLES
from bss_gui.workflow.regions.files import load_regions, write_regions


def regions_and_classes(driver: Driver) -> str:
    driver.choose(EXAMPLES["head"].label)
    document = driver.window.document
    making = RegionDialog(document, driver.window)
    making.show()
    making.form.fill.setChecked(True)
    making.form.margin.setValue(2)
    driver.settle()
    driver.paint(making, "The window for making a region")
    making.buttons.accepted.emit()
    driver.settle()
    listing = ClassesDialog(document, driver.window)
    listing.show()
    driver.settle()
    driver.paint(listing, "The window of classes")
    listing.reject()
    work = document.workspace
    assert work is not None
    require(work.regions and work.classes, "no region or no classes were made")
    (folder := driver.folder / "regions").mkdir()
    write_regions(work, folder)
    (back,) = load_regions(folder / "regions.nii.gz", work.data)
    require(
        np.array_equal(back.voxels, work.regions[0].voxels), "the label image is not the region"
    )
    document.mark_saved(work, None)
    return f"{len(load_regions(folder / 'classes.nii.gz', work.data))} classes written and read"
