import numpy as np
import pytest
from scipy import ndimage

from bss_gui.methods.preparation.bias_field import (
    clearly_improves,
    estimate_bias_fields,
    evaluate_field,
    remove_bias_fields,
)

CONTRASTS = np.array([[3, 11, 16], [20, 10, 7], [18, 17, 14], [1, 14, 11], [12, 4, 14]])


def phantom(grid, seed=0):
    """Five contrasts of three interleaved tissues in a cylinder, and the cylinder's mask."""
    rng = np.random.default_rng(seed)
    tissue = ndimage.gaussian_filter(rng.normal(size=(3, *grid)), (0, *[1.5] * len(grid))).argmax(0)
    *_, y, x = coordinates(grid)
    inside = np.hypot(x, y) < 0.9
    return np.abs(CONTRASTS[:, tissue] * inside + rng.normal(0, 0.1, (5, *grid))), inside


def coordinates(grid):
    return np.array(np.meshgrid(*(np.linspace(-1, 1, n) for n in grid), indexing="ij"))


def random_fields(grid, seed=0, axes=slice(None)):
    linear = coordinates(grid)[axes]
    terms = np.concatenate([linear, linear**2])
    weights = np.random.default_rng(seed).normal(0, 0.2, (5, len(terms)))
    return np.exp(np.tensordot(weights, terms, 1))


def corrected(values, *args, **options):
    return remove_bias_fields(values, estimate_bias_fields(values, *args, **options))


def log_error(found, truth, inside):
    return np.nanstd(np.log(found[:, inside] / truth[:, inside]), axis=1).max()


@pytest.mark.parametrize(
    ("grid", "spacing", "axes"),
    [
        ((64, 72), None, slice(None)),
        ((200, 220), (0.5, 0.5), slice(None)),
        ((3, 64, 64), (4, 1, 1), slice(1, None)),
        ((20, 48, 48), (5, 2, 2), slice(None)),
        ((32, 40, 40), None, slice(None)),
    ],
)
def test_smooth_fields_are_removed(grid, spacing, axes):
    clean, inside = phantom(grid)
    biased = clean * random_fields(grid, axes=axes)
    assert log_error(biased, clean, inside) > 0.1
    assert log_error(corrected(biased, spacing), clean, inside) < 0.02


def test_uniform_images_keep_their_values():
    clean, inside = phantom((64, 64))
    np.testing.assert_allclose(corrected(clean)[:, inside], clean[:, inside], rtol=0.02)


def test_a_thin_slab_has_one_field_for_all_slices():
    grid = (4, 64, 64)
    fields = estimate_bias_fields(phantom(grid)[0] * random_fields(grid), (2, 1, 1))
    field = evaluate_field(fields, 0, grid)
    np.testing.assert_allclose(field[0], field[-1], rtol=1e-5)


def test_the_result_follows_the_scale_and_order_of_the_channels():
    biased = phantom((64, 64))[0] * random_fields((64, 64))
    gains = np.array([1e-4, 1, 30, 1e5, 2])[:, None, None]
    np.testing.assert_allclose(
        corrected((biased * gains)[::-1])[::-1] / gains, corrected(biased), 1e-3
    )


def test_missing_values_stay_missing_and_do_not_disturb_the_fit():
    clean, inside = phantom((64, 64))
    biased = clean * random_fields((64, 64))
    biased[1, :30] = biased[2, :, 50:] = np.nan
    result = corrected(biased)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(biased))
    assert log_error(result, clean, inside) < 0.02


def test_an_excluded_channel_is_unchanged():
    clean, inside = phantom((64, 64))
    biased = np.float32([clean[0], *(clean * random_fields((64, 64)))[1:]])
    result = corrected(biased, exclude=[0])
    np.testing.assert_array_equal(result[0], biased[0])
    assert log_error(result, clean, inside) < 0.02


@pytest.mark.parametrize("value", [0, -1, np.nan, 5])
@pytest.mark.parametrize("grid", [(1, 1), (3, 4), (1, 400), (2, 30, 30)])
def test_featureless_images_are_unchanged(value, grid):
    values = np.full((2, *grid), value, np.float32)
    fields = estimate_bias_fields(values)
    np.testing.assert_array_equal(remove_bias_fields(values, fields), values)
    assert not clearly_improves(values, fields)


@pytest.mark.parametrize("seed", range(3))
def test_only_channels_with_different_fields_are_clearly_improved(seed):
    clean, fields = phantom((64, 64), seed)[0], random_fields((64, 64), seed)
    for values, expected in [(clean * fields, True), (clean, False), (clean * fields[0], False)]:
        assert clearly_improves(values, estimate_bias_fields(values)) == expected


def test_a_lesion_with_gradual_edges_keeps_its_contrast():
    clean, inside = phantom((96, 96))
    y, x = coordinates((96, 96))
    lesion = np.exp(-((y - 0.4) ** 2 + (x - 0.4) ** 2) / 0.1)
    diseased = clean * (1 + 0.5 * lesion)
    assert log_error(corrected(diseased), diseased, inside) < 0.2 * log_error(
        diseased, clean, inside
    )
