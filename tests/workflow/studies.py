"""Tiny scans of several subjects, with known sources."""

from dataclasses import replace

import nibabel as nib
import numpy as np

import bss_gui
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.separation import adjust

GRID = (2, 24, 20)
STEPS = np.linspace(0, 1, 8)
SIGNATURES = np.transpose([np.exp(-5 * STEPS), 0.1 + 0.9 * STEPS, np.exp(-20 * (STEPS - 0.5) ** 2)])
NAMES = ("Early", "Late", "Middle")
COLOURS = ("#112233", "#445566", "#778899")


def true_maps(seed):
    """Each source has a band of its own, and all three mix in the rest."""
    maps = np.random.default_rng(seed).uniform(0.2, 1, (3, *GRID))
    for i in range(3):
        maps[np.arange(3) != i, :, 4 * i : 4 * i + 4] = 0
    return 100 * maps


def mixtures(seed=0, signatures=SIGNATURES):
    return np.tensordot(signatures, true_maps(seed), 1).astype(np.float32)


def write_nifti(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    nib.save(nib.Nifti1Image(values.T.astype(np.float32), np.diag([2.0, 2, 5, 1])), path)
    return path


def read_nifti(path):
    return np.asarray(nib.load(path, mmap=False).dataobj).T


def write_scan(path, seed=0, signatures=SIGNATURES):
    return write_nifti(path, mixtures(seed, signatures))


def left_half():
    mask = np.zeros(GRID, bool)
    mask[..., :10] = True
    return mask


def named_run(data, order=(0, 1, 2), **keywords):
    """A run adjusted to the true signatures, with names and colours to match."""
    result = bss_gui.separate(data, n_sources=3, **keywords)
    return replace(
        adjust(result, NonNegativeModel(SIGNATURES[:, list(order)])),
        names=tuple(NAMES[i] for i in order),
        colours=tuple(COLOURS[i] for i in order),
    )


def tones(seed=0, count=3000):
    rng, seconds = np.random.default_rng(seed), np.arange(count) / 1000
    sources = np.sin(2 * np.pi * (np.outer([11, 37.3], seconds) + rng.random((2, 1))))
    mixed = np.tanh(np.array([[1.4, 0.9], [-0.7, 1.5]]) @ sources)
    return bss_gui.Dataset(mixed + 0.003 * rng.standard_normal(mixed.shape), sample_rate=1000)
