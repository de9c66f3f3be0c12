"""Maps as shares of the signal."""

from typing import Any

import numpy as np

from bss_gui.core.result import Result


def shares_of(sources: np.ndarray, mixing: np.ndarray | None) -> np.ndarray:
    """The part of the fitted signal, summed over channels, that each of (n, ...) explains."""
    parts = np.abs(sources)
    if mixing is not None:
        parts *= np.abs(mixing).sum(0).astype(parts.dtype).reshape(-1, *[1] * (parts.ndim - 1))
    total = parts.sum(0)
    return np.divide(parts, total, out=parts, where=total > 0)


def share_maps(result: Result, index: tuple[Any, ...] = ()) -> np.ndarray:
    """Shares at `index` of the grid. They add to 1, but are 0 where there is only background."""
    shares = shares_of(result.sources[(slice(None), *index)], result.mixing)
    # A fit on a region says nothing of where the background is.
    if result.fit.foreground is not None and result.fit_mask is None:
        shares *= result.fit.foreground[index]
    return shares
