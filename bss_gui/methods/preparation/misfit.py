"""A measure of whether a correction helps, based on the residual of a low-rank approximation.

Linearly mixed data has low rank. Motion or a detector offset adds principal components, so a
correction that removes them lowers the residual.
"""

import numpy as np

MAX_COMPONENTS = 5  # Later components are mostly noise, which any interpolation reduces.


def residual_ratios(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The PCA residual energy after a correction, divided by that before it.

    Both arguments are (channels, samples). The result has one ratio for each rank from 1 to at most
    `MAX_COMPONENTS`, and a ratio below 1 is an improvement.
    """
    return _pca_residuals(after) / _pca_residuals(before)


def _pca_residuals(rows: np.ndarray) -> np.ndarray:
    """The energy that 1, 2, ... components leave unexplained, in a subsample of the data."""
    # The eigenvalues need no more than about 200 channels and 20,000 samples. An odd stride avoids
    # visiting the same columns in every row of the image.
    rows = rows[:: len(rows) // 200 + 1, :: rows.shape[1] // 20_000 | 1].astype(float)
    residuals = np.cumsum(np.linalg.eigvalsh(rows @ rows.T))[::-1]
    return np.maximum(residuals[1 : MAX_COMPONENTS + 1], 1e-9 * residuals[0])
