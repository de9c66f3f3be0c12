"""Still series, and the same series with a known movement."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy import ndimage

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Preparation
from bss_gui.core.progress import reporting_to
from bss_gui.methods.preparation.steps import prepare


def prepared(data, progress=None, **settings):
    data = data if isinstance(data, Dataset) else Dataset(data)
    with reporting_to(progress):
        inputs = prepare(data, Preparation(**settings))
    return inputs.normalised, inputs.corrections.checks


def data_and_corrections(inputs):
    return inputs.normalised, inputs.corrections


@cache
def still(name):
    data = bss_gui.example(name)
    return data.with_channels(range(0, data.n_channels, 3)) if name == "perfusion" else data


def uptake(seed=0, count=10, side=112):
    """Textured tissue in which some patches light up."""
    rng = np.random.default_rng(seed)
    fine, broad = (ndimage.gaussian_filter(rng.normal(size=(side, side)), w) for w in (2.5, 6))
    tissue, patches = 1 + np.tanh(fine / fine.std()), np.clip(broad / broad.std() - 0.8, 0, 1)
    frames = tissue + np.linspace(0, 3, count)[:, None, None] * patches
    return Dataset((frames + 0.02 * rng.normal(size=frames.shape)).astype(np.float32))


def shifted(data, shifts):
    frames = [
        ndimage.shift(*pair, mode="nearest") for pair in zip(data.values, shifts, strict=True)
    ]
    return replace(data, stored=np.array(frames))


def turned(data, angles):
    frames = [
        ndimage.rotate(frame, angle, (-2, -1), reshape=False, mode="nearest")
        for frame, angle in zip(data.values, angles, strict=True)
    ]
    return replace(data, stored=np.array(frames))


def breathing(data, depths):
    """The upper part moves up and down, and the lower part stays."""
    y, x = np.indices(data.grid)
    share = 0.5 - 0.5 * np.tanh((y / data.grid[0] - 0.5) * 6)
    frames = [
        ndimage.map_coordinates(frame, [y + depth * share, x], mode="nearest")
        for frame, depth in zip(data.values, depths, strict=True)
    ]
    return replace(data, stored=np.array(frames))


def every_third(data, amount):
    """A movement for each frame, such that most stay in place."""
    return np.multiply.outer(np.arange(data.n_channels) % 3 == 1, amount).astype(float)


def error(found, truth):
    """Away from the rim, where a moved frame has no data."""
    inner = (..., slice(12, -12), slice(12, -12))
    return np.sqrt(np.nanmean((found.values[inner] - truth.values[inner]) ** 2))
