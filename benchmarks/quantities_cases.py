"""Simulated scans with their true constants. They share no formula with the fits."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, signal, special

from bss_gui.core.acquisition import Acquisition, ScanParameters
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.dataset import Dataset

TR, FLIP, RELAXIVITY, HAEMATOCRIT, T1_TISSUE, T1_BLOOD = 4.0, 20.0, 4.5, 0.42, 1200.0, 1600.0
ARRIVAL, STEP = 30.0, 0.1  # Seconds.
FINE = np.arange(0, 300, STEP)
FAST, SLOW = (0.5, 1.5, 0.05), (0.08, 0.3, 0.02)  # Ktrans and kep in 1/min, and vp.


def scan(values: np.ndarray, kind: str, axis: np.ndarray, **constants: float) -> Dataset:
    """An image of (channels, rows, columns), or one row of (channels, n) or (channels,)."""
    values = np.asarray(values)
    return Dataset(
        values if values.ndim > 2 else values.reshape(len(values), 1, -1),
        axis=ChannelAxis(kind, tuple(map(float, axis))),
        acquisition=Acquisition((ScanParameters(**constants),) * len(values)),
    )


def magnitude(rng: np.random.Generator, clean: np.ndarray, noise: float) -> np.ndarray:
    real, imaginary = rng.normal(0, noise, (2, *clean.shape))
    return np.hypot(clean + real, imaginary)


def gradient_echo(r1: np.ndarray | float, degrees: np.ndarray | float = FLIP) -> np.ndarray:
    """R1 is in 1/s."""
    e, angle = np.exp(-TR / 1000 * r1), np.radians(degrees)
    return np.sin(angle) * (1 - e) / (1 - np.cos(angle) * e)


def blood(width: float = 1) -> np.ndarray:
    """Parker's curve at the `FINE` times, in mM, stretched by `width`."""
    m = (FINE - ARRIVAL) / width / 60
    passes = sum(
        area / (spread * np.sqrt(2 * np.pi)) * np.exp(-0.5 * ((m - centre) / spread) ** 2)
        for area, centre, spread in ((0.809, 0.17046, 0.0563), (0.330, 0.365, 0.132))
    )
    return (passes + 1.05 * np.exp(-0.1685 * m) * special.expit(38.078 * (m - 0.483))) * (m >= 0)


def tissue(plasma: np.ndarray, ktrans: float, kep: float, vp: float) -> np.ndarray:
    leaked = signal.lfilter([1], [1, -np.exp(-kep / 60 * STEP)], plasma) - plasma / 2
    return vp * plasma + ktrans * leaked * STEP / 60


@dataclass(frozen=True)
class Perfusion:
    data: Dataset
    plasma: np.ndarray
    fractions: np.ndarray  # (3, rows, columns): artery, fast and slow tissue.
    ktrans: np.ndarray


def perfusion(
    seed: int = 0,
    *,
    snr: float = 20,
    frame: float = 5,
    delay: float = 0,
    mixed: bool = False,
    artery_share: float = 1,
    size: int = 64,
) -> Perfusion:
    """Two tissues and an artery under a coil's gradient. If `mixed`, 7% of voxels are pure."""
    rng, every = np.random.default_rng(seed), round(frame / STEP)
    whole = rng.uniform(0.75, 1.3) * blood(rng.uniform(0.85, 1.4))
    arriving = np.interp(FINE - delay, FINE, whole / (1 - HAEMATOCRIT))
    field = ndimage.gaussian_filter(rng.normal(size=(size, size)), 4, mode="wrap")
    field = (field - field.mean()) / field.std()
    fast = np.clip(0.5 + 0.25 * field, 0, 1) if mixed else special.ndtr(4 * (field - 0.4))
    rows, columns = np.indices(field.shape)
    lumen = artery_share * special.ndtr((3 - np.hypot(rows - size // 4, columns - size // 4)) / 0.6)
    fractions = np.array([lumen, (1 - lumen) * fast, (1 - lumen) * (1 - fast)])
    rates = [1000 / T1_BLOOD + RELAXIVITY * whole]
    rates += [1000 / T1_TISSUE + RELAXIVITY * tissue(arriving, *each) for each in (FAST, SLOW)]
    curves = gradient_echo(np.transpose(rates)[::every]) / gradient_echo(1000 / T1_TISSUE)
    clean = np.tensordot(curves, fractions, 1) * (80 + 40 * columns / size)
    values = magnitude(rng, clean, 100 / snr)
    return Perfusion(
        scan(values, "time", FINE[::every], repetition_time=TR, flip_angle=FLIP),
        whole[::every] / (1 - HAEMATOCRIT),
        fractions,
        FAST[0] * fractions[1] + SLOW[0] * fractions[2],
    )


def bolus(cbf: np.ndarray, mtt: np.ndarray, box: bool = False) -> tuple[np.ndarray, ...]:
    """DSC: the times, the artery's change in R2* and the tissues', as (frames, n)."""
    t, every = FINE[:900], 15
    since = np.maximum(t - 20, 0)
    artery = 20 * since**3 * np.exp(-since / 1.5)
    ages = (t[:, None] + STEP / 2) / mtt
    passed = signal.fftconvolve(artery[:, None], ages < 1 if box else np.exp(-ages), axes=0)
    return t[::every], artery[::every], cbf / 6000 * STEP * passed[: len(t) : every]


def percent_off(found: np.ndarray, truth: np.ndarray | float) -> float:
    """The median error. A blank counts as wholly wrong."""
    return float(np.median(np.nan_to_num(100 * np.abs(found / truth - 1), nan=100)))
