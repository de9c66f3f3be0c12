"""Each analysis, run in the real window on a built-in example, with every view painted."""

import re
from dataclasses import replace

import numpy as np
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QDialog

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.resources import resource_folder
from bss_gui.core.result import Result
from bss_gui.core.sample_axis import Event
from bss_gui.methods.scoring import correlation_score
from bss_gui.ui.dialogs.regions.region_dialog import RegionDialog
from bss_gui.ui.views.images.scale_editor import ScaleEditor
from bss_gui.workflow.cleaning import save_cleaned
from bss_gui.workflow.examples import EXAMPLES, example
from bss_gui.workflow.regions.files import load_regions, write_regions
from bss_gui.workflow.signatures import known_signatures
from tests.ui.end_to_end.driver import require, require_drawn

GOOD_SCORE = 0.9


def score(result: Result) -> float:
    assert result.data.truth is not None
    return correlation_score(result.data.truth, result.sources)


def check_score_and_views(driver):
    found = score(driver.result)
    require(found > GOOD_SCORE, f"the sources match the true ones with a score of only {found:.3f}")
    driver.paint_every_view()


def test_the_welcome_page_is_painted(driver):
    driver.paint(driver.window, "The welcome page")
    require(not driver.window.windowIcon().pixmap(32).isNull(), "the icon is missing")


def camns_on_images(driver):
    driver.choose(EXAMPLES["perfusion"].label)
    driver.window.document.region_editor.add_region(driver.result.sources[0] > 0)
    check_score_and_views(driver)


def camns_on_a_volume(driver):
    driver.choose(EXAMPLES["head"].label)
    driver.choose("Dark theme")
    check_score_and_views(driver)


def kernel_mcca(driver):
    driver.choose(EXAMPLES["spiral"].label)
    check_score_and_views(driver)


def linear_mcca(driver):
    driver.separate(example("pictures"), "mcca")
    check_score_and_views(driver)


def test_motion_correction_reduces_the_error(driver):
    still = example("perfusion").with_channels(range(0, 24, 4))
    frames = still.stored.copy()
    frames[3] = np.roll(frames[3], 3, axis=0)
    result = driver.separate(replace(still, stored=frames), n_sources=3, correct_motion=True)
    before, after = (abs(moved - still.stored).mean() for moved in (frames, result.prepared.values))
    require(after < before, f"a shifted frame was left with {after / before:.0%} of its error")


def test_denoising_raises_the_score(driver):
    data = example("perfusion")
    noisy = data.stored + np.random.default_rng(0).normal(0, 60, data.stored.shape)
    plain = score(driver.separate(replace(data, stored=noisy), n_sources=3))
    driver.window.document.set_setting("denoise", True)
    driver.choose("Separate")
    denoised = score(driver.result)
    require(denoised > plain, f"the score went from {plain:.3f} to {denoised:.3f}")


def test_the_small_dialogs_are_painted(driver):
    driver.choose(EXAMPLES["pictures"].label)
    driver.choose("Separate")
    actions = ("Compare runs", "About")
    for action in actions:
        driver.dialog(action).reject()
    sources = driver.window.workbench.source_images
    sources.colours.click()
    editor = sources.findChild(ScaleEditor)
    assert editor is not None
    driver.paint(editor.histogram, "The colour editor's histogram")
    editor.close()


def test_every_help_page_and_picture_is_painted(driver):
    manual = driver.dialog("Manual")
    count = manual.contents.count()
    require(count, "the manual has no pages")
    for row in range(count):
        manual.contents.setCurrentRow(row)
        title = manual.contents.item(row).text()
        driver.paint(manual.browser, title)
        require(manual.browser.toPlainText().strip(), f"the page {title} is empty")
        for picture in re.findall(r'<img src="([^"]+)"', manual.browser.toHtml()):
            require_drawn(QImage(resource_folder("docs") / picture), f"The picture {picture}")
    manual.reject()


def quit_program(driver):
    unseen = set(driver.window.workbench.figures()) - driver.painted
    driver.choose("Quit")
    require(not unseen, f"never painted: {', '.join(view.accessibleName() for view in unseen)}")
    shown = [
        one for one in (driver.window, *driver.window.findChildren(QDialog)) if one.isVisible()
    ]
    require(not shown, "a window stayed open")


OFFSET = 200


def test_a_dark_level_is_found(driver):
    still = example("perfusion").values[::4]
    photons = np.random.default_rng(0).poisson(100 * still / still.max())
    done = driver.separate(Dataset(photons + OFFSET)).corrections
    levels = done.dark_levels
    require(levels is not None and np.allclose(levels, OFFSET, atol=3), "an offset was missed")


def test_a_known_signature_is_held(driver):
    first = known_signatures(driver.separate(example("perfusion")))[:1]
    document = driver.window.document
    document.update(signatures=first)
    document.commands.separate()
    driver.settle()
    require(len(driver.result.fit.known_sources) == 1, "the known signature was not held")


def cleaning(driver):
    rate, events = 250, (Event(2, 0.5, "flash"),)
    slow, fast, hum = np.sin(2 * np.pi * np.outer([7, 19, 50], np.arange(5000) / rate))
    channels = np.array([slow + 0.5 * fast + hum, 0.4 * slow - fast + hum])
    data = Dataset(channels, sample_rate=rate, events=events)
    result = driver.separate(data, "mcca", notch=(50,))
    source = int(np.abs(result.sources @ fast).argmax())
    document = driver.window.document
    assert document.run is not None
    document.replace_run(replace(document.run, removed=(source,)))
    driver.paint_every_view()
    driver.work(save_cleaned, result, [source], driver.folder / "cleaned.edf")
    cleaned = bss_gui.load(driver.folder / "cleaned.edf")
    left = float((cleaned.values[0] - slow).std())
    require(left < 0.15, f"{left:.2f} of the hum and the removed source is left")
    require(cleaned.events == events, "the events were lost")


def measuring(driver):
    driver.separate(example("perfusion"), n_sources=3)
    dialog = driver.dialog("Measure")
    dialog.model.setCurrentIndex(dialog.model.findData("extended-tofts"))
    dialog.accept_button.click()
    driver.settle()
    workspace = driver.window.document.workspace
    require(workspace and workspace.measurements, "nothing was measured")
    assert workspace is not None
    count = np.isfinite(workspace.measurements[-1].maps["ktrans"]).sum()
    require(count > 100, f"only {count} voxels have a Ktrans")
    fitted = np.argwhere(np.isfinite(workspace.measurements[-1].maps["ktrans"]))
    driver.window.document.view.move_to(tuple(fitted[0]))  # This brings up the voxel's fit.
    driver.paint_every_view()


def test_regions_and_classes_are_written_and_read_back(driver):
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
    document.tissue_editor.add_tissue()
    driver.paint_every_view()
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


def test_between_them_the_analyses_paint_every_view(driver):
    for analysis in (
        camns_on_images,
        camns_on_a_volume,
        kernel_mcca,
        linear_mcca,
        cleaning,
        measuring,
    ):
        analysis(driver)
    quit_program(driver)
