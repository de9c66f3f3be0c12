"""Sources and residuals that come from the acquisition, and not from the tissue."""

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.model import Model
from bss_gui.methods.sampling.samples import Samples

SWING, MOST_TURNS = 0.12, 4  # An uptake curve turns back by this share of its peak twice at most.
SHADED = 0.45  # The share of the residual that follows position. Real scans have up to a third.


def zigzagging(model: Model, data: Dataset) -> tuple[int, ...]:
    """The sources of a time series whose curves swing from frame to frame, as moving edges do."""
    if not (
        model.gives_amounts and model.mixing is not None and data.axis and data.axis.kind == "time"
    ):
        return ()
    steps = np.diff(model.mixing / np.maximum(np.abs(model.mixing).max(0), 1e-300), axis=0)
    turns = (steps[1:] * steps[:-1] < 0) & (np.minimum(abs(steps[1:]), abs(steps[:-1])) > SWING)
    return tuple(np.flatnonzero(turns.sum(0) > max(MOST_TURNS, len(steps) / 5)).tolist())


def movement(model: Model, data: Dataset) -> list[Check]:
    if not (sources := zigzagging(model, data)):
        return []
    finding = (
        f"The curve swings from frame to frame in {', '.join(map(source_name, sources))}, which is "
        "more like movement or noise than tissue."
    )
    advice = "If the map shows the edges of organs, set it aside."
    return [Check("Swinging curves", "warning", finding, advice, sources)]


def shading(residual: np.ndarray, samples: Samples, weights: np.ndarray) -> list[Check]:
    """Whether each channel's residual is its signal times a gradient across the image."""
    some = slice(None, None, samples.count // 4000 | 1)
    residual, values = residual[:, some], samples.measured[:, some] * weights[:, None]
    places = np.array(np.unravel_index(samples.tiles.positions[some], samples.data.grid), float)
    places -= places.mean(1, keepdims=True)
    basis = np.linalg.eigh(values @ values.T)[1][:, -3:]
    terms = ((basis.T @ values)[:, None] * places).reshape(-1, values.shape[1])
    fitted = np.linalg.lstsq(terms.T, residual.T)[0].T @ terms
    share = (fitted**2).sum() / (residual**2).sum()
    if share < SHADED or samples.data.is_signal:
        return []
    finding = (
        "The channels are shaded differently across the image, as by coils or bias fields, so one "
        "tissue may be split between sources."
    )
    advice = "Correct each channel's bias field first, or mask a smaller part."
    return [Check("Shading", "warning", finding, advice)]
