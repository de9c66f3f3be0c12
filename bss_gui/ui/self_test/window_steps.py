"""The steps that run the methods on built-in examples and paint what the window shows."""

import re
from dataclasses import replace

import numpy as np
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QDialog

from bss_gui.core.resources import shipped
from bss_gui.core.result import Result
from bss_gui.methods.scoring import correlation_score
from bss_gui.ui.self_test.driver import Driver, require, require_drawn
from bss_gui.ui.views.images.scale_editor import ScaleEditor
from bss_gui.workflow.examples import EXAMPLES, example

GOOD_SCORE = 0.9


def score(result: Result) -> float:
    assert result.data.truth is not None
    return correlation_score(result.data.truth, result.sources)


def _judged(driver: Driver) -> str:
    found = score(driver.result)
    require(found > GOOD_SCORE, f"the sources match the true ones with a score of only {found:.3f}")
    return f"score {found:.3f}, {driver.paint_every_view()} views painted"


def start(driver: Driver) -> str:
    driver.paint(driver.window, "The welcome page")
    require(not driver.window.windowIcon().pixmap(32).isNull(), "the icon is missing")
    return "painted"


def camns_on_images(driver: Driver) -> str:
    driver.choose(EXAMPLES["perfusion"].label)
    driver.window.document.pen.add_region(driver.result.sources[0] > 0)
    return _judged(driver)


def camns_on_a_volume(driver: Driver) -> str:
    driver.choose(EXAMPLES["head"].label)
    driver.choose("Dark theme")
    return _judged(driver)


def kernel_mcca(driver: Driver) -> str:
    driver.choose(EXAMPLES["spiral"].label)
    return _judged(driver)


def linear_mcca(driver: Driver) -> str:
    driver.separate(example("pictures"), "mcca")
    return _judged(driver)


def motion_correction(driver: Driver) -> str:
    still = example("perfusion").with_channels(range(0, 24, 4))
    frames = still.stored.copy()
    frames[3] = np.roll(frames[3], 3, axis=0)
    result = driver.separate(replace(still, stored=frames), n_sources=3, correct_motion=True)
    before, after = (abs(moved - still.stored).mean() for moved in (frames, result.prepared.values))
    require(after < before, f"a shifted frame was left with {after / before:.0%} of its error")
    return f"{1 - after / before:.0%} of a shift's error removed"


def denoising(driver: Driver) -> str:
    data = example("perfusion")
    noisy = data.stored + np.random.default_rng(0).normal(0, 60, data.stored.shape)
    plain = score(driver.separate(replace(data, stored=noisy), n_sources=3))
    driver.window.document.set_setting("denoise", True)
    driver.choose("Separate")
    denoised = score(driver.result)
    require(denoised > plain, f"the score went from {plain:.3f} to {denoised:.3f}")
    return f"score from {plain:.3f} to {denoised:.3f}"


def dialogs(driver: Driver) -> str:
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
    return ", ".join((*actions, "Colours"))


def help_pages(driver: Driver) -> str:
    manual = driver.dialog("Manual")
    count = manual.contents.count()
    require(count, "the manual has no pages")
    for row in range(count):
        manual.contents.setCurrentRow(row)
        title = manual.contents.item(row).text()
        driver.paint(manual.browser, title)
        require(manual.browser.toPlainText().strip(), f"the page {title} is empty")
        for picture in re.findall(r'<img src="([^"]+)"', manual.browser.toHtml()):
            require_drawn(QImage(shipped("docs") / picture), f"The picture {picture}")
    manual.reject()
    return f"{count} pages"


def close(driver: Driver) -> str:
    unseen = set(driver.window.workbench.figures()) - driver.painted
    driver.choose("Quit")
    require(not unseen, f"never painted: {', '.join(view.accessibleName() for view in unseen)}")
    shown = [
        one for one in (driver.window, *driver.window.findChildren(QDialog)) if one.isVisible()
    ]
    require(not shown, "a window stayed open")
    return "nothing left open"
