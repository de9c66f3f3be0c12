"""Positions spread evenly over a region, for pictures and summaries that must not flicker."""

import numpy as np


def spread_positions(region: np.ndarray | None, total: int, count: int) -> np.ndarray:
    """At most `count` flat positions, spread evenly over a boolean region or over everything."""
    if region is None:
        return _spread(total, count)
    tried = _spread(total, 4 * count)
    found = tried[region.reshape(-1)[tried]]
    if len(found) < count // 2:
        found = np.flatnonzero(region)
    return found[_spread(len(found), count)]


def _spread(total: int, count: int) -> np.ndarray:
    if total <= count:
        return np.arange(total)
    jitter = np.random.default_rng(0).random(count)
    return ((np.arange(count) + jitter) * (total / count)).astype(np.intp)
