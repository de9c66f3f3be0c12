"""Folders and lists of files, as people really keep them."""

import json
from dataclasses import asdict

import nibabel as nib
import numpy as np
import pytest
import tifffile

import bss_gui
from bss_gui import BssError
from bss_gui.core import limits
from bss_gui.core.load_options import AmbiguousInput
from tests.io.samples import (
    choice_of,
    oblique_affine,
    result_of,
    save_nifti,
    save_parrec,
    save_picture,
)

RAMP = np.arange(60, dtype=np.int16).reshape(5, 4, 3)


def volumes(folder, names, sidecars=()):
    """The file at position i holds a ramp that starts at i."""
    for i, name in enumerate(names):
        save_nifti(folder / name, RAMP + i)
    for name, fields in zip(names, sidecars, strict=False):
        (folder / name).with_suffix(".json").write_text(json.dumps(fields))
    return [folder / name for name in names]


def starts(data):
    return data.values.reshape(data.n_channels, -1)[:, 0].tolist()


def test_natural_order_with_upper_case_accents_and_spaces(tmp_path):
    folder = tmp_path / "Séance n° 2 [été]"
    files = volumes(folder, ["Zoë e1.nii.gz", "Zoë e2.nii.gz", "Zoë e10.nii.gz"])
    files[1] = files[1].rename(folder / "Zoë e2.NII.GZ")
    for source in (folder, str(folder), sorted(files)):
        data = bss_gui.load(source)
        assert starts(data) == [0, 1, 2] and data.channel_names == ("e1", "e2", "e10")
        assert data.name == folder.name and not data.origin.choices


def test_decimals_in_names_sort_as_numbers(tmp_path):
    volumes(tmp_path, ["te_0.25.nii", "te_0.5.nii", "te_10.nii"])
    data = bss_gui.load(tmp_path)
    assert starts(data) == [0, 1, 2] and data.channel_names == ("0.25", "0.5", "10")


@pytest.mark.parametrize(
    ("key", "listed", "kind", "values"),
    [
        ("EchoTime", [0.03, 0.01, 0.02], "echo_time", (10, 20, 30)),
        ("InversionTime", [3, 0.1, 1], "inversion_time", (100, 1000, 3000)),
        ("FlipAngle", [20, 2, 5], "flip_angle", (2, 5, 20)),
        ("AcquisitionTime", ["00:00:30.5", "23:59:50", "00:00:05"], "time", (0, 15, 40.5)),
    ],
)
def test_sidecars_give_the_order_and_the_axis(tmp_path, key, listed, kind, values):
    sidecars = [{"EchoTime": 0.002, key: value} for value in listed]
    volumes(tmp_path, ["s1.nii", "s2.nii", "s3.nii"], sidecars)
    data = bss_gui.load(tmp_path)
    assert starts(data) == [1, 2, 0] and (data.axis.kind, data.axis.values) == (kind, values)
    assert set(data.origin.files) == set(tmp_path.iterdir()) and not data.origin.skipped


def test_b_values_win_over_the_repetition_time(tmp_path, rng):
    image = nib.Nifti1Image(rng.random((3, 4, 2, 3)), np.eye(4))
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 1470
    image.to_filename(tmp_path / "dwi.nii")
    assert bss_gui.load(tmp_path).axis is None
    assert bss_gui.load(tmp_path, axis_kind="time").axis.values == (0, 1.47, 2.94)
    (tmp_path / "dwi.bval").write_text("0 800 50\n")
    axis = bss_gui.load(tmp_path / "dwi.nii").axis
    assert (axis.kind, axis.values) == ("b_value", (0, 800, 50))


def test_order_times_and_kind_can_be_edited_and_read_again(tmp_path):
    volumes(tmp_path, ["e1.nii", "e2.nii", "e3.nii"])
    data = bss_gui.load(tmp_path, channel_order=[3, 1], channel_times=[5, 9], axis_kind="b_value")
    assert starts(data) == [2, 0] and data.channel_names == ("e3", "e1")
    again = bss_gui.load(data.origin.paths, **asdict(data.origin.options))
    assert again.axis == data.axis and data.axis.label.startswith("b-value")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"channel_order": [1, 4]}, "from 1 to 2"),
        ({"channel_order": [1, 1]}, "at most once"),
        ({"channel_times": [1, 2, 3]}, "3 channel times for 2"),
        ({"series": "f#.nii"}, "It contains e#.nii"),
        ({"chanel_axis": 1}, "no setting 'chanel_axis'"),
    ],
)
def test_options_that_do_not_fit_are_refused(tmp_path, options, message):
    volumes(tmp_path, ["e1.nii", "e2.nii"])
    with pytest.raises(BssError, match=message):
        bss_gui.load(tmp_path, **options)


