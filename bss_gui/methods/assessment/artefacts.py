"""Detecting acquisition artefacts in a fit: residual motion and bias fields."""

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.model import Model
from bss_gui.methods.sampling.samples import Samples

# A curve oscillates if it reverses by this fraction of its peak more than this many times. A real
# enhancement curve does so twice at most.
MIN_REVERSAL_SIZE, MAX_REVERSALS = 0.12, 4
# A bias field is reported if a spatial gradient explains this fraction of the residual. Real scans
# without one reach about a third.
MIN_BIAS_FRACTION = 0.45


def oscillating_sources(model: Model, data: Dataset) -> tuple[int, ...]:
    """The sources of a time series whose curves oscillate between frames, as moving edges do."""
    if not (
        model.gives_abundances
        and model.mixing is not None
        and data.axis
        and data.axis.kind == "time"
    ):
        return ()
    steps = np.diff(model.mixing / np.maximum(np.abs(model.mixing).max(0), 1e-300), axis=0)
    turns = (steps[1:] * steps[:-1] < 0) & (
        np.minimum(abs(steps[1:]), abs(steps[:-1])) > MIN_REVERSAL_SIZE
    )
    return tuple(np.flatnonzero(turns.sum(0) > max(MAX_REVERSALS, len(steps) / 5)).tolist())


def motion_checks(model: Model, data: Dataset) -> list[Check]:
    if not (sources := oscillating_sources(model, data)):
        return []
    finding = (
        f"The curve oscillates from frame to frame in {', '.join(map(source_name, sources))}, "
        "which is "
        "more typical of motion or noise than of a real source."
    )
    advice = "If the map shows the edges of organs, disregard this source."
    return [Check("Oscillating curves", "warning", finding, advice, sources)]


def bias_field_checks(residual: np.ndarray, samples: Samples, weights: np.ndarray) -> list[Check]:
    """Warn if the residual (channels, k) is largely the signal times a linear spatial gradient."""
    some = slice(None, None, samples.count // 4000 | 1)
    residual, values = residual[:, some], samples.measured[:, some] * weights[:, None]
    places = np.array(np.unravel_index(samples.tiles.positions[some], samples.data.grid), float)
    places -= places.mean(1, keepdims=True)
    basis = np.linalg.eigh(values @ values.T)[1][:, -3:]
    terms = ((basis.T @ values)[:, None] * places).reshape(-1, values.shape[1])
    fitted = np.linalg.lstsq(terms.T, residual.T)[0].T @ terms
    fraction = (fitted**2).sum() / (residual**2).sum()
    if fraction < MIN_BIAS_FRACTION or samples.data.is_signal:
        return []
    finding = (
        "The channels have different bias fields (smooth changes in brightness across the image), "
        "so one source may be split between maps."
    )
    advice = "Correct each channel's bias field first, or mask a smaller part."
    return [Check("Bias field", "warning", finding, advice)]
