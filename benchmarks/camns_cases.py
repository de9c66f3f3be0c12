"""Generated mixtures with known sources."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

Rng = np.random.Generator
Case = tuple[np.ndarray, np.ndarray]  # Sources (n, *grid) and mixtures (m, *grid).
GRID = (128, 128)


def field(rng: Rng, width: float, grid: tuple[int, ...] = GRID) -> np.ndarray:
    smooth = gaussian_filter(rng.standard_normal(grid), width)
    return smooth / smooth.std()


def blobs(rng: Rng, n: int, width: float = 4, grid: tuple[int, ...] = GRID) -> np.ndarray:
    return np.array([np.maximum(field(rng, width, grid) + 0.3, 0) for _ in range(n)])


def generated_pictures(n: int) -> np.ndarray:
    """8-bit scenes of overlapping shaded discs. Like portraits, they share a layout."""
    rng = np.random.default_rng(2007)
    rows, columns = np.indices(GRID)
    light = 0.6 + 0.4 * np.exp(-(np.hypot(rows - 64, columns - 64) ** 2) / 40**2)
    pictures = np.full((n, *GRID), 0.5)
    for picture in pictures:
        for radius in np.geomspace(40, 3, 120):
            row, column = rng.uniform(0, GRID)
            picture[np.hypot(rows - row, columns - column) < radius] = rng.random()
        picture[:] = gaussian_filter(picture, 0.7) * light * (1 + 0.08 * field(rng, 1))
    return np.round(255 * pictures.clip(0, 1)) / 255


def pictures_in(folder: Path) -> np.ndarray:
    """The folder's pictures in grey, cropped to a common size."""
    import imageio.v3 as iio

    endings = (".bmp", ".png", ".jpg", ".jpeg", ".tif", ".tiff")
    files = sorted(file for file in folder.iterdir() if file.suffix.lower() in endings)
    if len(files) < 3:
        raise SystemExit(f"{folder} holds {len(files)} pictures, and three are needed.")
    pictures = [iio.imread(file, plugin="pillow", mode="F") for file in files[:3]]
    height, width = np.min([picture.shape for picture in pictures], axis=0)
    return np.array([picture[:height, :width] / picture.max() for picture in pictures], float)


def overlaid(rng: Rng, sources: np.ndarray, channels: int, snr_db: float | None) -> Case:
    """The paper's experiment: unit row sums, Gaussian noise, and negatives set to zero."""
    mixing = rng.random((channels, len(sources)))
    clean = np.tensordot(mixing / mixing.sum(1, keepdims=True), sources, 1)
    if snr_db is None:
        return sources, clean
    sigma = np.sqrt((clean**2).mean((1, 2), keepdims=True) / 10 ** (snr_db / 10))
    return sources, np.maximum(clean + sigma * rng.standard_normal(clean.shape), 0)


def spin_echo_head(rng: Rng, tr_te_ms: list[tuple[int, int]], snr_db: float) -> Case:
    """Fluid, grey and white matter at 1.5 T, as magnitude images with air around them."""
    rows, columns = np.indices(GRID)
    head = np.hypot((rows - 64) / 60, (columns - 64) / 48) < 1
    tissues = np.digitize(field(rng, 5), [-1, 0.2])
    sources = np.array([gaussian_filter(1.0 * (tissues == i), 0.8) * head for i in range(3)])
    density, t1, t2 = np.array([[1, 0.86, 0.77], [2569, 833, 500], [329, 83, 70]])
    mixing = np.array([density * (1 - np.exp(-tr / t1)) * np.exp(-te / t2) for tr, te in tr_te_ms])
    clean = np.tensordot(mixing, sources, 1)
    sigma = np.sqrt((clean[:, head] ** 2).mean() / 10 ** (snr_db / 10))
    real, imaginary = sigma * rng.standard_normal((2, *clean.shape))
    return sources, np.hypot(clean + real, imaginary)


def perfusion(rng: Rng, snr_db: float) -> Case:
    """Thirty frames of enhancement in plasma, and in fast and slow tissue."""
    fields = [0.5 * (field(rng, 2) - 1.5), field(rng, 6), field(rng, 8) + 0.6]
    minutes = np.arange(1, 31) / 6
    plasma = 6 * np.exp(-(((minutes - 0.33) / 0.15) ** 2)) + 1.2 * np.exp(-0.17 * minutes)
    tissue = [
        k_trans * np.convolve(plasma, np.exp(-k_ep * minutes))[:30] / 6
        for k_trans, k_ep in [(0.6, 1.6), (0.12, 0.2)]
    ]
    return noisy(rng, np.maximum(fields, 0), np.array([plasma, *tissue]).T, snr_db)


def noisy(
    rng: Rng, sources: np.ndarray, mixing: np.ndarray | int, snr_db: float, spread: float = 1
) -> Case:
    """`mixing` may be a number of random channels. Their noise differs by up to `spread` times."""
    if isinstance(mixing, int):
        mixing = rng.random((mixing, len(sources)))
    clean = np.tensordot(mixing, sources, 1)
    sigma = np.sqrt((clean**2).mean() / 10 ** (snr_db / 10))
    sigmas = sigma * spread ** rng.uniform(-0.5, 0.5, len(clean))
    return sources, clean + (sigmas * rng.standard_normal(clean.T.shape)).T


def _rare(rng: Rng) -> Case:
    spots = field(rng, 2)
    spots = np.maximum(spots - np.quantile(spots, 0.99), 0)
    return noisy(rng, np.array([*blobs(rng, 2), 3 * spots / spots.max()]), 12, 25)


def _photons(rng: Rng) -> Case:
    sources = blobs(rng, 3)
    mixing = np.exp(-(((np.arange(12)[:, None] - [3, 5.5, 8]) / 2.5) ** 2))
    clean = np.tensordot(mixing, sources, 1)
    return sources, rng.poisson(100 * clean / clean.max()).astype(float)


THREE_CONTRASTS = [(500, 12), (3300, 35), (3300, 120)]
TWELVE_CONTRASTS = [(tr, te) for tr in (300, 700, 1500, 4000) for te in (12, 60, 120)]

SIMULATED: dict[str, Callable[[Rng], Case]] = {
    "Head, 3 contrasts, 40 dB": lambda rng: spin_echo_head(rng, THREE_CONTRASTS, 40),
    "Head, 12 contrasts, 30 dB": lambda rng: spin_echo_head(rng, TWELVE_CONTRASTS, 30),
    "Perfusion, 20 dB": lambda rng: perfusion(rng, 20),
    "Perfusion, 10 dB": lambda rng: perfusion(rng, 10),
    "A finely textured source": lambda rng: noisy(
        rng, np.array([*blobs(rng, 2), 2 * rng.random(GRID) ** 2]), 12, 25
    ),
    "A source in 1% of the pixels": _rare,
    "A source 20 times dimmer": lambda rng: noisy(rng, (blobs(rng, 3).T * [1, 1, 0.05]).T, 12, 35),
    "A coil's gradient": lambda rng: noisy(rng, blobs(rng, 3) * np.linspace(0.2, 2, 128), 12, 25),
    "Photon noise": _photons,
    "Unequal noise": lambda rng: noisy(rng, blobs(rng, 3), 12, 20, spread=10),
    "A volume": lambda rng: noisy(rng, blobs(rng, 3, 3, (16, 32, 32)), 12, 25),
    "Spectra": lambda rng: noisy(rng, blobs(rng, 3, 10, (2000,)) ** 2, 10, 25),
    "Ten sources": lambda rng: noisy(rng, blobs(rng, 10), 30, 30),
}
