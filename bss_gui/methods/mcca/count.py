"""How many sources the mixtures hold. In doubt, there are as many as channels."""

import numpy as np

from bss_gui.core.limits import MAX_SOURCES
from bss_gui.methods.mcca.components import legendre_products, orthonormal, thinned
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.sampling.blocks import mean_square_steps

GAP = 4.0  # From the weakest source down to a floor of noise.
FLOOR_SPREAD = 2.5
MANY_CHANNELS = 12
FAINT = 0.02
UNEXPLAINED = 0.01


def count_sources(mixtures: Mixtures, *, nonlinear: bool) -> int:
    mixtures = mixtures.first(32_768)
    structure = _structure(mixtures.white, mixtures)
    n = min(_above_noise(mixtures, structure), MAX_SOURCES)
    if nonlinear:
        fewer = (k for k in range(2, min(n, 5)) if _explains_the_rest(mixtures, structure, k, n))
        n = next(fewer, n)
    return n


def _structure(rows: np.ndarray, mixtures: Mixtures) -> np.ndarray:
    """Each row's largest autocovariance, in size, over the shortest lags."""
    layout = mixtures.layout
    steps = [mean_square_steps(rows, layout, offset).mean(1) for offset in layout.offsets()[:4]]
    return np.abs(rows.var(1) - steps).max(0)


def _above_noise(mixtures: Mixtures, structure: np.ndarray) -> int:
    """Noise is weak components with no structure, a level floor after a gap, or a faint tail."""
    rank, n_samples = mixtures.rank, len(mixtures.positions)
    sizes = mixtures.spectrum[:rank]
    structured = np.flatnonzero(structure > max(0.1, 5 / np.sqrt(n_samples)))
    n = int(structured[-1]) + 1 if structured.size else rank
    if n == rank - 1 and sizes[n] > sizes[n - 1] / GAP:
        n = rank  # One source may be white.
    floors = (
        k
        for k in range(2, min(n, rank - 1))
        if sizes[k - 1] > GAP * sizes[k] and sizes[k] < FLOOR_SPREAD * sizes[-1]
    )
    n = next(floors, n)
    if rank >= MANY_CHANNELS and (typical := np.median(sizes)) < FAINT:
        n = min(n, int(np.count_nonzero(sizes > GAP * typical)))
    return max(n, min(rank, 2))


def _explains_the_rest(mixtures: Mixtures, structure: np.ndarray, k: int, n: int) -> bool:
    """Whether components k to n are functions of the first k: the bends of a curved mixing."""
    degree = {2: 8, 3: 6, 4: 4}[k]
    leading, rest = np.arcsinh(mixtures.white[:k]), mixtures.white[k:n]
    functions = legendre_products(leading / np.abs(leading).max(1, keepdims=True), degree)
    if thinned(rest).shape[1] < 20 * len(functions):
        return False
    functions = orthonormal(functions)
    left = _structure(rest - rest @ functions.T @ functions, mixtures)
    weights = mixtures.spectrum[k:n] ** 2
    return bool(weights @ left < UNEXPLAINED * (weights @ structure[k:n]))
