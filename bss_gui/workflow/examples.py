"""Synthetic example datasets with known sources."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset, NativeImage
from bss_gui.core.errors import BssError

Rng = np.random.Generator


def _smooth_noise(rng: Rng, shape: tuple[int, ...], sigma: float | tuple[float, ...]) -> np.ndarray:
    """Gaussian-filtered white noise with unit variance."""
    from scipy.ndimage import gaussian_filter

    field = gaussian_filter(rng.standard_normal(shape), sigma)
    return field / field.std()


def _soft_mask(distance: np.ndarray, edge: float = 0.03) -> np.ndarray:
    """A soft mask that is 1 for distances below 1, with a linear edge to mimic partial volume."""
    return np.clip((1 - distance) / edge + 0.5, 0, 1)


def _with_rician_noise(rng: Rng, clean: np.ndarray, sigma: float) -> np.ndarray:
    """Add complex Gaussian noise and take the magnitude, as an MRI scanner does."""
    real, imaginary = sigma * rng.standard_normal((2, *clean.shape))
    return np.hypot(clean + real, imaginary).astype(np.float32)


def _perfusion(rng: Rng) -> Dataset:
    """A DCE-MRI slice with three sources: static tissue, fast washout and slow enhancement."""
    y, x = np.mgrid[-1:1:160j, -1:1:160j]
    body = _soft_mask(np.hypot(x / 0.92, y / 0.74))
    lesion = np.hypot((x - 0.3) / 0.34, (y + 0.12) / 0.3) + 0.05 * _smooth_noise(rng, x.shape, 5)
    core, tumour = _soft_mask(lesion / 0.62, 0.5), _soft_mask(lesion, 0.15)
    vessels = sum(
        _soft_mask(np.hypot(x - cx, y - cy) / radius, 0.3)
        for cx, cy, radius in [(-0.42, 0.2, 0.11), (-0.2, 0.42, 0.06), (-0.5, -0.25, 0.05)]
    )
    texture = np.clip(_smooth_noise(rng, x.shape, 6) - 0.4, 0, 1)
    gland = 0.3 * texture * body * (1 - tumour - vessels)
    fast, slow = tumour - core + vessels, core + gland
    static = (body - fast - slow) * (0.85 + 0.06 * _smooth_noise(rng, x.shape, 2))
    truth = np.maximum([static, fast, slow], 0)
    seconds = np.arange(24) * 12.0
    since_injection = np.maximum(seconds - 24, 0)
    curves = [
        np.full(24, 0.5),
        0.25 + 1.3 * (1 - np.exp(-since_injection / 16)) * np.exp(-since_injection / 150),
        0.25 + 0.85 * (1 - np.exp(-since_injection / 170)),
    ]
    return Dataset(
        _with_rician_noise(rng, 1000 * np.tensordot(np.transpose(curves), truth, 1), 14),
        spacing=(1.5, 1.5),
        channel_names=tuple(f"Frame {i + 1}" for i in range(24)),
        axis=ChannelAxis("time", tuple(seconds.tolist())),
        acquisition=Acquisition((ScanParameters(repetition_time=4, flip_angle=20),) * 24),
        truth=truth,
    )


def _head_tissues(rng: Rng) -> np.ndarray:
    """The fractions of CSF, grey matter and white matter, as (3, slices, rows, columns)."""
    z, y, x = np.mgrid[-0.6:0.6:24j, -1:1:128j, -1:1:112j]
    radius = np.sqrt((x / 0.86) ** 2 + (y / 0.92) ** 2 + (z / 0.85) ** 2)
    folds = _smooth_noise(rng, x.shape, (1.5, 3, 3))
    brain = _soft_mask((radius + 0.03 * np.maximum(folds, 0)) / 0.93, 0.04)
    offset = np.abs(x) - 0.12 - 0.7 * y**2
    ventricles = _soft_mask(np.sqrt((offset / 0.08) ** 2 + (y / 0.38) ** 2 + (z / 0.3) ** 2), 0.25)
    white = _soft_mask((radius + 0.06 * folds) / 0.72, 0.08) * (1 - ventricles)
    grey = np.maximum(brain - white - ventricles, 0)
    return np.array([np.maximum(_soft_mask(radius) - white - grey, 0), grey, white])


def _head(rng: Rng) -> Dataset:
    """A spin-echo head volume in six contrasts, mixed from CSF, grey matter and white matter."""
    truth = _head_tissues(rng)
    # The proton density, T1 (ms) and T2 (ms) of CSF, grey matter and white matter.
    density, t1, t2 = np.array([[1, 0.86, 0.77], [2569, 833, 500], [329, 83, 70]])
    timings = [(tr, te) for tr in (400, 1200, 4000) for te in (12, 100)]
    mixing = [density * (1 - np.exp(-tr / t1)) * np.exp(-te / t2) for tr, te in timings]
    scans = tuple(
        ScanParameters(repetition_time=tr, echo_time=te, sequence="spin echo") for tr, te in timings
    )
    affine = np.array([[0, 0, -1.6, 89], [0, -1.6, 0, 102], [4.5, 0, 0, -52], [0, 0, 0, 1]])
    return Dataset(
        _with_rician_noise(rng, 1000 * np.tensordot(mixing, truth, 1), 3),
        affine=affine,
        acquisition=Acquisition(scans, is_series=False),
        channel_names=tuple(f"TR {tr}, TE {te}" for tr, te in timings),
        truth=truth,
    )


def _echoes(rng: Rng) -> Dataset:
    """One slice of the head in 16 spin echoes, for T2 mapping."""
    truth = _head_tissues(rng)[:, 12]
    # The proton density and T2 (ms) of CSF, grey matter and white matter.
    density, t2 = np.array([[1, 0.86, 0.77], [400, 100, 70]])
    echo_times = np.arange(1, 17) * 15.0
    decays = density * np.exp(-echo_times[:, None] / t2)
    return Dataset(
        _with_rician_noise(rng, 1000 * np.tensordot(decays, truth, 1), 2),
        spacing=(1.6, 1.6),
        channel_names=tuple(f"Echo {i + 1}" for i in range(16)),
        axis=ChannelAxis("echo_time", tuple(echo_times.tolist())),
        acquisition=Acquisition((ScanParameters(sequence="spin echo"),) * 16),
        truth=truth,
    )


def _exam(rng: Rng) -> Dataset:
    """A head with a tumour in four contrasts, each with its own grid, position and bias field."""
    from bss_gui.io.discovery.reference_grid import on_reference_grid
    from bss_gui.workflow.example_exam import make_example_exam

    exam = make_example_exam(int(rng.integers(1 << 31)))
    names = [contrast.name for contrast in exam.contrasts]
    template = Dataset(
        np.zeros((len(names), 1, 1, 1)),
        channel_names=tuple(names),
        acquisition=replace(Acquisition.from_columns(contrast=names), is_series=False),
        truth=exam.tissue_fractions,
    )
    images = [NativeImage(contrast.values, contrast.affine) for contrast in exam.contrasts]
    return on_reference_grid(template, images, reference=0)


def _pictures(rng: Rng) -> Dataset:
    """Three noise-free linear mixtures of three pictures."""
    y, x = np.mgrid[-1:1:192j, -1:1:192j]
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    flower = _soft_mask(radius / (0.55 + 0.3 * np.cos(7 * angle)), 0.1) * (1 - 0.6 * radius)
    tiles = np.clip(4 * np.sin(7 * (x + 0.3 * y)) * np.sin(7 * (y - 0.3 * x)), 0, 1) * (x + 2) / 3
    clouds = np.clip(0.35 + 0.3 * _smooth_noise(rng, x.shape, 7), 0, 1)
    truth = np.array([flower, tiles, clouds])
    mixing = np.array([[0.5, 0.3, 0.2], [0.25, 0.45, 0.3], [0.3, 0.2, 0.5]])
    names = tuple(f"Overlay {i + 1}" for i in range(3))
    return Dataset(np.tensordot(mixing, truth, 1), channel_names=names, truth=truth)


def _eeg(rng: Rng) -> Dataset:
    """Twenty seconds of EEG, mixed from blinks, two brain rhythms and mains hum."""
    names = ("Fp1", "Fp2", "F7", "F8", "C3", "C4", "P7", "P8", "O1", "O2")
    rate = 250
    seconds = np.arange(20 * rate) / rate
    blink_times = np.arange(1.5, 20, 3) + rng.uniform(-0.8, 0.8, 7)
    blinks = np.exp(-(((seconds - blink_times[:, None]) / 0.1) ** 2)).sum(0)
    alpha, theta = _smooth_noise(rng, (2, len(seconds)), (0, 25)) * np.sin(
        2 * np.pi * np.outer([10, 6], seconds)
    )
    truth = np.array([blinks, alpha, theta, np.sin(2 * np.pi * 50 * seconds)])
    microvolts = [  # Each row is one source's amplitude at each electrode.
        [150, 140, 55, 50, 18, 16, 5, 5, 2, 2],
        [3, 3, 4, 4, 9, 10, 18, 20, 28, 30],
        [8, 5, 14, 4, 18, 7, 9, 3, 3, 2],
        [2, 3, 1, 8, 1, 3, 1, 7, 2, 2],
    ]
    values = np.transpose(microvolts) @ truth + rng.standard_normal((len(names), len(seconds)))
    units = ("µV",) * len(names)
    return Dataset(values, sample_rate=rate, channel_names=names, channel_units=units, truth=truth)


def _tones(rng: Rng, count: int, rate: float) -> np.ndarray:
    """Two amplitude-modulated tones within ±1, as (2, count)."""
    seconds = np.arange(count) / rate
    envelope = np.clip(0.6 + 0.25 * _smooth_noise(rng, (2, count), (0, 250)), 0, 1)
    return envelope * np.sin(2 * np.pi * np.outer([11, 27.3], seconds))


def _spiral(rng: Rng) -> Dataset:
    """A nonlinear mixture in which one tone sets the angle and both set the radius."""
    truth = _tones(rng, 12_000, 1000)
    angle = 1.5 * np.pi * truth[0]
    mixtures = (truth[1] + 3 * truth[0] + 6) * np.array([np.cos(angle), np.sin(angle)])
    return Dataset(mixtures, sample_rate=1000, truth=truth)


def _saturating(rng: Rng) -> Dataset:
    """A post-nonlinear mixture: two linear mixtures of tones, each passed through tanh."""
    truth = _tones(rng, 12_000, 1000)
    mixtures = np.tanh(np.array([[1.4, 0.9], [-0.7, 1.5]]) @ truth)
    mixtures += 0.003 * rng.standard_normal(mixtures.shape)
    return Dataset(mixtures, sample_rate=1000, channel_names=("Sensor 1", "Sensor 2"), truth=truth)


@dataclass(frozen=True)
class Example:
    label: str
    help: str
    make: Callable[[Rng], Dataset]


EXAMPLES = {
    "perfusion": Example(
        "Perfusion phantom", "A lesion with fast and slow uptake, in 24 frames", _perfusion
    ),
    "head": Example("Head phantom", "Three tissues in six contrasts, as a volume", _head),
    "exam": Example("Brain exam", "A tumour in four contrasts, as they were scanned", _exam),
    "echoes": Example("Multi-echo scan", "A brain slice in 16 spin echoes", _echoes),
    "eeg": Example("EEG with blinks", "Brain rhythms, blinks and mains hum", _eeg),
    "pictures": Example("Overlaid pictures", "Three pictures on top of each other", _pictures),
    "spiral": Example("Spiral mixture", "Two tones wound into a spiral", _spiral),
    "saturating": Example("Saturating sensor", "Two tones through overloaded sensors", _saturating),
}


def example(name: str, seed: int = 0) -> Dataset:
    """A built-in data set. Its `truth` holds the sources that were mixed.

    Args:
        name: "perfusion", "head", "exam", "echoes", "eeg", "pictures", "spiral" or "saturating".
        seed: The random seed. Each value gives a different subject.

    Example:
        >>> example("head").values.shape
        (6, 24, 128, 112)
    """
    if name not in EXAMPLES:
        raise BssError(f"There is no example {name!r}. The examples are: {', '.join(EXAMPLES)}.")
    return replace(EXAMPLES[name].make(np.random.default_rng(seed)), name=EXAMPLES[name].label)
