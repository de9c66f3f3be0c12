"""The sampler that all methods share, and the mean curve with its rule for missing values."""

import numpy as np
import pytest

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.methods.method import Problem
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.methods.sampling.foreground import screen_data
from bss_gui.methods.sampling.samples import draw_samples
from bss_gui.methods.sampling.tiles import draw_tiles
from bss_gui.methods.sampling.tiling import Tiling

NAN = np.nan
GRIDS_AND_TILES = [
    ((1000,), (1, 1, 300)),
    ((37, 50), (1, 8, 8)),
    ((5, 20, 21), (2, 8, 8)),
    ((5, 6), (1, 16, 16)),
]


@pytest.mark.parametrize("overlap", [False, True])
@pytest.mark.parametrize(("grid", "shape"), GRIDS_AND_TILES)
def test_the_tiles_cover_the_region_and_are_counted(rng, grid, shape, overlap):
    region = rng.random(grid) < 0.7
    tiling = Tiling(region, shape, overlap=overlap)
    positions, inside = tiling.draw(10_000, rng, min_samples=0)
    covered = np.unique(positions[inside]) if overlap else np.sort(positions[inside])
    np.testing.assert_array_equal(covered, np.flatnonzero(region))
    np.testing.assert_array_equal(inside.sum((1, 2, 3)), tiling.counts)


def test_overlapping_tiles_have_no_gaps_at_the_edges(rng):
    _, inside = Tiling(np.ones((5, 20, 21), bool), (2, 8, 8), overlap=True).draw(100, rng)
    assert inside.all()


@pytest.mark.parametrize("overlap", [False, True])
def test_padding_the_image_does_not_change_the_sample(rng, overlap):
    image = rng.random((40, 50)) + 1
    drawn = []
    for values in (image, np.pad(image, [(3, 9), (5, 2)])):
        tiling = Tiling(values > 0, (1, 8, 8), overlap=overlap)
        positions, inside = tiling.draw(5, np.random.default_rng(0))
        drawn.append(values.ravel()[positions[inside]])
    np.testing.assert_array_equal(*drawn)


def test_required_positions_are_always_drawn(rng):
    required = np.array([0, 4321, 9999])
    positions, _ = Tiling(np.ones((100, 100), bool), (1, 8, 8)).draw(2, rng, including=required)
    assert len(positions) <= 5 and np.isin(required, positions).all()


def test_a_mean_by_channel_keeps_incomplete_voxels():
    data = Dataset(np.array([[1, 2, 6], [NAN, NAN, 5], [NAN, NAN, NAN]]))
    np.testing.assert_array_equal(mean_curve(data, None, by_channel=True), [3, 5, NAN])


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


def test_too_few_samples_are_refused(rng):
    mask = np.arange(400).reshape(20, 20) < 6
    with pytest.raises(BssError, match="too few samples"):
        draw_samples(Problem(Dataset(rng.random((3, 20, 20))), fit_mask=mask))


def test_a_scan_that_saturates_almost_everywhere_is_still_sampled(rng):
    values = np.minimum(rng.random((20, 40, 40)), 0.8)
    samples = draw_samples(Problem(Dataset(values), fit_mask=np.ones((40, 40), bool)))
    assert samples.saturated_fraction > 0.9 and samples.count > 1500


def test_a_small_sample_cannot_show_that_a_component_is_noise(rng):
    for side, expected in ((12, 1), (60, 0)):
        tiles = draw_tiles(np.ones((side, side), bool), 10_000, rng)
        assert tiles.autocorrelation(rng.normal(size=side**2)) == pytest.approx(expected, abs=0.1)


def test_dark_speckles_in_a_subject_are_not_air(rng):
    values = rng.uniform(50, 100, (5, 80, 80))
    values[:, rng.random((80, 80)) < 0.1] = 0
    assert screen_data(Dataset(np.abs(rng.normal(values, 1))), None).foreground.all()
