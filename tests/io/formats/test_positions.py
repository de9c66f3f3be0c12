"""One bright voxel keeps its value and its place through every volume format, in and out."""

import nibabel as nib
import nrrd
import numpy as np
import pytest
import scipy.io
import tifffile
from hypothesis import given
from hypothesis import strategies as st

import bss_gui
from tests.io.samples import LPS, oblique_affine, result_of, save_nifti, save_nrrd, save_parrec

BRIGHT = 1234
seeds = st.integers(0, 2**32)


def bright_voxel(seed):
    """int16 (x, y, z, t), its affine, and where the voxel is in millimetres."""
    rng = np.random.default_rng(seed)
    values = np.zeros((*rng.integers(2, 8, 2), rng.integers(1, 6), 3), np.int16)
    index = rng.integers(0, values.shape[:3])
    values[(*index, 1)] = BRIGHT
    affine = oblique_affine(rng)
    return values, affine, affine @ [*index, 1]


def place_of(volume, affine):
    assert volume.max() == volume.sum() == BRIGHT
    return affine @ [*np.unravel_index(volume.argmax(), volume.shape), 1]


def qform_only(path, values, affine):
    image = nib.Nifti1Image(values, None)
    image.set_qform(affine, "scanner")
    image.to_filename(path)


def in_microns(path, values, affine):
    image = nib.Nifti1Image(values, np.diag([1000, 1000, 1000, 1]) @ affine)
    image.header.set_xyzt_units("micron")
    image.to_filename(path)


def file_per_channel(path, values, affine):
    for i in range(3):
        save_nifti(path / f"echo{i}.nii.gz", values[..., i], affine)


WRITERS_IN = {
    "a.nii": save_nifti,
    "a.nii.gz": save_nifti,
    "qform.nii": qform_only,
    "microns.nii": in_microns,
    "folder": file_per_channel,
    "second.nii": lambda path, *image: nib.Nifti2Image(*image).to_filename(path),
    "pair.hdr": lambda path, *image: nib.Nifti1Pair(*image).to_filename(path),
    "spm.img": lambda path, *image: nib.Spm2AnalyzeImage(*image).to_filename(path),
    "a.nrrd": save_nrrd,
    "first.nhdr": lambda path, *image: save_nrrd(path, *image, channels_first=True),
}


@pytest.mark.parametrize("name", WRITERS_IN)
@given(seed=seeds)
def test_in(tmp_path_factory, name, seed):
    values, affine, place = bright_voxel(seed)
    path = tmp_path_factory.mktemp("in") / name
    WRITERS_IN[name](path, values, affine)
    data = bss_gui.load(path)
    assert data.stored.dtype == np.int16 and data.oriented
    assert place_of(data.values[1], data.affine) == pytest.approx(place, abs=0.01)


@given(seed=seeds)
def test_in_from_parrec(tmp_path_factory, seed):
    values = bright_voxel(seed)[0]
    order = np.random.default_rng(seed).permutation(list(np.ndindex(values.shape[2:])))
    rows = [
        {"slice number": z + 1, "echo number": t + 1, "slice orientation": 1 + seed % 3}
        for z, t in order
    ]
    slices = np.array([values[:, :, z, t].T for z, t in order])
    path = save_parrec(tmp_path_factory.mktemp("in") / "scan.PAR", slices, rows)
    data, oracle = bss_gui.load(path), nib.parrec.load(path, strict_sort=True, mmap=False)
    np.testing.assert_array_equal(data.values, values.T)
    expected = place_of(oracle.get_fdata()[..., 1], oracle.affine)
    assert place_of(data.values[1], data.affine) == pytest.approx(expected)


def from_nifti(path):
    image = nib.load(path)
    assert image.get_data_dtype() == np.float32
    assert image.get_qform() == pytest.approx(image.get_sform(), abs=0.01)
    return image.get_fdata()[..., 1], image.affine


def from_nrrd(path):
    values, header = nrrd.read(str(path))
    assert header["space"] == "left-posterior-superior" and values.dtype == np.float32
    affine = nib.affines.from_matvec(header["space directions"][:3].T, header["space origin"])
    return values[..., 1], LPS @ affine


