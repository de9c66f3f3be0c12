"""Computing source maps by applying a voxel-wise model to a whole dataset, chunk by chunk."""

from collections.abc import Callable

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.model import Model
from bss_gui.core.parallel import for_each_chunk, one_blas_thread
from bss_gui.core.progress import tracked
from bss_gui.methods.denoise import denoise_in_place, noise_deviation
from bss_gui.methods.models.nnls import batch_size
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.spikes import repair_spikes

COVARIANCE_SAMPLES = 20_000  # The maps' principal components come from about this many samples.
PROGRESS_LABEL = "Solving the maps"


@one_blas_thread()
def solve_maps(
    model: Model, data: Dataset, *, mask: np.ndarray | None = None, denoise: bool = False
) -> np.ndarray:
    """The source maps (n, *grid) in float32, with 0 outside the boolean `mask`."""
    if not isinstance(model, NonNegativeModel):
        maps = _solve_chunks(model.apply, model.n_sources, data, list(data.chunks()), mask)
        for source in tracked(maps if denoise else ()):
            image = source.reshape(data.grid)
            denoise_in_place(image, noise_deviation(image))
    else:
        solve = model.unconstrained if denoise else model.apply
        maps = _solve_chunks(solve, model.n_sources, data, _chunks(data, model.n_sources), mask)
        repair_spikes(maps, model, solve, data)
        if denoise:
            _denoise_components(maps, model, data)
    if denoise and mask is not None:
        maps *= mask.ravel()
    return maps.reshape(-1, *data.grid)


def _chunks(data: Dataset, n: int) -> list[slice]:
    """Chunks short enough that solving one for n sources does not delay cancellation."""
    first = next(data.chunks())
    return list(data.chunks(min(first.stop, batch_size(n))))


def _solve_chunks(
    solve: Callable[[np.ndarray], np.ndarray],
    n: int,
    data: Dataset,
    chunks: list[slice],
    mask: np.ndarray | None,
) -> np.ndarray:
    """Apply `solve` to each chunk in parallel, giving maps (n, samples)."""
    maps = np.zeros((n, data.n_samples), np.float32)
    dtype = np.result_type(data.stored.dtype, np.float32)

    def fill(chunk: slice) -> None:
        inside = True if mask is None else mask.ravel()[chunk]
        if np.any(inside):
            np.copyto(maps[:, chunk], solve(data.samples(chunk, dtype)), where=inside)

    for_each_chunk(fill, chunks, PROGRESS_LABEL)
    return maps


def _denoise_components(maps: np.ndarray, model: NonNegativeModel, data: Dataset) -> None:
    """Denoise unconstrained maps (n, samples) in place, and then make them non-negative.

    The noise is correlated between the maps but white in their principal components, so the
    components are what is denoised.
    """
    n = len(maps)
    basis, to_white = np.linalg.qr(model.weighted)
    stride = data.n_samples // COVARIANCE_SAMPLES | 1
    positions = np.flatnonzero(maps[0, ::stride]) * stride
    white = to_white @ maps[:, positions]
    to_components = np.linalg.eigh(white @ white.T)[1].T @ to_white
    chunks = _chunks(data, n)
    for chunk in tracked(chunks, PROGRESS_LABEL):
        maps[:, chunk] = to_components.astype(np.float32) @ maps[:, chunk]
    images = maps.reshape(n, *data.grid)
    from_residual = _residual_deviation(model, basis, data, positions)
    deviation = min(from_residual, *map(noise_deviation, images))
    for image in tracked(images):
        denoise_in_place(image, deviation)
    from_components = np.linalg.pinv(to_components).astype(np.float32)
    for chunk in tracked(chunks, PROGRESS_LABEL):
        maps[:, chunk] = model.non_negative(from_components @ maps[:, chunk])


def _residual_deviation(
    model: NonNegativeModel, basis: np.ndarray, data: Dataset, positions: np.ndarray
) -> float:
    """Estimate the noise from the residual, or return infinity if there is no spare channel.

    Unlike `noise_deviation`, this estimate is not inflated by fine texture. `basis` has orthonormal
    columns that span the weighted signatures.
    """
    used = model.mixing.any(1)
    samples = data.samples(positions[:: max(data.n_channels // 30, 1)], float)
    if model.weights is not None:
        samples = samples * model.weights[:, None]
    samples = samples[np.ix_(used, np.isfinite(samples[used]).all(0))]
    if used.sum() <= model.n_sources or not samples.size:
        return np.inf
    errors = ((samples - basis[used] @ (basis[used].T @ samples)) ** 2).sum(0)
    typical = errors[errors <= np.quantile(errors, 0.99)].mean()
    return float(np.sqrt(typical / (used.sum() - model.n_sources)))
