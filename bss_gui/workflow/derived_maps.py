"""Maps derived from a result: each source's share of the signal, and the residual."""

from typing import Any

import numpy as np

from bss_gui.core.planes import Plane
from bss_gui.core.result import Result


def shares_of(sources: np.ndarray, mixing: np.ndarray | None) -> np.ndarray:
    """The fraction of the fitted signal, summed over channels, due to each source (n, ...)."""
    signals = np.abs(sources)
    if mixing is not None:
        weights = np.abs(mixing).sum(0).astype(signals.dtype)
        signals *= weights.reshape(-1, *[1] * (signals.ndim - 1))
    total = signals.sum(0)
    return np.divide(signals, total, out=signals, where=total > 0)


def share_maps(result: Result, index: tuple[Any, ...] = ()) -> np.ndarray:
    """Each source's fraction of the signal at a grid index. It is 0 outside the foreground."""
    if result.fit.model.gives_memberships:  # These sum to 1 already.
        return result.sources[(slice(None), *index)]
    shares = shares_of(result.sources[(slice(None), *index)], result.mixing)
    # With a fit mask, the fit's foreground is that mask and not the whole subject.
    if result.fit.foreground is not None and result.fit_mask is None:
        shares *= result.fit.foreground[index]
    return shares


def residual_map(result: Result, plane: Plane, mixing: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The RMS over channels of data minus fit on one slice, given its maps (n, rows, columns)."""
    residual = np.tensordot(mixing.astype(np.float32), maps, 1)
    # An affine model predicts the channels' means when all its sources are zero.
    residual += result.fit.model.rebuild(np.zeros((len(maps), 1)))[..., None]
    residual -= plane.read(result.prepared)
    inside = np.isfinite(residual.sum(0))
    if result.mask is not None:
        inside &= plane.cut(result.mask)
    mean_square = np.einsum("crk,crk->rk", residual, residual) / len(residual)
    return np.where(inside, np.sqrt(mean_square), 0)
