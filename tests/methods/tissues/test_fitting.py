import numpy as np
import pytest

from bss_gui.core.errors import BssError
from bss_gui.methods.tissues.description import describe_tissues
from bss_gui.methods.tissues.fitting import fit_tissues

SPACING = (3, 1, 1)


def correlations(first, second):
    rows = [np.reshape(each, (len(each), -1)) for each in (first, second)]
    return np.corrcoef(*rows)[: len(first), len(first) :]


@pytest.fixture(scope="module")
def fitted(phantom):
    values, tissues = phantom()
    return values, tissues, *fit_tissues(values, spacing=SPACING)


def test_finds_more_tissues_than_channels(fitted):
    _, tissues, _, maps = fitted
    assert correlations(tissues, maps).max(1).min() > 0.8


def test_maps_are_probabilities_inside_the_subject(fitted):
    _, tissues, _, maps = fitted
    assert maps.dtype == np.float32
    assert maps.min() >= 0
    np.testing.assert_allclose(maps.sum(0), tissues.any(0), atol=1e-4)


def test_signatures_are_the_mean_intensities(fitted):
    values, tissues, model, maps = fitted
    for tissue, index in zip(tissues, correlations(tissues, maps).argmax(1), strict=True):
        np.testing.assert_allclose(model.signatures[:, index], values[:, tissue].mean(1), atol=20)


def test_the_model_reproduces_its_maps(fitted):
    values, _, model, maps = fitted
    np.testing.assert_array_equal(model.memberships(values, None, SPACING), maps)


def test_the_seed_determines_the_result(fitted):
    values, _, _, maps = fitted
    np.testing.assert_array_equal(fit_tissues(values, spacing=SPACING)[1], maps)


def test_applies_to_another_subject_with_other_gains(fitted, phantom):
    _, tissues, model, maps = fitted
    values, other_tissues = phantom((4, 64, 60), seed=1, lesions=[(20, 40), (44, 40)])
    other = model.memberships(values * np.reshape([1e-3, 7, 4e4], (3, 1, 1, 1)), None, SPACING)
    matched = other[correlations(tissues, maps).argmax(1)]
    assert correlations(other_tissues, matched).diagonal().min() > 0.8


def test_gains_and_channel_order_do_not_matter(fitted):
    values, tissues, _, maps = fitted
    changed = (values * np.reshape([1e-6, 3, 1e6], (3, 1, 1, 1)))[[2, 0, 1]]
    main = maps[correlations(tissues, maps).argmax(1)]
    assert correlations(main, fit_tissues(changed, spacing=SPACING)[1]).max(1).min() > 0.97


def test_reordering_moves_everything_together(fitted):
    values, _, model, maps = fitted
    order = [2, 0, 3]
    reordered = model.with_sources(order)
    np.testing.assert_array_equal(reordered.memberships(values, None, SPACING), maps[order])
    np.testing.assert_array_equal(reordered.signatures, model.signatures[:, order])
    np.testing.assert_array_equal(reordered.reproducibility, model.reproducibility[order])
    assert describe_tissues(reordered) == [describe_tissues(model)[index] for index in order]


def test_describes_the_contrast_pattern(fitted):
    _, tissues, model, maps = fitted
    descriptions = describe_tissues(model, ["T1w", "T2w", "FLAIR"])
    fluid, _, _, lesion = (descriptions[i] for i in correlations(tissues, maps).argmax(1))
    assert "bright on T2w" in fluid
    assert "dark on T1w" in fluid
    assert lesion.startswith("very bright on FLAIR")


def test_classes_of_noise_are_less_reproducible_than_tissues(fitted):
    _, tissues, model, maps = fitted
    noise = np.random.default_rng(0).normal(100, 5, (4, 48, 48))
    assert model.reproducibility[correlations(tissues, maps).argmax(1)].min() > 0.95
    assert fit_tissues(noise, count=8)[0].reproducibility.min() < 0.9


@pytest.mark.parametrize("count", [2, 12, 32])
def test_gives_the_requested_count(phantom, count):
    values, tissues = phantom((56, 64))
    model, maps = fit_tissues(values, count=count)
    assert len(maps) == len(model.reproducibility) == count
    np.testing.assert_allclose(maps.sum(0), tissues.any(0), atol=1e-4)


def test_one_channel(phantom):
    values, tissues = phantom(lesions=[])
    assert correlations(tissues[:3], fit_tissues(values[:1])[1]).max(1).min() > 0.75


@pytest.mark.parametrize("shared_gain", [False, True])
def test_a_long_series(phantom, shared_gain):
    decays = 200 * np.exp(-np.arange(60) / np.array([[200], [25], [10], [60]]))
    values, tissues = phantom(intensities=decays)
    model, maps = fit_tissues(values, tissues.any(0), shared_gain=shared_gain)
    assert correlations(tissues, maps).max(1).min() > 0.75
    assert model.signatures.shape == (60, len(maps))
    assert max(map(len, describe_tissues(model))) < 200


@pytest.mark.parametrize("constant", [0, 7, np.nan])
def test_a_constant_channel_is_ignored(fitted, constant):
    values, tissues, _, maps = fitted
    extended = np.concatenate([values, np.full_like(values[:1], constant)])
    np.testing.assert_allclose(fit_tissues(extended, tissues.any(0), SPACING)[1], maps, atol=1e-4)


