"""Arrays are read in the right axis order, or refused with the call that settles it."""

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from tests.workflow import studies

# The shapes (x, y, z, channels) that `get_fdata` gives for common scans.
NIBABEL_SHAPES = [
    (194, 110, 1, 56), (64, 64, 30, 200), (96, 96, 60, 64), (91, 109, 91, 200), (182, 218, 182, 4),
    (128, 128, 30, 30), (64, 64, 64, 64), (12, 12, 4, 6), (60, 50, 6), (40, 40, 25), (64, 64, 200),
    (194, 110, 100), (500, 20), (500, 200),
]  # fmt: skip
CHANNELS_FIRST = [
    (56, 1, 110, 194), (200, 30, 64, 64), (40, 40, 160, 160), (4, 182, 218, 182), (156, 95, 95),
    (56, 110, 194), (8, 2, 24, 20), (8, 24, 20), (200, 40, 64, 48), (3, 5000),
]  # fmt: skip


@pytest.mark.parametrize("shape", NIBABEL_SHAPES)
def test_an_array_that_may_have_its_channels_last_is_refused(shape):
    with pytest.raises(BssError, match="channel_axis=-1"):
        bss_gui.separate(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("shape", CHANNELS_FIRST)
def test_an_array_with_its_channels_clearly_first_is_accepted(shape):
    assert bss_gui.load(np.zeros(shape, np.uint8)).stored.shape == shape


@pytest.mark.parametrize("axis", [0, 1, 3, -1])
def test_the_channel_axis_settles_the_layout(axis):
    values = studies.mixtures()
    result = bss_gui.separate(np.moveaxis(values, 0, axis), n_sources=3, channel_axis=axis)
    np.testing.assert_array_equal(result.sources, bss_gui.separate(values, n_sources=3).sources)


def test_a_sampling_rate_beside_an_array_allows_filters_and_recipes(tmp_path):
    tones = studies.tones()
    expected = bss_gui.separate(tones, "mcca", high_pass=2)
    reading = {"sample_rate": 1000, "channel_axis": 1}
    result = bss_gui.separate(tones.values.T, "mcca", high_pass=2, **reading)
    np.testing.assert_array_equal(result.sources, expected.sources)
    bss_gui.export(result, tmp_path)
    again = bss_gui.run_recipe(tmp_path, tones.values.T, **reading)
    np.testing.assert_array_equal(again.sources, expected.sources)


def test_an_array_with_echo_times_can_be_measured():
    times = np.arange(10.0, 70, 10)
    values = np.ones((20, 20, 1)) * 1000 * np.exp(-times / 60)
    data = bss_gui.load(values, channel_axis=-1, channel_times=times, axis_kind="echo_time")
    np.testing.assert_allclose(bss_gui.quantify(data, "t2").maps["t2"], 60, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"channel_axis": 4}, "no axis 4"), ({"sample_rate": 5}, "for signals"),
     ({"variable": "x"}, "does not apply"), ({"rate": 5}, "no setting")],
)  # fmt: skip
def test_options_that_cannot_apply_are_refused(options, message):
    with pytest.raises(BssError, match=message):
        bss_gui.load(studies.mixtures(), **options)


@pytest.mark.parametrize("shape", [(12, 12, 1), (12, 12, 12), (12, 10, 3)])
def test_a_mask_in_nibabels_order_is_refused_and_both_remedies_work(shape, rng, tmp_path):
    image = nib.Nifti1Image((rng.random((*shape, 1)) + 1) * [1, 2, 3, 4], np.diag([2, 2, 3, 1]))
    image.to_filename(path := tmp_path / "scan.nii")
    data, mask = bss_gui.load(path), nib.load(path).get_fdata()[..., 0] > 1.3
    suspect = [(image, np.ascontiguousarray(mask)), (data, mask), (data, mask.squeeze())]
    suspect += [(source, np.ascontiguousarray(mask.squeeze())) for source in (data, path)]
    for source, array in suspect:
        with pytest.raises(BssError, match="nibabel's axis order"):
            bss_gui.separate(source, mask=array)
    for source, given in [
        (image, nib.Nifti1Image(mask.astype("float32"), image.affine)),
        (image, bss_gui.to_nibabel(data, mask.T)),
        (data, data.values[0] > 1.3),
        (path, data.values[0] > 1.3),
    ]:
        result = bss_gui.separate(source, "nmf", n_sources=1, mask=given)
        np.testing.assert_array_equal(result.mask, mask.T)


@pytest.mark.parametrize("shape", [(12, 12, 1), (12, 12, 12)])
def test_a_box_on_a_square_grid_needs_a_sign_of_its_order(shape, rng, tmp_path):
    image = nib.Nifti1Image((rng.random((*shape, 1)) + 1) * [1, 2, 3, 4], np.diag([2, 2, 3, 1]))
    image.to_filename(path := tmp_path / "scan.nii")
    data = bss_gui.load(path)
    box = np.zeros(data.grid, bool)
    box[..., 2:, :5] = True
    with pytest.raises(BssError, match="nibabel's axis order"):
        bss_gui.separate(path, mask=box.squeeze())
    np.testing.assert_array_equal(bss_gui.separate(data, "nmf", n_sources=1, mask=box).mask, box)
