"""Linear interpolation of 3-D images at voxel coordinates, with smoothing and missing values.

These float32 kernels are several times faster than those of `scipy.ndimage`, and can return the
gradient. Coordinates must lie between 0 and the last index of their axis.
"""

from collections.abc import Callable, Sequence

import numpy as np

_GAUSSIAN_RADIUS = 3.5  # The kernel is truncated at this many standard deviations.

Sampler = Callable[[np.ndarray], np.ndarray]
"""Takes float32 voxel coordinates shaped (3, ...), and returns the image's values at them."""


def sample_separably(
    image: np.ndarray, positions: Sequence[np.ndarray], sigmas: np.ndarray
) -> np.ndarray:
    """Smooth an image and interpolate it linearly on a lattice, with one matrix product per axis.

    Args:
        image: Intensities, in which NaN marks a missing value.
        positions: For each axis, the voxel coordinates at which to sample.
        sigmas: For each axis, the standard deviation in voxels of the Gaussian, or 0.
    """
    images = _split_missing(image)
    return _merge_missing([_filter_axes(values, positions, sigmas) for values in images])


def linear_sampler(image: np.ndarray, sigmas: np.ndarray) -> Sampler:
    """Smooth an image as `sample_separably` does, for interpolation at arbitrary coordinates."""
    voxel_indices = [np.arange(size) for size in image.shape]
    images = [
        np.ascontiguousarray(_filter_axes(values, voxel_indices, sigmas))
        for values in _split_missing(image)
    ]
    return lambda positions: _merge_missing([_interpolate(values, positions) for values in images])


def interpolate_with_gradient(
    image: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values (n,) and gradients (3, n) of a C-ordered image at coordinates (3, n)."""
    corners, fractions = _cell_corners(image, positions)
    derivatives: list[np.ndarray] = []
    # Each pass interpolates along one axis. The difference between the two corners is the partial
    # derivative along that axis, and the derivatives of earlier axes are interpolated like values.
    for fraction in fractions:
        difference = corners[1] - corners[0]
        derivatives = [low + fraction * (high - low) for low, high in derivatives] + [difference]
        corners = corners[0] + fraction * difference
    return corners, np.array(derivatives)


def _interpolate(image: np.ndarray, positions: np.ndarray) -> np.ndarray:
    corners, fractions = _cell_corners(image, positions)
    for fraction in fractions:
        low, high = corners
        high -= low
        high *= fraction
        high += low
        corners = high
    return corners


def _cell_corners(image: np.ndarray, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gather the (2, 2, 2, ...) voxels around each position, and its offset from the first."""
    shape = np.array(image.shape)
    last_cell = np.maximum(shape - 2, 0).astype(np.float32)
    cells = np.minimum(np.floor(positions), last_cell.reshape(3, *[1] * (positions.ndim - 1)))
    slices, rows, columns = cells.astype(np.intp)
    first_corner = (slices * shape[1] + rows) * shape[2] + columns
    strides = np.array([shape[1] * shape[2], shape[2], 1]) * (shape > 1)
    corners = np.empty((2, 2, 2, *first_corner.shape), np.float32)
    flat_image = image.ravel()
    for corner in np.ndindex(2, 2, 2):
        # The indices are always valid, but the default mode would copy the output to check them.
        flat_image[strides @ corner :].take(first_corner, out=corners[corner], mode="clip")
    return corners, positions - cells


def _split_missing(image: np.ndarray) -> list[np.ndarray]:
    """Return the images that a normalised convolution has to filter.

    These are the image with zeros for its missing values, and a weight image that is 0 where a
    value is missing and 1 elsewhere. If no value is missing, the image is returned alone.
    """
    image = np.asarray(image, np.float32)
    is_finite = np.isfinite(image)
    if is_finite.all():
        return [image]
    return [np.where(is_finite, image, 0), is_finite.astype(np.float32)]


def _merge_missing(images: Sequence[np.ndarray]) -> np.ndarray:
    """Finish a normalised convolution by dividing the filtered values by the filtered weights.

    The result is NaN where missing voxels make up more than half of the kernel's weight.
    """
    if len(images) == 1:
        return images[0]
    values, weights = images
    return values / np.where(weights >= 0.5, weights, np.nan)


def _filter_axes(
    image: np.ndarray, positions: Sequence[np.ndarray], sigmas: np.ndarray
) -> np.ndarray:
    # The axes that shrink most come first, which keeps the intermediate arrays small.
    for axis in sorted(range(3), key=lambda axis: len(positions[axis]) / image.shape[axis]):
        size = image.shape[axis]
        if sigmas[axis] or not np.array_equal(positions[axis], np.arange(size)):
            weights = _axis_weights(positions[axis], size, sigmas[axis])
            if axis == 2:
                image = image @ weights.T
            else:
                image = (weights @ image.swapaxes(axis, 1)).swapaxes(axis, 1)
    return image


def _axis_weights(positions: np.ndarray, size: int, sigma: float) -> np.ndarray:
    """Return the (positions, size) matrix of Gaussian smoothing and then linear interpolation."""
    voxels = np.arange(size)
    weights = np.maximum(1 - np.abs(positions[:, None] - voxels), 0)
    if sigma:
        distance = np.abs(voxels[:, None] - voxels) / sigma
        gaussian = np.exp(-(distance**2) / 2) * (distance < _GAUSSIAN_RADIUS)
        weights = weights @ (gaussian / gaussian.sum(1, keepdims=True))
    return weights.astype(np.float32)
