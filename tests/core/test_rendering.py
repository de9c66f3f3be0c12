import numpy as np
import pytest

from bss_gui.core.colour_maps import COLOUR_MAPS, colour_table, lightness
from bss_gui.core.dataset import Dataset
from bss_gui.core.rendering import (
    ColourScale,
    composite,
    default_threshold,
    display_limits,
    overlay_strongest,
    round_limits,
)
from bss_gui.core.result import PALETTE
from bss_gui.core.subject_box import subject_box


def test_levels_ignore_hot_pixels_but_not_sparse_maps(rng):
    image = rng.random(1_000_000)
    image[:3] = 1e9, np.nan, np.inf
    assert 0.9 < display_limits(image)[1] <= 1
    sparse = np.zeros(1_000_000)
    sparse[1] = 5
    assert display_limits(sparse) == (0, 5)
    assert display_limits(np.full(4, np.nan)) == (0, 1)


def test_colours_add_and_the_threshold_uncovers_the_anatomy():
    layers = np.array([[[1, 0.1]], [[1, 0]]]), ["#ff0000", "#0000ff"], [(0, 1)] * 2
    assert composite(*layers)[0, 0].tolist() == [255, 0, 255]
    scales = [
        ColourScale((0, high), colour, 0.2) for high, colour in zip((2, 1), layers[1], strict=True)
    ]
    blended = overlay_strongest(np.full((1, 2, 3), 9, np.uint8), list(layers[0]), scales, 1)
    assert blended[0].tolist() == [scales[1].over_anatomy.table[255].tolist(), [9, 9, 9]]


@pytest.mark.parametrize("name", [*COLOUR_MAPS, *PALETTE])
def test_lightness_rises_evenly(name):
    steps = lightness(colour_table(name))
    # The published maps are even in CAM02-UCS, which is a few units from L*.
    assert abs(steps - np.linspace(steps[0], steps[-1], 256)).max() < 7
    assert steps[-1] - steps[0] > 55


@pytest.mark.parametrize("share", [0.003, 0.03, 0.3])
@pytest.mark.parametrize("scale", [1e-4, 1e5])
def test_the_first_threshold_keeps_the_lesion_and_leaves_normal_tissue(rng, share, scale):
    lesion = rng.random(50_000) < share
    values = scale * np.where(lesion, rng.normal(1, 0.1, lesion.shape), rng.random(50_000) / 3)
    assert np.mean((values > default_threshold(values)) != lesion) < share / 20


def test_bright_vessels_do_not_hide_a_fainter_lesion(rng):
    normal, lesion = rng.exponential(25, 47_000), rng.normal(400, 40, 2500)
    threshold = default_threshold(np.r_[normal, lesion, rng.normal(1500, 100, 200)])
    assert np.mean(lesion > threshold) > 0.95 and np.mean(normal > threshold) < 0.005


@pytest.mark.parametrize(
    ("levels", "expected"),
    [((0, 5.03e6), (0, 5.1e6)), ((-23.6, 46.8), (-24, 47)), ((0, 0.3), (0, 0.3))],
)
def test_limits_widen_to_round_numbers(levels, expected):
    assert round_limits(levels) == expected


def test_nan_is_no_number():
    scale, values = ColourScale((0, 1), "viridis"), np.array([np.nan, 0])
    assert scale.paint(values).any(1).tolist() == [False, True]
    painted = scale.paint_over(np.full((2, 3), 9, np.uint8), values, 1)
    assert painted.tolist() == [[9, 9, 9], scale.table[0].tolist()]


def test_the_box_holds_the_subject_and_little_air(rng):
    images = rng.rayleigh(2, (3, 300, 400))
    images[:, 100:200, 50:150] += 100
    images[:, 200:230, 50:150] += 25
    rows, columns = subject_box(Dataset(images))
    assert 85 <= rows.start <= 100 and 230 <= rows.stop <= 245
    assert 35 <= columns.start <= 50 and 150 <= columns.stop <= 165
    for airless in (images + 50, 0 * images, np.nan * images):
        assert subject_box(Dataset(airless)) == (slice(0, 300), slice(0, 400))
