"""The step that separates a small study jointly, and looks at it."""

import numpy as np

import bss_gui
from bss_gui.methods.scoring import correlation_score
from bss_gui.ui.self_test.driver import Driver, require


def joint_study(driver: Driver) -> str:
    scans, truths = [driver.folder / f"subject{n}.npy" for n in range(3)], []
    for seed, scan in enumerate(scans):
        data = bss_gui.example("perfusion", seed)
        assert data.truth is not None
        np.save(scan, (seed + 1) * data.values[:, ::2, ::2])
        truths.append(data.truth[:, ::2, ::2])
    out, studies = driver.folder / "joint", driver.window.studies
    bss_gui.run_batch(scans, None, out, joint=True, jobs=1)
    studies.open(out)
    driver.settle()
    require(studies.view, "the study did not open")
    assert studies.view is not None
    driver.paint(studies.view, "The study view")
    document = driver.window.document
    document.mark_saved(document.workspace, None)
    studies.view.subject_requested.emit(2)
    driver.settle()
    score = correlation_score(truths[2], driver.result.sources)
    require(score > 0.9, f"a subject's maps match the true ones with a score of only {score:.3f}")
    studies.view.close()
    return f"{studies.view.study.tally}, score {score:.3f}"
