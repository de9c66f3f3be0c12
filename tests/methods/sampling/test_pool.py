import numpy as np
import pytest

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.methods.sampling import pool
from bss_gui.methods.scoring import best_pairs, correlations

MIXING = np.array([[1, 0.2, 0.1], [0.5, 1, 0.2], [0.2, 0.6, 0.5], [0.1, 0.3, 1], [0.6, 0.1, 0.7]])


def subject(rng, absent, grid):
    sources = np.maximum(rng.standard_normal((3, *grid)), 0)
    sources[absent] = 0
    return Dataset(rng.uniform(0.1, 10) * np.tensordot(MIXING, sources, 1)), None


def test_subjects_that_each_lack_a_source_give_all_of_them_together(rng):
    sets = (subject(rng, i, grid) for i, grid in enumerate([(40, 50), (2, 33, 21), (64, 64)]))
    data, inside = pool.pooled(sets, 3)
    found = bss_gui.separate(data, fit_mask=inside, n_sources=3).mixing
    assert min(value for *_, value in best_pairs(correlations(MIXING.T, found.T))) > 0.999


def test_the_pool_does_not_grow_with_the_number_of_data_sets(rng, monkeypatch):
    monkeypatch.setattr(pool, "POOLED_VALUES", 50_000)
    for count in (3, 12):
        data, _ = pool.pooled((subject(rng, 0, (80, 80)) for _ in range(count)), count)
        assert 40_000 < data.stored.size <= 50_000


def test_other_channels_are_refused(rng):
    data, _ = subject(rng, 0, (40, 40))
    with pytest.raises(BssError, match="same channels"):
        pool.pooled([(data, None), (data.with_channels([0, 1, 2]), None)], 2)
