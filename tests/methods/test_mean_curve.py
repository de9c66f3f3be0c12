"""The mean curve of a set of voxels, and its rule for missing values."""

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.methods.sampling.even import mean_curve

NAN = np.nan


def test_a_voxel_with_a_missing_value_is_left_out_of_every_channel():
    data = Dataset(np.array([[1, 3, 100, 100], [2, 6, NAN, np.inf]]))
    assert mean_curve(data, None).tolist() == [2, 4]


def test_a_mostly_missing_channel_is_nan_and_costs_no_voxels():
    data = Dataset(np.array([[1, 2, 6], [NAN, NAN, 5]]))
    np.testing.assert_array_equal(mean_curve(data, None), [3, NAN])


def test_an_empty_set_gives_nan():
    assert np.isnan(mean_curve(Dataset(np.ones((2, 4))), np.zeros(4, bool))).all()


def test_masks_positions_and_subsamples_agree(rng):
    values, mask = rng.random((9, 400, 400)), rng.random((400, 400)) < 0.5
    data, expected = Dataset(values), values[:, mask].mean(1)
    np.testing.assert_allclose(mean_curve(data, mask), expected)
    np.testing.assert_allclose(mean_curve(data, np.flatnonzero(mask)), expected)
    np.testing.assert_allclose(mean_curve(data, mask, max_values=50_000), expected, atol=0.02)
