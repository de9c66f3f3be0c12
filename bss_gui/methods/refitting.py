"""How far the signatures move when the samples and the mask are varied."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import ndimage

from bss_gui.core.check import Check, source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Fit, Repeatability
from bss_gui.core.progress import Progress, nth_part, part, silent
from bss_gui.methods.assessment.spectrum import analyse
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampled import Solve, refuse_too_many
from bss_gui.methods.sampling.samples import Samples, draw_from, draw_samples
from bss_gui.methods.sampling.tiles import as_planes
from bss_gui.methods.scoring import best_pairs, correlations
from bss_gui.methods.threads import one_blas_thread

REFITS = 12
KEPT = 0.7  # The share of the blocks of the mask that a refit keeps.
BLOCK = 8
BAND = (0.1, 0.9)
REPEATABLE = 0.95  # The correlation between a map and those of the refits.
TOPIC = "Repeatability"


@one_blas_thread()
def repeatability(
    data: Dataset,
    fit: Fit,
    solve: Solve,
    settings: Any,
    *,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Repeatability:
    """Refit on random parts of the foreground, every other time without its rim."""
    mixing = fit.model.mixing
    assert mixing is not None
    samples = draw_samples(data, mask, fit_mask, seed, part(progress, 0, 0.05))
    maps = _maps(mixing, samples)
    rng = np.random.default_rng(seed)
    signatures, matches = [mixing], []
    for turn in range(REFITS):
        report = nth_part(part(progress, 0.05, 1), turn, REFITS)
        region = _varied(samples.survey.foreground, turn % 2 == 1, rng, part(report, 0, 0.1))
        try:
            drawn = draw_from(
                data, replace(samples.survey, foreground=region), rng, part(report, 0.1, 0.2)
            )
            analysis = analyse(drawn, part(report, 0.2, 0.3))
            refuse_too_many(len(maps), drawn, analysis)
            refit = solve(
                drawn, analysis, len(maps), settings, rng, part(report, 0.3, 1)
            ).model.mixing
        except BssError:
            continue
        assert refit is not None
        pairs = best_pairs(correlations(maps, _maps(refit, samples)))
        signatures.append(refit[:, [j for _, j, _ in pairs]] * np.abs(mixing).max(0))
        matches.append([value for *_, value in pairs])
    low, high = np.quantile(signatures, BAND, axis=0)
    return Repeatability(np.minimum(low, mixing), np.maximum(high, mixing), _verdict(matches))


def _maps(mixing: np.ndarray, samples: Samples) -> np.ndarray:
    some = samples.measured[:, :: samples.count // 10_000 + 1]
    return NonNegativeModel(mixing[samples.survey.channels]).apply(some)


def _varied(
    foreground: np.ndarray, without_rim: bool, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    planes = foreground.reshape(as_planes(foreground.shape)).copy()
    rows, columns = planes.shape[1:]
    for index, plane in enumerate(planes):
        progress(index / len(planes), "Varying the mask")
        core = ndimage.minimum_filter(plane, 3) if without_rim else plane
        if 2 * core.sum() > plane.sum():
            plane &= core
        kept = rng.random((rows // BLOCK + 1, columns // BLOCK + 1)) < KEPT
        plane &= kept.repeat(BLOCK, 0).repeat(BLOCK, 1)[:rows, :columns]
    return planes.reshape(foreground.shape)


def _verdict(matches: list[list[float]]) -> Check:
    if 2 * len(matches) < REFITS:
        finding = f"Only {len(matches)} of {REFITS} refits on part of the data gave a result."
        return Check(TOPIC, "warning", finding, "Use a larger mask, or ask for fewer sources.")
    typical = np.quantile(matches, 0.25, axis=0)
    worst = int(np.argmin(typical))
    if typical[worst] >= REPEATABLE:
        finding = (
            f"The maps repeat: in three quarters of {len(matches)} refits on varied samples and "
            f"masks, each correlates with this result at {typical[worst]:.3f} or more."
        )
        return Check(TOPIC, "good", finding)
    return Check(
        TOPIC,
        "warning",
        f"{source_name(worst)} changes with the samples and the mask: in a quarter of "
        f"{len(matches)} refits, its map correlates with this one at {typical[worst]:.2f} or less.",
        "Try fewer sources, a tighter mask, or pinning its corner to a region that you know.",
        (worst,),
    )
