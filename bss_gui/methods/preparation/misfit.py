"""Whether a step helps: a fault in the data takes up components of its own."""

import numpy as np

MOST_COMPONENTS = 8  # Further ones hold mostly noise, which any resampling smooths away.
NEGLIGIBLE = 0.01  # Of what one component leaves. Interpolation alone may add this much.
HARMFUL = 1.5


def misfit_left(before: np.ndarray, after: np.ndarray) -> float:
    """What a few principal components leave unexplained after a step, as a share of that before.

    Both are (channels, samples). The number of components is that which shows the gain best,
    unless another shows clear harm.
    """
    old, new = _unexplained(before), _unexplained(after)
    harm = (new / (old + NEGLIGIBLE * old[:1])).max(initial=0)
    return float(harm if harm > HARMFUL else (new / old).min(initial=1))


def _unexplained(rows: np.ndarray) -> np.ndarray:
    rows = rows[:: len(rows) // 200 + 1, :: rows.shape[1] // 20_000 | 1].astype(float)
    left = np.cumsum(np.linalg.eigvalsh(rows @ rows.T))[::-1]
    return np.maximum(left[1 : MOST_COMPONENTS + 1], 1e-9 * left[0])
