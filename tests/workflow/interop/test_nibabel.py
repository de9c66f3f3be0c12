"""A nibabel image gives the same results as its file."""

import json

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.workspace import as_workspace
from tests.workflow import studies

AFFINE = np.array([[0, -2, 0, 30], [1.5, 0, 0, -10], [0, 0, 5, 4], [0, 0, 0, 1]])


def image_of(values, kind=nib.Nifti1Image):
    return kind(np.asarray(values, np.float32).T, AFFINE)


def saved(image, path):
    nib.save(type(image).from_image(image), path)
    return path


def assert_same_image(image, path):
    expected = nib.load(path)
    np.testing.assert_array_equal(image.get_fdata().squeeze(), expected.get_fdata().squeeze())
    np.testing.assert_array_equal(image.affine, expected.affine)
    assert image.header["sform_code"] == expected.header["sform_code"]


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image, nib.Nifti1Pair, nib.MGHImage])
def test_an_image_loads_like_its_file(kind, tmp_path):
    image = image_of(studies.mixtures(), kind)
    path = saved(image, tmp_path / f"scan{kind.valid_exts[0]}")
    expected = bss_gui.load(path.with_suffix(".hdr") if kind is nib.Nifti1Pair else path)
    for data in bss_gui.load(image), bss_gui.load(nib.load(path)):
        np.testing.assert_array_equal(data.values, expected.values)
        np.testing.assert_allclose(data.affine, expected.affine, atol=1e-5)
    assert image.get_filename() is None


def test_a_reoriented_mask_goes_in_and_the_exported_maps_come_out(tmp_path):
    scan, mask = image_of(studies.mixtures()), image_of(studies.left_half())
    result = bss_gui.separate(scan, n_sources=3, mask=nib.as_closest_canonical(mask))
    files = saved(scan, tmp_path / "scan.nii"), saved(mask, tmp_path / "mask.nii")
    expected = bss_gui.separate(files[0], n_sources=3, mask=files[1])
    assert_same_image(result.to_nibabel(), bss_gui.export(expected, tmp_path / "out")[0])
    assert_same_image(bss_gui.to_nibabel(result.data), files[0])
    again = bss_gui.run_recipe(tmp_path / "out", scan)
    np.testing.assert_array_equal(again.sources, result.sources)
    assert bss_gui.export(result, tmp_path / "own", report=True)


def test_changes_to_a_loaded_image_count(tmp_path):
    values = studies.mixtures()
    nib.Nifti1Image(values.T, AFFINE, dtype="int16").to_filename(path := tmp_path / "scan.nii")
    image = nib.load(path)
    edited = nib.Nifti1Image(values.T / 7, image.affine, image.header)
    np.testing.assert_array_equal(bss_gui.load(edited).values, values / 7)
    image.set_sform(np.diag([3, 3, 3, 1]))
    assert bss_gui.load(image).spacing == (3, 3, 3)


def test_a_loaded_image_has_its_sidecar(tmp_path):
    times = np.arange(10.0, 70, 10)
    values = np.multiply.outer(1000 * np.exp(-times / 60), np.ones(studies.GRID))
    path = saved(image_of(values), tmp_path / "scan.nii.gz")
    (tmp_path / "scan.json").write_text(json.dumps({"EchoTime": list(times / 1000)}))
    measurement = bss_gui.quantify(nib.load(path), "t2", image_of(studies.left_half()))
    t2 = measurement.to_nibabel()
    np.testing.assert_allclose(t2.get_fdata()[:10], 60, rtol=1e-3)
    assert np.isnan(t2.get_fdata()[10:]).all()
    bss_gui.export(measurement, tmp_path / "out")
    assert_same_image(measurement.to_nibabel("t2"), tmp_path / "out" / "measured_t2.nii.gz")
    with pytest.raises(BssError, match="no map 'adc'"):
        measurement.to_nibabel("adc")


def test_the_file_of_a_loaded_image_is_protected(tmp_path):
    result = bss_gui.separate(nib.load(path := studies.write_scan(tmp_path / "scan.nii.gz")))
    with pytest.raises(BssError, match="part of the input"):
        bss_gui.save_cleaned(result, 0, path, overwrite=True)


def test_a_list_keeps_its_order_and_a_dictionary_names_an_exam(tmp_path):
    values = studies.mixtures()[:3]
    files = [saved(image_of(v), tmp_path / f"{n}.nii") for v, n in zip(values, "cab", strict=True)]
    for images in list(map(nib.load, files)), list(map(image_of, values)):
        np.testing.assert_array_equal(bss_gui.load(images).values, values)
    images = dict(zip(["T2w", "T1w", "FLAIR"], map(nib.load, files), strict=True))
    images["T1w"] = images["T1w"].slicer[::2]
    exam = bss_gui.load(images)
    expected = bss_gui.load([saved(one, tmp_path / f"{n}.nii") for n, one in images.items()])
    assert exam.channel_names == expected.channel_names == ("T2w", "T1w", "FLAIR")
    np.testing.assert_array_equal(exam.values, expected.values)
    with pytest.raises(BssError, match="all nibabel images"):
        bss_gui.load([images["T2w"], files[0]])


def test_regions_and_true_sources_may_be_images():
    scan, labels = image_of(studies.mixtures()), np.zeros(studies.GRID)
    labels[:, :4], labels[:, 4:8] = 1, 2
    expected = bss_gui.separate(scan, n_sources=3, signatures=[labels == 1, labels == 2])
    for given in image_of(labels), [image_of(labels == 1), image_of(labels == 2)]:
        result = bss_gui.separate(scan, n_sources=3, signatures=given)
        np.testing.assert_array_equal(result.sources, expected.sources)
    truth = studies.true_maps(0)
    assert bss_gui.score(result, image_of(truth)) == pytest.approx(bss_gui.score(result, truth))


def test_t1_and_b1_maps_and_the_artery_may_be_images():
    data = bss_gui.example("perfusion")
    ramp = np.broadcast_to(np.linspace(0.9, 1.1, data.grid[1], dtype="f4"), data.grid)
    mask = data.truth[2] > 0.9 * data.truth[2].max()
    arrays = {"t10": 1400 * ramp, "b1": ramp, "mask": mask}
    arrays["artery"] = data.truth[1] > 0.9 * data.truth[1].max()
    images = {name: bss_gui.to_nibabel(data, array) for name, array in arrays.items()}
    found, expected = (bss_gui.quantify(data, "patlak", **given) for given in (images, arrays))
    assert np.isfinite(expected.maps["ktrans"]).any()
    np.testing.assert_array_equal(found.maps["ktrans"], expected.maps["ktrans"])


def test_classes_come_out_as_the_exported_label_image(tmp_path):
    mask = image_of(studies.left_half())
    classes = bss_gui.classify(image_of(studies.mixtures()), 3, mask=mask)
    bss_gui.export(classes, tmp_path)
    assert classes.labels.any() and not classes.labels[~studies.left_half()].any()
    assert_same_image(classes.to_nibabel(), tmp_path / "classes.nii.gz")


def test_the_results_of_a_project_convert(tmp_path):
    result = bss_gui.separate(image_of(studies.mixtures()), n_sources=3)
    save_project(as_workspace(result), tmp_path / "a.bssproj")
    image = bss_gui.open_project(tmp_path / "a.bssproj").runs[0].result.to_nibabel()
    np.testing.assert_array_equal(image.get_fdata().T, result.sources)
    np.testing.assert_allclose(image.affine, AFFINE)


def test_signals_have_no_image():
    with pytest.raises(BssError, match="Signals cannot"):
        bss_gui.to_nibabel(studies.tones())
