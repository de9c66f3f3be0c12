import nibabel as nib
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.io.masks import load_maps, load_mask, mask_suffixes, save_mask
from tests.io.samples import oblique_affine, save_nifti, save_nrrd, save_picture


@pytest.fixture
def data(tmp_path, rng):
    path = save_nifti(tmp_path / "scan.nii", rng.random((5, 6, 4, 2)), oblique_affine(rng))
    return bss_gui.load(path)


def affine_of(data):
    return nib.load(data.origin.files[0]).affine


@given(
    order=st.permutations(range(3)),
    flips=st.tuples(*[st.sampled_from([-1, 1])] * 3),
    shape=st.sampled_from([(4, 4, 4), (5, 6, 3), (5, 4, 1)]),
)
def test_exactly_those_voxels_in_any_orientation(tmp_path_factory, order, flips, shape):
    folder, rng = tmp_path_factory.mktemp("mask"), np.random.default_rng(0)
    affine, voxels = oblique_affine(rng), np.zeros(shape, np.uint8)
    voxels[:2, 1:4, 0] = 3
    data = bss_gui.load(save_nifti(folder / "scan.nii", rng.random((*shape, 2)), affine))
    turned = nib.Nifti1Image(voxels, affine).as_reoriented(np.transpose([order, flips]))
    for save, name in [(save_nifti, "m.nii.gz"), (save_nrrd, "m.nrrd")]:
        path = save(folder / name, np.asarray(turned.dataobj), turned.affine)
        np.testing.assert_array_equal(load_mask(path, data), voxels.T > 0)


@pytest.mark.parametrize("grid", [(50,), (6, 7), (3, 40), (40, 3), (1, 6, 7), (4, 4, 4), (3, 6, 5)])
def test_every_kind_of_mask_file_comes_back_the_same(tmp_path, rng, grid):
    affine = oblique_affine(rng) if len(grid) == 3 else None
    data = Dataset(
        rng.random((2, *grid)), affine=affine, sample_rate=10 if len(grid) == 1 else None
    )
    mask = rng.random(grid) < 0.4
    assert len(mask_suffixes(data)) >= 4
    for suffix in mask_suffixes(data):
        save_mask(mask, data, tmp_path / f"mask{suffix}")
        np.testing.assert_array_equal(load_mask(tmp_path / f"mask{suffix}", data), mask, suffix)


@pytest.mark.parametrize(
    ("values", "shift", "message"),
    [
        (np.zeros((5, 6, 4)), 0, "is empty"),
        (np.full((5, 6, 4), np.nan), 0, "is empty"),
        (np.ones((5, 6, 4)), 5, "does not overlap the data"),
        (np.pad(np.ones((1, 6, 4)), [(4, 0), (0, 0), (0, 0)]), 1, "do not overlap the centre"),
        (np.ones((5, 6, 4, 2)), 0, "2 channels"),
    ],
)
def test_refusals(tmp_path, data, values, shift, message):
    affine = affine_of(data) @ nib.affines.from_matvec(np.eye(3), [shift, 0, 0])
    with pytest.raises(BssError, match=message):
        load_mask(save_nifti(tmp_path / "m.nii", values, affine), data)


def test_masks_drawn_in_colour_or_saved_as_jpeg(tmp_path, rng):
    data, mask = Dataset(rng.random((2, 30, 40))), np.zeros((30, 40), bool)
    mask[5:14, 9:30] = True
    for name, tint in [("red.png", [255, 0, 0]), ("white.jpg", [255] * 3)]:
        path = save_picture(tmp_path / name, mask[..., None] * np.uint8(tint))
        np.testing.assert_array_equal(load_mask(path, data), mask)


def test_a_mask_is_never_saved_over_the_input_or_in_a_kind_that_cannot_hold_it(tmp_path, data):
    for name, message in [("scan.nii", "part of the input"), ("m.png", r"\.nii\.gz")]:
        with pytest.raises(BssError, match=message):
            save_mask(np.ones(data.grid, bool), data, tmp_path / name)


def test_reference_maps_from_one_file_or_several(tmp_path, data, rng):
    maps = rng.random((2, *data.grid))
    together = save_nifti(tmp_path / "truth.nii", maps.T, affine_of(data))
    apart = [save_nifti(tmp_path / f"{i}.nii", maps[i].T, affine_of(data)) for i in range(2)]
    for paths in (together, [together], apart):
        np.testing.assert_array_equal(load_maps(paths, data), maps)


def test_reference_maps_stored_as_sources_by_pixels(tmp_path, rng):
    maps = rng.random((3, 8, 9))
    scipy.io.savemat(tmp_path / "truth.mat", {"A": maps.swapaxes(1, 2).reshape(3, -1)})
    np.testing.assert_array_equal(load_maps(tmp_path / "truth.mat", Dataset(maps[:2])), maps)


def finer_grid(data, factor=3):
    """An affine with smaller voxels, whose centres include those of the data."""
    return affine_of(data) @ nib.affines.from_matvec(np.eye(3) / factor, [-1 / factor] * 3)


def test_a_mask_on_a_finer_cropped_grid_marks_the_same_anatomy(tmp_path, data):
    coarse = np.zeros((5, 6, 4), np.uint8)
    coarse[1:3, 2:5, :2] = 1
    fine = np.kron(coarse, np.ones((3, 3, 3), np.uint8))[:10, :, :9]
    mask = load_mask(save_nifti(tmp_path / "m.nii", fine, finer_grid(data)), data)
    np.testing.assert_array_equal(mask, coarse.T)


def test_a_map_on_another_grid_is_interpolated_and_unknown_outside_it(tmp_path, data):
    ramp = np.broadcast_to(10.0 + np.arange(3)[:, None, None], (3, 6, 4))
    affine = affine_of(data) @ nib.affines.from_matvec(np.eye(3), [0.25, 0, 0])
    (values,) = load_maps(save_nifti(tmp_path / "m.nii", ramp, affine), data)
    np.testing.assert_allclose(values[0, 0], [10, 10.75, 11.75, np.nan, np.nan], atol=1e-3)


def test_the_background_of_a_positive_map_is_not_mixed_into_the_tissue(tmp_path, data):
    t1 = np.zeros((15, 18, 12))
    t1[:8] = 1200
    path = save_nifti(tmp_path / "t1.nii", t1, finer_grid(data))
    (values,) = load_maps(path, data, positive=True)
    np.testing.assert_allclose(values[..., :3], 1200, rtol=1e-4)
    assert np.isnan(values[..., 4]).all()


@pytest.mark.parametrize("load", [load_mask, load_maps])
def test_another_grid_without_a_usable_position_is_refused(tmp_path, data, load):
    np.save(tmp_path / "bare.npy", np.ones((7, 8, 9)))
    with pytest.raises(BssError, match=r"bare\.npy has no position"):
        load(tmp_path / "bare.npy", data)
    with pytest.raises(BssError, match="identity matrix"):
        load(save_nifti(tmp_path / "m.nii", np.ones((5, 6, 4)), np.eye(4)), data)
