"""What a linear model leaves unexplained."""

import numpy as np

from bss_gui.core.planes import Plane
from bss_gui.core.result import Result


def residual_map(result: Result, plane: Plane, mixing: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """The root mean square over channels of data minus fit, on a slice whose maps are given."""
    misfit = np.tensordot(mixing.astype(np.float32), maps, 1)
    misfit += result.fit.model.rebuild(np.zeros((len(maps), 1)))[..., None]  # Its offset, if any.
    misfit -= plane.read(result.prepared)
    inside = np.isfinite(misfit.sum(0))
    if result.mask is not None:
        inside &= plane.cut(result.mask)
    return np.where(inside, np.sqrt(np.einsum("crk,crk->rk", misfit, misfit) / len(misfit)), 0)
