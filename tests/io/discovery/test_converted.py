"""Folders that dcm2niix wrote, and BIDS data sets."""

import json

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui.core.summary import describe_acquisition
from bss_gui.io.discovery.sidecars import sidecar_text
from tests.io.samples import choice_of

SHAPE = (6, 5, 2)


def convert(path, *levels, step=0, shape=SHAPE, **sidecar):
    """A file with a volume for each level, which is a number or an array."""
    volumes = np.stack([np.broadcast_to(level, shape) for level in levels], -1)
    image = nib.Nifti1Image(volumes.astype("f4"), np.eye(4))
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = step
    path.parent.mkdir(parents=True, exist_ok=True)
    image.to_filename(f"{path}.nii")
    if sidecar:
        path.with_name(f"{path.name}.json").write_text(json.dumps(sidecar))
    return path.with_name(f"{path.name}.nii")


def levels(data):
    return data.values[:, 0, 0, 0].tolist()


COMPANIONS = {
    "e1_ph": ("phase", {}),
    "e1_pha": ("phase", {}),
    "e1_real": ("real", {}),
    "second": ("imaginary", {"ImageType": ["ORIGINAL", "PRIMARY", "I"]}),
    "e1_fieldmaphz": ("derived", {}),
    "scan_ADC": ("derived", {}),
    "R2starmap": ("derived", {}),
    "third": ("derived", {"ImageType": ["DERIVED", "PRIMARY", "MEAN"]}),
}


@pytest.mark.parametrize("name", COMPANIONS)
def test_companions_are_set_aside_and_offered(tmp_path, name):
    role, fields = COMPANIONS[name]
    for echo in (1, 2):
        convert(tmp_path / f"e{echo}", 10 * echo, EchoTime=0.005 * echo)
    convert(tmp_path / name, 7, EchoTime=0.005, **fields)
    for source in (tmp_path, sorted(tmp_path.glob("*.nii"))):
        data = bss_gui.load(source)
        assert levels(data) == [10, 20] and data.axis.values == (5, 10)
        assert data.origin.skipped_components == (role,) and not data.origin.choices
        assert role in [one.value for one in choice_of(data, "component").alternatives]
    assert levels(bss_gui.load(tmp_path, component=role)) == [7]
    assert sorted(levels(bss_gui.load(tmp_path, component="all"))) == [7, 10, 20]


def test_ordinary_words_mark_no_companion(tmp_path):
    for name in ("a_image", "b_photo", "c_realigned", "d_fa15", "e_sitemap"):
        convert(tmp_path / name, 5)
    assert bss_gui.load(tmp_path).n_channels == 5


def test_a_map_that_is_picked_with_other_contrasts_is_a_channel(tmp_path):
    files = [convert(tmp_path / name, 5 + i) for i, name in enumerate(["p_adc", "p_dwi", "p_t2"])]
    data = bss_gui.load(files)
    assert data.channel_names == ("ADC", "DWI", "T2w") and data.acquisition.is_series is False


def test_contrasts_by_name_open_without_a_question(tmp_path):
    for i, name in enumerate(["flair", "t1", "t1ce", "t2"]):
        convert(tmp_path / f"Study19_007_{name}", 5 + i)
    data = bss_gui.load(tmp_path)
    assert describe_acquisition(data) == "4 different contrasts" and not data.origin.choices
    assert [one.label for one in choice_of(data, "series").alternatives][:2] == ["flair", "t1"]


@pytest.mark.parametrize("parts", ["mri", "mpri", "mp", "mmrrii"])
def test_components_among_the_volumes_of_a_file(tmp_path, rng, parts):
    signal = rng.normal(size=(40, 40, 2)) + 1j * rng.normal(size=(40, 40, 2))
    volumes = {"m": abs(signal), "p": np.angle(signal), "r": signal.real, "i": signal.imag}
    for echo in (1, 2):
        path = tmp_path / f"e{echo}"
        convert(path, *map(volumes.get, parts), shape=signal.shape, step=2, EchoTime=echo / 100)
    data = bss_gui.load(tmp_path, series="e#.nii")
    np.testing.assert_allclose(data.values, [abs(signal).T] * 2 * parts.count("m"), rtol=1e-6)
    assert data.axis.kind == "echo_time"


def test_signed_inversion_recovery_is_not_taken_for_components(tmp_path, rng):
    tissue = rng.uniform(1, 2, SHAPE)
    assert bss_gui.load(convert(tmp_path / "ir", tissue, -tissue / 9, tissue - 1.5)).n_channels == 3


def test_real_and_imaginary_files_give_their_magnitude(tmp_path):
    for echo in (1, 2):
        convert(tmp_path / f"e{echo}_real", -3 * echo)
        convert(tmp_path / f"e{echo}_imaginary", 4 * echo)
    assert levels(bss_gui.load(tmp_path)) == [5, 10]


@pytest.mark.parametrize(
    ("step", "fields", "is_timed"),
    [
        (0.0045, {}, False),
        (0.05, {"MRAcquisitionType": "3D"}, False),
        (0.15, {"ScanningSequence": "GR"}, False),
        (5, {"ScanningSequence": "SE"}, False),
        (2, {"InversionTime": 0.1}, False),
        (2, {"ScanningSequence": "GR"}, True),
        (0.2, {"ScanningSequence": "EP"}, True),
        (7, {"RepetitionTime": 0.004, "MRAcquisitionType": "3D"}, True),
    ],
)
def test_tr_is_the_frame_time_only_where_it_takes_a_volume(tmp_path, step, fields, is_timed):
    sidecar = {"RepetitionTime": step} | fields if fields else {}
    path = convert(tmp_path / "a", 5, 6, step=step, **sidecar)
    assert (axis := bss_gui.load(path).axis) is None or axis.values == (0, step)
    assert bool(axis) == is_timed
    assert bss_gui.load(path, axis_kind="time").axis.values == (0, step)


