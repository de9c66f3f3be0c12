"""Regions that other programs wrote arrive with their voxels, names and colours."""

import nibabel as nib
import nrrd
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.io.formats.outputs import OUTPUTS
from bss_gui.io.masks import load_mask
from bss_gui.workflow.regions.files import load_regions
from tests.io.samples import save_nifti

AFFINE = np.diag([2.0, 2.0, 4.0, 1.0])
LPS_STEPS = np.diag([-2.0, -2.0, 4.0])
LABELS = np.zeros((12, 10, 4), np.uint8)
LABELS[1:4, 1:5, 1:3], LABELS[6:10, 1:5, 1:3], LABELS[8:11, 7:9, :1] = 1, 2, 3


@pytest.fixture
def data(tmp_path, rng):
    return bss_gui.load(save_nifti(tmp_path / "scan.nii", rng.random((12, 10, 4, 2)), AFFINE))


def save_segmentation(path, values, origin=(0, 0, 0), **fields):
    layers = values.ndim - 3
    header = {
        "space": "left-posterior-superior",
        "kinds": ["list"] * layers + ["domain"] * 3,
        "space origin": origin,
        "space directions": np.r_[np.full((layers, 3), np.nan), LPS_STEPS],
    }
    nrrd.write(str(path), values.astype(np.uint8), header | fields)
    return path


def assert_regions(regions, expected):
    assert [region.name for region in regions] == list(expected)
    for region, voxels in zip(regions, expected.values(), strict=True):
        np.testing.assert_array_equal(region.voxels, voxels.T)


def test_a_cropped_layered_named_slicer_segmentation(tmp_path, data):
    segments = [("Whole", 1, 1), ("Core", 1, 0), ("Empty", 9, 0), ("XXdem", 2, 0)]
    fields = {
        f"Segment{i}_{key}": str(value)
        for i, segment in enumerate(segments)
        for key, value in zip(("Name", "LabelValue", "Layer"), segment, strict=True)
    }
    layers = np.array([LABELS * (LABELS < 3), LABELS > 0])[:, 1:11, 1:, :3]
    path = tmp_path / "parts.seg.nrrd"
    save_segmentation(path, layers, (-2, -2, 0), Segment1_Color="1 0.5 0", **fields)
    path.write_bytes(path.read_bytes().replace(b"XXdem", "Ödem".encode()))
    regions = load_regions(path, data)
    assert_regions(regions, {"Whole": LABELS > 0, "Core": LABELS == 1, "Ödem": LABELS == 2})
    assert regions[1].colour == "#ff8000"
    np.testing.assert_array_equal(load_mask(path, data), LABELS.T > 0)


def test_an_older_slicer_segmentation_has_a_layer_for_each_segment(tmp_path, data):
    layers = np.array([LABELS == 2, LABELS > 0])
    path = save_segmentation(tmp_path / "a.nrrd", layers, Segment0_Name="A", Segment1_Name="B")
    assert_regions(load_regions(path, data), {"A": layers[0], "B": layers[1]})


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u2"])
@pytest.mark.parametrize("numbers", [(1, 2, 4), (3, 41, 100)])
def test_labels_that_were_scaled_to_fill_an_integer_type(tmp_path, data, dtype, numbers):
    image = nib.Nifti1Image(np.array([0.0, *numbers])[LABELS], AFFINE)
    image.set_data_dtype(dtype)
    nib.save(image, path := tmp_path / "parts.nii")
    expected = {f"Label {number}": i == LABELS for i, number in enumerate(numbers, 1)}
    assert_regions(load_regions(path, data), expected)
    np.testing.assert_array_equal(load_mask(path, data), LABELS.T > 0)


def test_probabilities_are_one_region(tmp_path, data):
    path = save_nifti(tmp_path / "p.nii", LABELS / 3, AFFINE)
    assert_regions(load_regions(path, data), {"Label": LABELS > 0})


@pytest.mark.parametrize(
    "table", ["sub-01/anat/sub-01_desc-lesion_dseg.tsv", "desc-lesion_dseg.tsv", "dseg.tsv"]
)
def test_a_bids_label_table_beside_the_image_or_above_it(tmp_path, data, table):
    (folder := tmp_path / "sub-01/anat").mkdir(parents=True)
    path = save_nifti(folder / "sub-01_desc-lesion_dseg.nii.gz", LABELS, AFFINE)
    (folder / "sub-01_desc-other_dseg.tsv").write_text("index\tname\n1\tWrong\n")
    rows = "name\tindex\tcolor\nNecrotic core\t1\t#FF0000\nRim\t2\tn/a\n"
    (tmp_path / table).write_text(rows)
    regions = load_regions(path, data)
    assert [region.name for region in regions] == ["Necrotic core", "Rim", "Label 3"]
    assert regions[0].colour == "#ff0000"
    (tmp_path / table).write_text(rows + "Cyst\tthree\tn/a\n")
    with pytest.raises(BssError, match="Line 4"):
        load_regions(path, data)


@pytest.mark.parametrize("axis", range(3))
def test_a_series_that_itk_wrote_is_in_lps(tmp_path, rng, axis):
    header = {"space dimension": 4, "space directions": np.diag([-2.0, -2.0, 4.0, 1.0])}
    header |= {"kinds": ["domain"] * 4, "space origin": np.zeros(4)}
    nrrd.write(str(tmp_path / "scan.nrrd"), rng.random((*LABELS.shape, 3)), header)
    flips = [[i, -1 if i == axis else 1] for i in range(3)]
    nib.save(nib.Nifti1Image(LABELS, AFFINE).as_reoriented(flips), tmp_path / "roi.nii")
    mask = load_mask(tmp_path / "roi.nii", bss_gui.load(tmp_path / "scan.nrrd"))
    np.testing.assert_array_equal(mask, LABELS.T > 0)


def test_one_map_is_written_as_a_scalar_nrrd_volume(tmp_path, data):
    OUTPUTS["nrrd"].writer()(data.values[:1].astype("f4"), ["T2"], data, tmp_path / "t2.nrrd")
    values, header = nrrd.read(str(tmp_path / "t2.nrrd"))
    assert header["kinds"] == ["domain"] * 3
    np.testing.assert_allclose(values, data.values[0].T, rtol=1e-6)


def test_a_label_that_covers_no_voxel_centre_is_kept_as_an_empty_region(tmp_path, data):
    fine = np.zeros((36, 30, 12), np.uint8)
    fine[:9, :9, :6], fine[20, 20, 8] = 1, 2
    regions = load_regions(save_nifti(tmp_path / "fine.nii", fine, AFFINE / [3, 3, 3, 1]), data)
    assert [(r.name, r.voxels.sum()) for r in regions] == [("Label 1", 18), ("Label 2", 0)]


def test_a_mask_without_a_position_is_not_placed_on_a_real_scan(tmp_path, rng):
    affine = nib.affines.from_matvec(AFFINE[:3, :3], [-9, -9, -6])
    data = bss_gui.load(save_nifti(tmp_path / "scan.nii", rng.random((12, 10, 4, 2)), affine))
    with pytest.raises(BssError, match="identity matrix"):
        load_mask(save_nifti(tmp_path / "other.nii", np.ones((9, 7, 1))), data)


def test_a_label_image_that_is_opened_as_data_says_so(tmp_path):
    data = bss_gui.load(save_nifti(tmp_path / "parts.nii", LABELS, AFFINE))
    assert "looks like a mask" in data.origin.notes[0]
