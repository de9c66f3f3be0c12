"""Scanner-sized volumes for the speed benchmarks."""

from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.ndimage import gaussian_filter


def perfusion_volume(grid: tuple[int, ...], channels: int = 30, sources: int = 3) -> np.ndarray:
    """Noisy int16 frames of blobs that each peak at their own time."""
    rng = np.random.default_rng(7)
    fields = gaussian_filter(rng.standard_normal((sources, *grid), "f4"), 4, axes=(-2, -1))
    maps = np.maximum(fields / fields.std() - 0.05 * sources, 0)
    times, peaks = np.linspace(0, 1, channels), np.linspace(0.1, 0.9, sources)
    curves = (400 * np.exp(-(((times[:, None] - peaks) * sources) ** 2)) + 60).astype("f4")
    volume = np.empty((channels, *grid), np.int16)
    for frame, weights in zip(volume, curves, strict=True):
        frame[...] = np.abs(np.tensordot(weights, maps, 1) + 12 * rng.standard_normal(grid, "f4"))
    return volume


def save_nifti(volume: np.ndarray, path: Path) -> None:
    nib.save(nib.Nifti1Image(volume.T, np.diag([1.0, 1.0, 3.0, 1.0])), path)
