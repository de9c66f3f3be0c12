"""Finding phase, real and imaginary volumes that a converter left unmarked among magnitudes."""

import numpy as np

from bss_gui.core.dataset import Dataset

_PATTERNS = (
    ("magnitude", "real", "imaginary"),
    ("magnitude", "phase", "real", "imaginary"),  # GE's order, as is the first.
    ("magnitude", "real", "imaginary", "phase"),
    ("magnitude", "phase"),
)
_HALF_TURNS = (
    np.pi,
    1000 * np.pi,
    4096,
)  # Radians, Philips' and GE's milliradians, Siemens' units.
_SAMPLES = 4096
_LEAST_CORRELATION = 0.98  # Coils are combined otherwise for the magnitude, so it is not exact.


def roles_by_values(data: Dataset) -> list[str] | None:
    """The role of each volume, if the values leave no doubt that some are no magnitudes."""
    count = data.n_channels
    if count == 1 or data.affine is None:
        return None
    values = data.samples(np.random.default_rng(0).integers(data.n_samples, size=_SAMPLES))
    if not values.min() < 0:
        return None
    for pattern in (each for each in _PATTERNS if count % len(each) == 0):
        groups = count // len(pattern)
        for roles in (np.tile(pattern, groups), np.repeat(pattern, groups)):
            if _fit({role: values[roles == role].ravel() for role in pattern}):
                return roles.tolist()
    return None


def _fit(parts: dict[str, np.ndarray]) -> bool:
    magnitude = parts.pop("magnitude")
    if magnitude.min() < 0 or not np.ptp(magnitude) or any(v.min() >= 0 for v in parts.values()):
        return False
    if "real" in parts:
        length = np.hypot(parts["real"], parts["imaginary"])
        return bool(np.ptp(length) and np.corrcoef(magnitude, length)[0, 1] > _LEAST_CORRELATION)
    ends = [-parts["phase"].min(), parts["phase"].max()]
    return any(np.allclose(ends, half_turn, rtol=0.02) for half_turn in _HALF_TURNS)
