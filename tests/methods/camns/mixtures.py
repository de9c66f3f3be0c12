"""Small mixtures with known sources."""

import numpy as np
from scipy import ndimage

from bss_gui.core.dataset import Dataset
from bss_gui.core.progress import reporting_to
from bss_gui.methods.camns.method import Camns
from bss_gui.methods.maps import solve_maps
from bss_gui.methods.method import Problem
from bss_gui.methods.scoring import correlation_score

GRID = (72, 72)


def blobs(rng, n, grid=GRID, width=3, level=-0.3):
    axes = tuple(range(1, len(grid) + 1))
    fields = ndimage.gaussian_filter(rng.standard_normal((n, *grid)), width, axes=axes)
    return np.maximum(fields / fields.std() - level, 0)


def with_pure_samples(rng, n, grid):
    """Values well above zero everywhere, but for one pure sample of each source."""
    sources = rng.uniform(0.1, 1, (n, *grid))
    rows = sources.reshape(n, -1)
    rows[:, rng.choice(rows.shape[1], n, replace=False)] = np.eye(n)
    return sources


def bands(channels, n):
    """Overlapping bell-shaped signatures that peak at 1."""
    offsets = np.linspace(0, 1, channels)[:, None] - np.linspace(0.15, 0.85, n)
    mixing = np.exp(-((offsets * n) ** 2)) + 0.1
    return mixing / mixing.max(0)


def mixed(rng, sources, channels=10, noise=0.05):
    clean = np.tensordot(bands(channels, len(sources)), sources, 1)
    return clean + noise * clean.std() * rng.standard_normal(clean.shape)


def separated(values, n=None, way="auto", denoise=False, progress=None, **where):
    data = Dataset(values)
    with reporting_to(progress):
        found = Camns().fit(Problem(data, {"way": way}, n, **where))
    return found, solve_maps(found.model, data, mask=where.get("mask"), denoise=denoise)


def error(sources, values, **options):
    return 1 - correlation_score(sources, separated(values, len(sources), **options)[1])


def algorithm(found):
    return found.candidate_key.partition("/")[0]


def check(found, topic):
    return next(item for item in found.checks if item.topic.startswith(topic))
