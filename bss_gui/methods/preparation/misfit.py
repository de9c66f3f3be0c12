"""Whether a step helps: a fault in the data takes up components of its own."""

import numpy as np

MOST_COMPONENTS = 5  # Further ones hold mostly noise, which any resampling smooths away.


def misfits_left(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """What 1, 2, ... principal components leave unexplained after a step, over that before.

    Both are (channels, samples).
    """
    return _unexplained(after) / _unexplained(before)


def _unexplained(rows: np.ndarray) -> np.ndarray:
    rows = rows[:: len(rows) // 200 + 1, :: rows.shape[1] // 20_000 | 1].astype(float)
    left = np.cumsum(np.linalg.eigvalsh(rows @ rows.T))[::-1]
    return np.maximum(left[1 : MOST_COMPONENTS + 1], 1e-9 * left[0])
