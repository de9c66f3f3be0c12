"""Fitting CAMNS to a data set."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.core.progress import Progress, silent
from bss_gui.methods.camns.model import CamnsModel
from bss_gui.methods.camns.settings import CamnsSettings
from bss_gui.methods.foreground import automatic_mask


def fit(
    data: Dataset,
    settings: CamnsSettings,
    *,
    n_sources: int | None = None,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Find the signatures."""
    _, _, samples = _drawn(data, mask, fit_mask, seed)
    basis, values, _ = np.linalg.svd(samples, full_matrices=False)
    n = n_sources or max(int((values > 0.025 * values[0]).sum()), 2)
    points = basis[:, :n].T @ samples
    rest, corners = points / np.abs(points[0]), []
    for _ in range(n):
        corners.append(np.argmax((rest**2).sum(0)))
        along = rest[:, corners[-1]] / np.linalg.norm(rest[:, corners[-1]])
        rest = rest - np.outer(along, along @ rest)
    mixing = basis[:, :n] @ points[:, corners]
    model = CamnsModel(mixing / mixing.max(0))
    return adopt(data, model, mask=mask, fit_mask=fit_mask, seed=seed, progress=progress)


def adopt(
    data: Dataset,
    model: CamnsModel,
    *,
    mask: np.ndarray | None = None,
    fit_mask: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Fit:
    """Keep these signatures, and find how they suit the data."""
    progress(0, "Checking the result")
    foreground, positions, samples = _drawn(data, mask, fit_mask, seed)
    values = np.linalg.svd(samples, compute_uv=False)
    sources = model.apply(samples)
    purest = np.argsort(-sources / (sources.sum(0) + 1e-30), axis=1)[:, :100]
    return Fit(
        model=model,
        summary="pure pixels",
        spectrum=values / values[0],
        foreground=foreground,
        defining_samples=tuple(positions[purest]),
    )


def _drawn(
    data: Dataset, mask: np.ndarray | None, fit_mask: np.ndarray | None, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    foreground = automatic_mask(data) if fit_mask is None else fit_mask
    if mask is not None:
        foreground = foreground & mask
    positions = np.random.default_rng(seed).permutation(np.flatnonzero(foreground))[:20_000]
    return foreground, positions, np.nan_to_num(data.samples(positions, float))
