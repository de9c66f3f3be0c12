"""Total-variation denoising, done in overlapping blocks so that it can be cancelled."""

from itertools import product

import numpy as np

from bss_gui.core.progress import tracked
from bss_gui.methods.sampling.tiles import draw_tiles
from bss_gui.methods.sampling.tiling import as_planes

STRENGTH = 0.9  # The weight of the total-variation term, in noise standard deviations.
NOISE_SAMPLES = 50_000  # The noise level is estimated from about this many pixels.
BLOCK_SAMPLES = 1 << 17
OVERLAP = 12  # Pixels added around each block, so that no seam shows.
# Converts the median absolute deviation of Gaussian noise to its standard deviation.
MAD_TO_DEVIATION = 1.4826


def noise_deviation(image: np.ndarray) -> float:
    """Estimate the standard deviation of white noise from the finest wavelet band."""
    tiles = draw_tiles(image != 0, NOISE_SAMPLES, np.random.default_rng(0))
    detail = tiles.detail(image.ravel()[tiles.positions][None])
    return float(MAD_TO_DEVIATION * np.median(np.abs(detail))) if detail.size else 0.0


def denoise_in_place(image: np.ndarray, deviation: float) -> None:
    """Denoise each slice of a contiguous image or signal, given the noise's standard deviation."""
    if not deviation > 0:
        return
    planes = image.reshape(as_planes(image.shape))
    slices, rows, columns = planes.shape
    height = min(rows, int(BLOCK_SAMPLES**0.5))
    width = BLOCK_SAMPLES // height
    corners = list(product(range(slices), range(0, rows, height), range(0, columns, width)))
    for plane, top, left in tracked(corners, "Denoising"):
        if top == left == 0:
            # This copy keeps the margins noisy while the slice is overwritten block by block.
            noisy = planes[plane] / deviation
        y, x = min(top, OVERLAP), min(left, OVERLAP)  # Where the block starts within its margin.
        block = noisy[top - y : top + height + OVERLAP, left - x : left + width + OVERLAP]
        clean = _denoised(block)[y : y + height, x : x + width]
        planes[plane, top : top + height, left : left + width] = clean * deviation


def _denoised(block: np.ndarray) -> np.ndarray:
    """Denoise a block whose noise has a standard deviation of 1."""
    from skimage.restoration import denoise_tv_chambolle

    if block.size < 2 or not block.any():
        return block
    weight = STRENGTH * (2 if 1 in block.shape else 1)
    smooth = denoise_tv_chambolle(block.squeeze(), weight, eps=1e-3, max_num_iter=30)
    removed = block - smooth.reshape(block.shape)
    # If more variance was removed than the noise has, the excess is texture and is put back.
    return block - removed / max(float(np.mean(removed**2)), 1)