def from_npz(path):
    with np.load(path) as saved:
        return saved["sources"][1], saved["affine"]


def from_mat(path):
    saved = scipy.io.loadmat(path)
    return saved["sources"][..., 1].transpose(2, 0, 1), saved["affine"]


READERS_OUT = {"nifti": from_nifti, "nrrd": from_nrrd, "npz": from_npz, "mat": from_mat}


def exported(folder, seed, format):
    values, affine, place = bright_voxel(seed)
    data = bss_gui.load(save_nifti(folder / "in.nii", values, affine))
    files = bss_gui.export(result_of(data, data.values[:2]), folder / "out", format=format)
    return data, files[0], place


@pytest.mark.parametrize("format", READERS_OUT)
@given(seed=seeds)
def test_out_and_in_again(tmp_path_factory, format, seed):
    _, path, place = exported(tmp_path_factory.mktemp("out"), seed, format)
    assert place_of(*READERS_OUT[format](path)) == pytest.approx(place, abs=0.01)
    again = bss_gui.load(path.parent)
    assert place_of(again.values[1], again.affine) == pytest.approx(place, abs=0.01)


@given(seed=seeds)
def test_tiff_has_no_origin_but_keeps_the_voxel_and_its_size(tmp_path_factory, seed):
    data, path, _ = exported(tmp_path_factory.mktemp("out"), seed, "tiff")
    with tifffile.TiffFile(path) as tiff:
        pages = tiff.asarray().reshape(-1, 2, *data.grid[1:])
        sizes = tiff.imagej_metadata["spacing"], *(1 / np.array(tiff.pages[0].resolution))[::-1]
    np.testing.assert_array_equal(pages.swapaxes(0, 1), data.values[:2])
    assert sizes == pytest.approx(data.spacing)
    again = bss_gui.load(path)
    np.testing.assert_array_equal(again.values.reshape(2, *data.grid), data.values[:2])
    assert again.spacing == pytest.approx(data.spacing[-len(again.grid) :])


def test_a_single_oblique_slice_keeps_its_plane_and_thickness(tmp_path, rng):
    affine = oblique_affine(rng)
    data = bss_gui.load(save_nifti(tmp_path / "a.nii", rng.random((5, 6, 1, 3)), affine))
    assert data.grid == (1, 6, 5)
    image = nib.load(bss_gui.export(result_of(data, data.values[:2]), tmp_path / "out")[0])
    assert image.shape == (5, 6, 1, 2)
    assert image.affine == pytest.approx(affine, abs=1e-4)


def test_both_forms_and_their_codes_come_back_when_they_disagree(tmp_path, rng):
    image = nib.Nifti1Image(rng.random((3, 4, 5, 2)), None)
    image.set_qform(oblique_affine(rng), "scanner")
    image.set_sform(oblique_affine(rng), "mni")
    image.to_filename(tmp_path / "a.nii")
    data = bss_gui.load(tmp_path / "a.nii")
    assert "disagree" in data.origin.notes[0]
    header = nib.load(bss_gui.export(result_of(data, data.values), tmp_path / "out")[0]).header
    assert (header["qform_code"], header["sform_code"]) == (1, 4)
    assert header.get_qform() == pytest.approx(image.get_qform(), abs=1e-3)
    assert header.get_sform() == pytest.approx(image.get_sform(), abs=1e-3)


@pytest.mark.parametrize("name", ["bare.nii", "analyze.img", "origin.img"])
def test_unknown_orientation_is_not_invented_and_the_export_still_overlays(tmp_path, rng, name):
    kind = nib.Nifti1Image if name == "bare.nii" else nib.Spm2AnalyzeImage
    image = kind(rng.random((3, 4, 5, 2)), None)
    image.header.set_zooms((1, 2, 3, 1))
    if name == "origin.img":
        image.header["origin"][:3] = 1, 1, 2
    image.to_filename(tmp_path / name)
    data = bss_gui.load(tmp_path / name)
    assert not data.oriented and data.spacing == (3, 2, 1)
    saved = nib.load(bss_gui.export(result_of(data, data.values), tmp_path / "out")[0])
    assert saved.affine == pytest.approx(nib.load(tmp_path / name).affine)