def test_junk_reports_and_masks_are_skipped_and_listed(tmp_path):
    volumes(tmp_path, ["e1.nii", "e2.nii"])
    for name in ("._e1.nii", "Thumbs.db", "DICOMDIR", "report.pdf", "notes.txt"):
        (tmp_path / name).write_bytes(b"junk" * 500)
    save_picture(tmp_path / "screenshot.png", np.zeros((9, 9), np.uint8))
    save_nifti(tmp_path / "brainMask.nii", RAMP / 60)
    save_nifti(tmp_path / "labels.nii", RAMP % 5)
    save_nifti(tmp_path / "tumour.nii", RAMP % 2)
    data = bss_gui.load(tmp_path)
    assert starts(data) == [0, 1] and not data.origin.choices
    listed = {line.partition(":")[0] for line in data.origin.skipped}
    assert listed == {file.name for file in tmp_path.iterdir()} - {"e1.nii", "e2.nii"}
    assert starts(bss_gui.load(sorted(tmp_path.glob("*.nii")))) == [0, 1]


def test_a_mask_beside_one_file_of_channels_asks_nothing(tmp_path, rng):
    save_nifti(tmp_path / "dce.nii", rng.random((5, 4, 3, 6)))
    save_nifti(tmp_path / "tumour.nii", RAMP % 2)
    data = bss_gui.load(tmp_path)
    assert data.n_channels == 6 and not data.origin.choices and "mask" in data.origin.skipped[0]


@pytest.mark.parametrize("suffix", [".nii", ".tif"])
def test_saved_regions_never_pass_for_the_data(tmp_path, suffix):
    for i in range(2):
        save_nifti(tmp_path / f"Region {i}.nii.gz", RAMP % 2)
        if suffix == ".tif":
            tifffile.imwrite(tmp_path / f"e{i}.tif", RAMP[0] + i)
    if suffix == ".nii":
        volumes(tmp_path, ["e0.nii", "e1.nii"])
    data = bss_gui.load(tmp_path)
    assert starts(data) == [0, 1] and not data.origin.choices
    assert data.origin.skipped == ("Region 0.nii.gz: a mask", "Region 1.nii.gz: a mask")


def test_images_that_only_sound_or_look_like_masks_are_channels(tmp_path):
    volumes(tmp_path, ["control.nii", "label.nii", "roi_masked.nii", "t1.nii"])
    save_nifti(tmp_path / "t2.nii", RAMP % 2)
    assert bss_gui.load(tmp_path).n_channels == 5


def test_results_in_the_folder_are_not_taken_for_data(tmp_path):
    volumes(tmp_path / "scan", ["e1.nii", "e2.nii", "e3.nii"])
    data = bss_gui.load(tmp_path)
    for folder in (tmp_path, tmp_path / "scan"):
        bss_gui.export(result_of(data, data.values[:2]), folder)
    assert starts(bss_gui.load(tmp_path)) == [0, 1, 2]


def test_phase_images_are_offered_and_never_mixed_in(tmp_path):
    volumes(tmp_path, ["e1.nii", "e1_ph.nii", "e2.nii", "e2_ph.nii"])
    data = bss_gui.load(tmp_path)
    assert starts(data) == [0, 2] and choice_of(data, "component").chosen == "magnitude"
    assert starts(bss_gui.load(tmp_path, component="phase")) == [1, 3]


def test_the_phases_of_a_contrast_scan_are_channels(tmp_path):
    volumes(tmp_path, ["arterial_phase.nii", "native.nii", "venous_phase.nii"])
    assert bss_gui.load(tmp_path).n_channels == 3


def test_slopes_that_differ_give_comparable_values_in_the_stored_type(tmp_path):
    for i, (slope, intercept) in enumerate([(1, 0), (2.5, -10)]):
        image = nib.Nifti1Image(RAMP, np.eye(4))
        image.header.set_slope_inter(slope, intercept)
        image.to_filename(tmp_path / f"e{i}.nii")
    data = bss_gui.load(tmp_path)
    assert data.stored.dtype == np.int16
    np.testing.assert_array_equal(data.values, [RAMP.T, 2.5 * RAMP.T - 10])