def test_voxels_outside_one_field_of_view_use_the_other_contrasts(phantom):
    values, tissues = phantom()
    values[0, :, 36:] = values[1, :, :, 50:] = np.nan
    model, maps = fit_tissues(values, spacing=SPACING)
    np.testing.assert_allclose(maps.sum(0), tissues.any(0), atol=1e-4)
    assert correlations(tissues[1:3, :, 36:], maps[:, :, 36:]).max(1).min() > 0.8
    assert np.isfinite(model.signatures).all()


def test_only_the_fit_mask_is_learned_from(phantom):
    values, tissues = phantom()
    fit_mask = np.indices(values.shape[1:])[2] > 27
    model, maps = fit_tissues(values, spacing=SPACING, fit_mask=fit_mask)
    assert model.signatures[2].max() < values[2, tissues[3]].mean() - 40
    np.testing.assert_allclose(maps.sum(0), tissues.any(0), atol=1e-4)


@pytest.mark.parametrize("grid", [(1, 2), (3, 3), (1, 5, 4), (2, 2, 2)])
def test_tiny_images(grid):
    model, maps = fit_tissues(np.random.default_rng(0).uniform(1, 2, (2, *grid)))
    np.testing.assert_allclose(maps.sum(0), 1, atol=1e-4)
    assert np.isfinite(model.reproducibility).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 33}, "from 2 to 32"),
        ({"mask": np.ones((2, 2), bool)}, "shape"),
        ({"mask": np.zeros((8, 8), bool)}, "no voxels"),
        ({"fit_mask": np.zeros((8, 8), bool)}, "fit mask"),
        ({"spacing": (1, 1, 1)}, "voxel size"),
        ({"values": np.ones((2, 8, 8))}, "same intensity"),
        ({"values": np.ones((2, 8))}, "2-D or 3-D"),
    ],
)
def test_unusable_input_is_explained(options, message):
    values = np.random.default_rng(0).uniform(1, 2, (2, 8, 8))
    with pytest.raises(BssError, match=message):
        fit_tissues(**{"values": values, **options})


def test_other_channels_are_refused(fitted):
    values, _, model, _ = fitted
    with pytest.raises(BssError, match="3 channels"):
        model.memberships(values[:2])


def test_the_default_count_leaves_out_boundaries_and_duplicates(phantom):
    values, tissues = phantom((3, 80, 96), lesions=[(40, 26), (40, 70)])
    maps = fit_tissues(values, spacing=SPACING)[1]
    assert len(maps) <= len(tissues) + 1
    assert correlations(tissues, maps).max(1).min() > 0.85


def test_a_sharp_lesion_has_no_halo(phantom):
    values, tissues = phantom()
    labels = fit_tissues(values, count=4)[1].argmax(0)
    lesion = labels == np.bincount(labels[tissues[3]]).argmax()
    assert lesion.sum() == pytest.approx(tissues[3].sum(), rel=0.15)


def test_the_rim_where_skull_stripping_disagrees_is_left_out(phantom):
    values, tissues = phantom()
    values[0, :, :, :8] = 0
    maps = fit_tissues(values)[1]
    assert tissues[..., :8].any()
    assert not maps[..., :8].any()


def test_layers_at_the_surface_do_not_displace_deep_tissues():
    rows, columns = np.indices((3, 160, 160))[1:]
    radius = np.hypot(rows - 80, columns - 80)
    deep = (rows > 80) + 2 * (columns > 80)
    labels = np.where(radius < 66, deep, 4 + (radius - 66) // 3).astype(int).clip(max=8)
    deep_intensities = [[90, 90], [90, 120], [120, 90], [120, 120]]
    layers = [[30, 30], [200, 40], [40, 200], [200, 200], [0, 0]]
    values = np.array(deep_intensities + layers, float).T[:, labels]
    values += np.random.default_rng(0).normal(0, 4, values.shape) * (labels < 8)
    classes = fit_tissues(values, count=6)[1].argmax(0)
    assert len({np.bincount(classes[labels == label]).argmax() for label in range(4)}) == 4


def test_a_lesion_outside_a_small_field_of_view_gets_a_class(phantom):
    values, tissues = phantom()
    values[0, :, :36] = np.nan
    assert np.isnan(values[0, tissues[3]]).all()
    assert correlations(tissues, fit_tissues(values, spacing=SPACING)[1]).max(1).min() > 0.8


def test_dark_tissue_at_the_border_is_kept_if_there_is_no_air(phantom):
    values = phantom()[0][:, :, 12:44, 12:52]
    values[:, :, 10:20, -6:] *= 0.03
    np.testing.assert_allclose(fit_tissues(values)[1].sum(0), 1, atol=1e-4)


def test_noisy_air_is_left_out(phantom):
    values, tissues = phantom((3, 80, 96))
    real, imaginary = np.random.default_rng(1).normal(0, 8, (2, *values.shape))
    classified = fit_tissues(np.hypot(values + real, imaginary)[1:2])[1].any(0)
    assert classified[tissues.any(0)].mean() > 0.99
    assert classified[~tissues.any(0)].mean() < 0.04


def test_standardised_images_give_the_same_maps(fitted):
    values, tissues, _, maps = fitted
    standardised = fit_tissues((values - 110) / 40, spacing=SPACING)[1]
    np.testing.assert_allclose(standardised.sum(0), tissues.any(0), atol=1e-4)
    assert correlations(maps, standardised).max(1).min() > 0.97
