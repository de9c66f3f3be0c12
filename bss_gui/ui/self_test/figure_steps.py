"""The figure in each of its formats, and the methods that come from scikit-learn."""

from dataclasses import replace

import bss_gui
from bss_gui.methods.scoring import correlation_score
from bss_gui.ui.self_test.driver import Driver
from bss_gui.workflow.figure.layout import FORMATS
from bss_gui.workflow.figure.panels import first_layout
from bss_gui.workflow.workspace import as_workspace

_STARTS = {"pdf": b"%PDF", "svg": b"<?xml", "png": b"\x89PNG", "tiff": b"II"}
SECOND_OPINIONS = ("nmf", "ica")
LEAST_SCORE = 0.7


def figures(driver: Driver) -> str:
    from bss_gui.workflow.figure.drawing import save_figure

    workspace = as_workspace(bss_gui.separate(bss_gui.example("pictures"), n_sources=3))
    for format, suffix in FORMATS.items():
        path = driver.folder / f"figure{suffix}"
        save_figure(workspace, replace(first_layout(workspace), format=format), path)
        if not path.read_bytes().startswith(_STARTS[format]):
            raise AssertionError(f"the {format} figure is not one")
    return ", ".join(FORMATS).upper()


def second_opinions(driver: Driver) -> str:
    data = bss_gui.example("pictures")
    scores = {
        method: correlation_score(data.truth, bss_gui.separate(data, method, n_sources=3).sources)
        for method in SECOND_OPINIONS
    }
    found = ", ".join(f"{method} scores {score:.3f}" for method, score in scores.items())
    if min(scores.values()) < LEAST_SCORE:
        raise AssertionError(found)
    return found