def test_philips_scale_slopes_that_differ_are_undone_and_recorded(tmp_path):
    for i, private in enumerate([0.5, 2]):
        image = nib.Nifti1Image((RAMP * 2 * private).astype(np.int16), np.eye(4))
        image.header.set_slope_inter(3, 0)
        image.to_filename(tmp_path / f"s{i}.nii")
        fields = {"PhilipsRescaleSlope": 3, "PhilipsScaleSlope": private}
        (tmp_path / f"s{i}.json").write_text(json.dumps(fields))
    data = bss_gui.load(tmp_path)
    np.testing.assert_allclose(data.values, [2 * RAMP.T] * 2)
    assert "Philips" in data.origin.notes[0]


def test_parrec_gives_magnitude_echoes_with_floating_point_values(tmp_path):
    rows = [
        {"slice number": z, "echo number": echo, "echo_time": 5 * echo, "image_type_mr": kind,
         "scale slope": 0.5 * echo, "rescale slope": 2, "rescale intercept": kind}
        for z in (1, 2) for kind in (3, 0) for echo in (2, 1)
    ]  # fmt: skip
    path = save_parrec(tmp_path / "a.PAR", np.arange(8 * 12).reshape(8, 3, 4), rows)
    oracle = nib.parrec.load(path, strict_sort=True, scaling="fp", mmap=False)
    kinds = oracle.header.get_volume_labels()["image_type_mr"]
    for component, kind in [(None, 0), ("phase", 3)]:
        data = bss_gui.load(path, component=component)
        np.testing.assert_allclose(data.values, oracle.get_fdata().T[kinds == kind], rtol=1e-6)
        assert data.axis.values == (5, 10) and len(choice_of(data, "component").alternatives) == 3


def test_types_and_channel_counts_may_differ_between_files(tmp_path, rng):
    later = rng.random((5, 4, 3, 2))
    files = [save_nifti(tmp_path / "a_pre.nii", RAMP), save_nifti(tmp_path / "b_post.nii", later)]
    np.testing.assert_array_equal(bss_gui.load(files).values, [RAMP.T, *later.T])


def test_a_channel_stored_in_another_orientation_is_turned(tmp_path, rng):
    image = nib.Nifti1Image(RAMP, oblique_affine(rng))
    image.to_filename(tmp_path / "e1.nii")
    image.as_reoriented(np.array([[2, -1], [0, 1], [1, -1]])).to_filename(tmp_path / "e2.nii")
    np.testing.assert_array_equal(bss_gui.load(tmp_path).values, [RAMP.T] * 2)


@pytest.mark.parametrize(
    ("values", "shift", "message"), [(RAMP[1:], 0, "3 × 4 × 4"), (RAMP, 0.5, "other positions")]
)
def test_sizes_or_positions_that_differ_are_refused_by_name(tmp_path, values, shift, message):
    volumes(tmp_path, ["e1.nii", "e2.nii"])
    save_nifti(tmp_path / "scout.nii", values, nib.affines.from_matvec(np.eye(3), [shift, 0, 0]))
    with pytest.raises(AmbiguousInput, match=rf"scout\.nii.*{message}.*e1\.nii") as refusal:
        bss_gui.load(tmp_path)
    answer = refusal.value.choices[0].alternatives[0].value
    assert starts(bss_gui.load(tmp_path, series=answer)) == [0, 1]


def test_pixel_sizes_that_differ_are_refused(tmp_path):
    for dots in (10, 20):
        tifffile.imwrite(
            tmp_path / f"{dots}.tif", RAMP[0], resolution=(dots, dots), resolutionunit=3
        )
    with pytest.raises(BssError, match="different pixel sizes"):
        bss_gui.load(tmp_path)


def test_another_image_beside_numbered_echoes_is_a_choice(tmp_path):
    volumes(tmp_path, ["e1.nii", "e2.nii", "anatomy.nii"])
    choice = choice_of(bss_gui.load(tmp_path), "series")
    assert [each.value for each in choice.alternatives] == [("anatomy.nii",), ("e#.nii",)]
    assert [each.label for each in choice.alternatives] == ["anatomy", "e1, e2"]


def test_files_with_channels_of_their_own_are_a_choice(tmp_path, rng):
    for name, count in [("a.nii", 2), ("b.nii", 3)]:
        save_nifti(tmp_path / name, rng.random((3, 4, 2, count)))
    data = bss_gui.load(tmp_path)
    assert data.n_channels == 3 and choice_of(data, "series").chosen == ("b.nii",)
    assert bss_gui.load(tmp_path, series="a.nii").n_channels == 2
    assert bss_gui.load(tmp_path, series=["a.nii", "b.nii"]).n_channels == 5


def test_several_patients_are_never_stacked_unasked(tmp_path):
    for patient in ("p1", "p2"):
        volumes(tmp_path / patient, ["e1.nii", "e2.nii"])
    with pytest.raises(AmbiguousInput, match=r'--series "p1/e#\.nii"'):
        bss_gui.load(tmp_path)
    assert bss_gui.load(tmp_path, series="p2/e#.nii").n_channels == 2


