"""Fit linear or kernel MCCA to a data set."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.fit import Model
from bss_gui.core.progress import Progress
from bss_gui.methods.kernel_mcca import blocks
from bss_gui.methods.kernel_mcca.diagonalise import joint_diagonaliser, lagged_covariances
from bss_gui.methods.kernel_mcca.models import LinearModel, Projection
from bss_gui.methods.kernel_mcca.outcome import MccaFit
from bss_gui.methods.kernel_mcca.settings import MccaSettings


def fit(
    data: Dataset,
    settings: MccaSettings,
    *,
    n_sources: int | None,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
    progress: Progress,
) -> MccaFit:
    usable = np.isfinite(data.stored).all(0)
    for region in (mask, fit_mask):
        if region is not None:
            usable &= region
    if usable.sum() < 256:
        raise BssError("MCCA needs at least 256 samples. Enlarge the mask or the time range.")
    layout = blocks.lay_out(data.grid, settings.lags, int(usable.sum()))
    where = blocks.draw_blocks(layout, usable, 1 << 16, np.random.default_rng(seed))
    x = data.samples(where.ravel()[blocks.nearest_usable(usable.ravel()[where])], float)
    mean = x.mean(1)
    x = x - mean[:, None]
    powers, axes = np.linalg.eigh(x @ x.T / x.shape[1])
    powers, axes = np.maximum(powers[::-1], 0), axes[:, ::-1]
    n = n_sources or int((powers > 1e-10 * powers[0]).sum())
    white = (axes[:, :n] / powers[:n] ** 0.5).T
    lagged = lagged_covariances(white @ x, layout, layout.offsets(), progress)
    unmixing = joint_diagonaliser(lagged, 30) @ white
    model = LinearModel(Projection(mean, unmixing), np.linalg.pinv(unmixing))
    return MccaFit(model=model, summary="linear MCCA", spectrum=(powers / powers[0]) ** 0.5)


def adopt(
    data: Dataset,
    model: Model,
    *,
    mask: np.ndarray | None,
    fit_mask: np.ndarray | None,
    seed: int,
    progress: Progress,
) -> MccaFit:
    found = fit(
        data,
        MccaSettings(),
        n_sources=1,
        mask=mask,
        fit_mask=fit_mask,
        seed=seed,
        progress=progress,
    )
    return MccaFit(model=model, summary="a given model", spectrum=found.spectrum)
