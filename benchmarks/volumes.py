"""Scanner-sized volumes for the speed benchmarks."""

from pathlib import Path

import nibabel as nib
import numpy as np
from scipy.ndimage import gaussian_filter, map_coordinates, zoom

from bss_gui.workflow.example_exam import make_example_exam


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


def moving_volume(
    grid: tuple[int, int, int], channels: int, *, breathing: bool = False, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Noisy int16 frames of an enhancing body that moves, and the same frames still and noiseless.

    The body shifts and turns about its first axis, or with `breathing` only its middle moves.
    """
    rng, sizes = np.random.default_rng(seed), np.reshape(grid, (3, 1, 1, 1))
    places = np.indices(grid, "f4")
    centred = (places - (sizes - 1) / 2).astype("f4")
    radius = np.linalg.norm(centred / (sizes / 2).astype("f4"), axis=0)
    texture = gaussian_filter(rng.standard_normal(grid, "f4"), (2, 4, 4))
    texture /= texture.std()
    times = np.linspace(0, 1, channels)
    curves = 400 * np.exp(-((3 * (times[:, None] - [0.2, 0.5, 0.9])) ** 2)) + [90, 160, 240]

    def tissues(texture: np.ndarray, radius: np.ndarray) -> np.ndarray:
        first, last = np.clip(2 * texture - 0.5, 0, 1), np.clip(-2 * texture - 0.5, 0, 1)
        return np.array([first, 1 - first - last, last]) * np.clip(30 * (0.85 - radius), 0, 1)

    moved, still = np.empty((2, channels, *grid), np.int16)
    at_rest, middle = tissues(texture, radius), np.exp(-4 * radius**2)
    for i, weights in enumerate(curves.astype("f4")):
        depth = np.sin(1.3 * i) * np.array([0.8, 3, 1.5], "f4").reshape(3, 1, 1, 1)
        turn = 0.02 * np.sin(0.7 * i) * np.array([0 * radius, centred[2], -centred[1]])
        shift = (1.5 * depth * middle if breathing else depth + turn).astype("f4")
        warped = map_coordinates(texture, places + shift, order=1, mode="nearest")
        maps = tissues(warped, np.linalg.norm((centred + shift) / (sizes / 2), axis=0))
        moved[i] = np.abs(np.tensordot(weights, maps, 1) + 12 * rng.standard_normal(grid, "f4"))
        still[i] = np.tensordot(weights, at_rest, 1)
    return moved, still


def brain_echoes() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Four echoes of an ellipsoid the size of a brain at 1 mm, their times, and its radius map."""
    z, y, x = np.ogrid[-1:1:155j, -1:1:240j, -1:1:240j]
    radius = np.sqrt((z / 0.9) ** 2 + (y / 0.72) ** 2 + (x / 0.58) ** 2)
    times = np.array([10.0, 30, 60, 100])
    decay = np.exp(-times / 80, dtype="f4").reshape(-1, 1, 1, 1)
    return (perfusion_volume(radius.shape, len(times)) + 500) * decay * (radius < 1), times, radius


def write_exam(folder: Path, refinement: float) -> list[Path]:
    """Write the example exam's contrasts, with this many times as many voxels along each axis."""
    rng, paths = np.random.default_rng(0), []
    names = "T1w", "T1ce", "T2w", "FLAIR"
    for name, contrast in zip(names, make_example_exam().contrasts, strict=True):
        values = zoom(contrast.values, refinement, order=1)
        steps = np.subtract(contrast.values.shape, 1) / np.subtract(values.shape, 1)
        # Interpolation smooths the noise, so some is added again.
        values = np.abs(values + 10 * rng.standard_normal(values.shape, "f4"))
        affine = (contrast.affine * [*steps, 1])[:, [2, 1, 0, 3]]
        paths.append(folder / f"{name}.nii.gz")
        nib.save(nib.Nifti1Image(values.T, affine), paths[-1])
    return paths


def save_nifti(volume: np.ndarray, path: Path, spacing: tuple[float, ...] = (3, 1, 1)) -> None:
    nib.save(nib.Nifti1Image(volume.T, np.diag([*spacing[::-1], 1.0])), path)