def test_one_file_of_a_set_offers_the_rest(tmp_path):
    files = volumes(tmp_path, ["e1.nii", "e2.nii", "e3.nii", "other.nii"])
    data = bss_gui.load(files[1])
    assert starts(data) == [1] and data.name == "e2"
    answer = choice_of(data, "series").alternatives[0].value
    assert starts(bss_gui.load(files[1], series=answer)) == [0, 1, 2]


def test_the_third_axis_of_a_lone_volume_can_be_the_channels(tmp_path):
    (path,) = volumes(tmp_path, ["frames.nii"])
    assert choice_of(bss_gui.load(path), "channel_axis").chosen == 3
    np.testing.assert_array_equal(bss_gui.load(path, channel_axis=2).values, RAMP.T[:, None])


def test_a_file_for_each_slice_and_channel_gives_volumes(tmp_path, rng):
    stack = rng.integers(0, 255, (2, 3, 4, 5), np.uint8)
    for channel, z in np.ndindex(2, 3):
        tifffile.imwrite(tmp_path / f"s_z{z:03}_ch{channel:02}.tif", stack[channel, z])
    data = bss_gui.load(tmp_path)
    np.testing.assert_array_equal(data.stored, stack)
    assert data.channel_names == ("ch00", "ch01")
    (tmp_path / "s_z001_ch01.tif").unlink()
    with pytest.raises(BssError, match=r"ch01\.tif belongs to has fewer slices"):
        bss_gui.load(tmp_path)


def test_recordings_are_cut_to_the_shortest_but_must_share_a_rate(tmp_path, rng):
    from scipy.io import wavfile

    for i, length in enumerate([50, 40, 45]):
        wavfile.write(tmp_path / f"mic{i}.wav", 8000, rng.random(length, np.float32))
    data = bss_gui.load(tmp_path, sample_rate=4000)
    assert data.stored.shape == (3, 40) and data.sample_rate == 4000
    assert "cut to 40" in data.origin.notes[-1]
    wavfile.write(tmp_path / "mic3.wav", 16000, rng.random(40, np.float32))
    with pytest.raises(BssError, match="different sampling rates"):
        bss_gui.load(tmp_path)


def test_nothing_to_open(tmp_path):
    for source, message in [
        (tmp_path, "no files"),
        (tmp_path / "x", "no file or"),
        ([], "No file"),
    ]:
        with pytest.raises(BssError, match=message):
            bss_gui.load(source)
    (tmp_path / "cells.czi").write_bytes(b"ZISRAWFILE" * 50)
    for source in (tmp_path, tmp_path / "cells.czi"):
        with pytest.raises(BssError, match=r"cells\.czi"):
            bss_gui.load(source)


def test_too_many_files(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILES", 2)
    volumes(tmp_path, ["e1.nii", "e2.nii", "e3.nii"])
    with pytest.raises(BssError, match="the limit is 2"):
        bss_gui.load(tmp_path)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "shape", "axis", "asks"),
    [
        ("brain_56_echoes", (56, 1, 110, 194), None, []),
        ("brain_tissue_maps", (3, 182, 218, 182), None, []),
        ("breast_dce", (25, 192, 192), "time", []),
        ("breast_dce/invivo.mat", (25, 192, 192), "time", []),
        ("dicom/siemens_mosaic", (2, 35, 64, 64), "time", []),
        ("eeg", (21, 31000), None, []),
        ("faces", (5, 240, 320), None, []),
        ("foetal_ecg", (8, 2500), None, []),
        ("head_4_sequences", (4, 1, 256, 256), None, []),
        ("head_4_sequences/dicom", (4, 1, 256, 256), None, ["series"]),
        ("jasper", (198, 100, 100), None, ["series", "image_size"]),
        ("kidney_12_echoes", (12, 5, 128, 128), "echo_time", []),
        ("kidney_dce", (20, 1, 256, 256), "time", []),
        ("parrec", (3, 9, 64, 64), "time", []),
        ("samson/Samson.mat", (156, 95, 95), None, ["image_size"]),
        ("speech", (3, 222561), None, []),
        ("three_dyes", (12, 512, 512), None, []),
    ],
)
def test_public_data_opens(real_data, name, shape, axis, asks):
    data = bss_gui.load(real_data / name)
    assert data.stored.shape == shape and (data.axis and data.axis.kind) == axis
    assert [choice.option for choice in data.origin.choices] == asks
    assert not data.axis or list(data.axis.values) == sorted(data.axis.values)