def test_sidecars_are_inherited_and_the_nearest_wins(tmp_path):
    path = convert(tmp_path / "sub-01/ses-1/dwi/sub-01_ses-1_acq-a_dwi", 9, 8, 7, 6, EchoTime=0.08)
    (tmp_path / "dwi.json").write_text('{"EchoTime": 0.05, "FlipAngle": 90}')
    (tmp_path / "acq-b_dwi.json").write_text('{"FlipAngle": 10}')
    (tmp_path / "dwi.bval").write_text("0 1 2 3")
    (tmp_path / "sub-01/sub-01_dwi.bval").write_text("0 900 900 900")
    (tmp_path / "acq-a_dwi.bvec").write_text("0 1 0 0\n0 0 1 0\n0 0 0 0\n")
    data = bss_gui.load(path)
    assert levels(data) == [9, 8, 7] and data.axis.values == (0, 900, 900)
    assert data.origin.skipped_components == ("derived",)
    last = data.acquisition.channels[-1]
    assert (last.echo_time, last.flip_angle, last.direction) == (80, 90, (0, 1, 0))


def test_b_values_that_do_not_fit_leave_no_time_axis(tmp_path):
    path = convert(tmp_path / "dwi", 9, 8, 7, step=8)
    (tmp_path / "dwi.bval").write_text("0 900")
    data = bss_gui.load(path)
    assert data.axis is None and "2 b-values for 3 volumes" in data.origin.notes[0]


def test_b_values_as_fsl_keeps_them(tmp_path):
    convert(tmp_path / "data", 9, 8, step=8)
    (tmp_path / "bvals").write_text("0 900")
    assert bss_gui.load(tmp_path).axis.values == (0, 900)


def test_label_and_control_from_bids(tmp_path):
    path = convert(tmp_path / "sub-1/perf/sub-1_asl", 9, 8, 1)
    path.with_name("sub-1_aslcontext.tsv").write_text("volume_type\ncontrol\nlabel\ndeltam\n")
    assert bss_gui.load(path.parent).acquisition.values("role") == ("control", "label")


def test_one_measurement_is_found_in_a_whole_session(tmp_path):
    convert(tmp_path / "01_scout", 3, shape=(4, 4, 3), ScanningSequence="GR", EchoTime=0.004)
    convert(tmp_path / "02_t2", 4, ScanningSequence="SE", EchoTime=0.09, FlipAngle=90)
    for number, angle in [(3, 20), (4, 2), (5, 10)]:
        fields = {"ScanningSequence": "GR", "MRAcquisitionType": "3D", "EchoTime": 0.002}
        convert(tmp_path / f"0{number}_vfa", angle, FlipAngle=angle, **fields)
    data = bss_gui.load(tmp_path)
    assert levels(data) == [2, 10, 20] and data.axis.kind == "flip_angle"
    assert choice_of(data, "series").chosen == ("#_vfa.nii",)


def test_a_file_for_each_b_value_is_one_set(tmp_path):
    for b in (800, 200):
        convert(tmp_path / f"dwi{b}", 1000, 1000 - b)
        (tmp_path / f"dwi{b}.bval").write_text(f"0 {b}")
    assert bss_gui.load(tmp_path).axis.values == (0, 200, 0, 800)


def test_runs_of_frames_are_put_on_one_clock(tmp_path):
    files = [
        convert(tmp_path / "a", 7, 8, step=10, AcquisitionTime="10:01:00"),
        convert(tmp_path / "b", 6, AcquisitionTime="10:00:00"),
    ]
    data = bss_gui.load(files)
    assert levels(data) == [6, 7, 8] and data.axis.values == (0, 60, 70)


def test_the_user_can_correct_the_verdict(tmp_path):
    for i in (1, 2):
        convert(tmp_path / f"s{i}", 5, FlipAngle=5 * i, AcquisitionTime=f"10:0{i}:00")
    assert bss_gui.load(tmp_path, axis_kind="time").axis.values == (0, 60)
    data = bss_gui.load(tmp_path, axis_kind="contrast")
    assert data.axis is None and data.acquisition.is_series is False


def test_our_own_sidecar_is_read_back(tmp_path):
    path = convert(tmp_path / "a", 5, 6, step=3, RepetitionTimeExcitation=0.004, FlipAngle=12)
    data = bss_gui.load(path)
    again = convert(tmp_path / "b", 5, 6, **json.loads(sidecar_text(data)))
    assert bss_gui.load(again).acquisition == data.acquisition


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "found"),
    [
        ("converted/ge_echoes", "12 echoes, 4.6 to 55.33 ms; real and imaginary skipped"),
        ("converted/kidney_inversions", "18 channels; phase skipped"),
        ("converted/phantom_inversions", "19 inversion times, 100 to 2000 ms"),
        ("united_imaging/dicom", "17 diffusion images, b = 1.3 to 928.3 s/mm²"),
        ("eeglab", "32 channels"),
        ("brainvision", "32 channels"),
        ("matlab/img_and_string.mat", "3 channels"),
        ("matlab/img_and_empty_struct.mat", "3 channels"),
    ],
)
def test_public_data(real_data, name, found):
    assert describe_acquisition(bss_gui.load(real_data / name)) == found
