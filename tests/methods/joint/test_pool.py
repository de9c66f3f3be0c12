import numpy as np

import bss_gui
from bss_gui import Dataset
from bss_gui.methods.joint import pool
from bss_gui.methods.scoring import best_pairs, correlations

MIXING = np.array([[1, 0.2, 0.1], [0.5, 1, 0.2], [0.2, 0.6, 0.5], [0.1, 0.3, 1], [0.6, 0.1, 0.7]])


def patches(rng, absent, grid, count):
    sources = np.maximum(rng.standard_normal((3, *grid)), 0)
    sources[absent] = 0
    data = Dataset(rng.uniform(0.1, 10) * np.tensordot(MIXING, sources, 1))
    return pool.sample_subject(data, sources.any(0), count)


def test_subjects_that_each_lack_a_source_give_all_of_them_together(rng):
    grids = [(40, 50), (2, 33, 21), (64, 64)]
    subjects = [patches(rng, i, grid, 3) for i, grid in enumerate(grids)]
    whole = pool.pool_samples(subjects, subjects[0].data, equal_gains=True)
    found = bss_gui.separate(whole.data, fit_mask=whole.inside, n_sources=3).mixing
    assert min(value for *_, value in best_pairs(correlations(MIXING.T, found.T))) > 0.999


def test_the_pool_does_not_grow_with_the_number_of_data_sets(rng, monkeypatch):
    monkeypatch.setattr(pool, "POOLED_VALUES", 50_000)
    for count in (3, 12):
        subjects = [patches(rng, 0, (80, 80), count) for _ in range(count)]
        whole = pool.pool_samples(subjects, subjects[0].data, equal_gains=True)
        assert 40_000 < whole.data.stored.size <= 50_000


def test_a_small_lesion_is_among_the_few_patches_of_a_large_volume(rng):
    values = np.tensordot(MIXING[:, :2], rng.uniform(0.5, 1, (2, 10, 128, 130)), 1)
    values[:, 6, 71:78, 41:48] = MIXING[:, 2, None, None]
    data = Dataset(values + rng.normal(0, 0.02, values.shape))
    strip = pool.sample_subject(data, np.ones(data.grid, bool), 400).data.values.reshape(5, -1)
    assert strip.shape[1] < data.n_samples / 30
    assert (np.abs(strip - MIXING[:, 2:]).max(0) < 0.1).sum() >= 25
