"""The fit follows the acquisition parameters and the pulse sequence that the files state."""

import json
from dataclasses import replace

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.core.axis import ChannelAxis
from bss_gui.methods.quantities.input_function import parker_aif
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.maps import recompute_measurement
from bss_gui.workflow.measure.numbers import region_numbers
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.workspace import Workspace
from tests.io.formats.dicom import scanner

SECONDS = 2.0 * np.arange(90)
AIF = parker_aif(20, SECONDS[-1], 0.1, 0.42)
TISSUE = 0.25 * AIF.convolved(np.array([0.8]))(SECONDS)[0]
PLASMA = AIF.at(SECONDS)
ECHOES = 12.0 * np.arange(1, 13)


def nifti(path, curve, step=0, **sidecar):
    image = nib.Nifti1Image(np.broadcast_to(curve, (4, 4, 2, *np.shape(curve))).copy(), np.eye(4))
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = step
    nib.save(image, path.with_suffix(".nii"))
    if sidecar:
        path.with_suffix(".json").write_text(json.dumps(sidecar))
    return path.with_suffix(".nii")


def dicom(folder, images):
    """Each image is (value, slice, tags)."""
    for number, (value, height, tags) in enumerate(images, 1):
        pixels, position = np.full((4, 5), round(abs(value)), "u2"), scanner.position(5 * height)
        image = scanner.image(pixels, InstanceNumber=number, ImagePositionPatient=position, **tags)
        scanner.save(image, folder / f"{number}.dcm")
    return folder


def fitted(data, model, **given):
    return bss_gui.quantify(data, model, correct_motion=False, **given)


def spoiled(r1, degrees, tr):
    e1, angle = np.exp(-tr * r1), np.radians(degrees)
    return 1e4 * np.sin(angle) * (1 - e1) / (1 - np.cos(angle) * e1)


def molli(folder, tag, t1=1200):
    images = []
    for height, beat in enumerate((1000, 800, 650)):
        for ti in [100 + k * beat for k in range(5)] + [180 + k * beat for k in range(3)]:
            images.append((5000 * (1 - 7 / 3 * np.exp(-ti / (0.75 * t1))), height, {tag: ti}))
    return dicom(folder, images)


def isochromat_train(t2, degrees, echo_times):
    """A Bloch simulation of dephasing spins, which shares nothing with the phase graph."""
    turn, angle = np.exp(2j * np.pi * np.arange(200) / 200), np.radians(degrees)
    half = turn * np.exp(-echo_times[0] / 2 / t2)
    transverse, along, echoes = np.ones(200, complex), np.zeros(200), []
    for _ in echo_times:
        x, y = (transverse * half).real, (transverse * half).imag
        y, along = (
            y * np.cos(angle) - along * np.sin(angle),
            y * np.sin(angle) + along * np.cos(angle),
        )
        transverse, along = (x + 1j * y) * half, along * np.exp(-echo_times[0] / 1000)
        echoes.append(1000 * abs(transverse.mean()))
    return np.array(echoes)


def test_each_slice_is_fitted_at_its_own_inversion_times(tmp_path):
    found = fitted(molli(tmp_path, "InversionTime"), "t1")
    np.testing.assert_allclose(found.maps["t1"], 1200, rtol=0.005)
    (row,) = region_numbers(found, [Region("All", "#ff0000", np.ones(found.data.grid, bool))])
    assert row.numbers["t1"].value == pytest.approx(1200, rel=0.005)


def test_slice_parameters_survive_a_project(tmp_path):
    found = fitted(molli(tmp_path / "in", "InversionTime"), "t1")
    save_project(Workspace(found.data, measurements=(found,)), tmp_path / "a.bssproj")
    (saved,) = bss_gui.open_project(tmp_path / "a.bssproj").measurements
    np.testing.assert_allclose(
        recompute_measurement(saved.setup, saved.inputs).maps["t1"], 1200, rtol=0.005
    )
    np.testing.assert_allclose(fitted(saved.data, "t1").maps["t1"], 1200, rtol=0.005)


def test_trigger_times_serve_as_inversion_times_but_frame_times_do_not(tmp_path):
    data = bss_gui.load(molli(tmp_path / "in", "TriggerTime"), axis_kind="inversion_time")
    np.testing.assert_allclose(fitted(data, "t1").maps["t1"], 1200, rtol=0.005)
    frames = bss_gui.load(nifti(tmp_path / "a", np.exp(-ECHOES / 50), 2), axis_kind="echo_time")
    with pytest.raises(BssError, match="channel_times"):
        fitted(frames, "t2")


def test_molli_is_recognised_although_much_of_the_image_needs_no_correction():
    times = np.array([100, 180, 1100, 1180, 2100, 2180, 3100, 4100.0])
    factors = np.r_[np.full(4, 1.9), np.full(6, 2.06)]
    curves = np.abs(1 - factors * np.exp(-times[:, None] / 900))[:, None]
    data = bss_gui.Dataset(curves, axis=ChannelAxis("inversion_time", tuple(times)))
    assert fitted(data, "t1").setup.constants.look_locker


@pytest.mark.parametrize("scans", [[(4, 18.7), (20, 23.7)], [(3, 5), (10, 5.2), (25, 15)]])
def test_each_flip_angle_has_its_own_tr(tmp_path, scans):
    for i, (degrees, tr) in enumerate(scans, 1):
        stated = {"FlipAngle": degrees, "RepetitionTimeExcitation": tr / 1000}
        nifti(tmp_path / f"sub-01_flip-{i}_VFA", spoiled(1e-3, degrees, tr), **stated)
    np.testing.assert_allclose(fitted(tmp_path, "t1").maps["t1"], 1000, rtol=0.005)


@pytest.mark.parametrize(
    ("stated", "signal"),
    [
        ({"InversionTime": 0.12}, lambda r1: 1 - np.exp(-120 * r1)),
        ({"ScanningSequence": "SE", "RepetitionTime": 0.3}, lambda r1: 1 - np.exp(-300 * r1)),
        ({"ScanningSequence": "GR"}, lambda r1: spoiled(r1, 15, 4)),
        (
            {"InversionTime": 0.09, "MRAcquisitionType": "3D", "ScanOptions": "FS"},
            lambda r1: spoiled(r1, 15, 4),
        ),
    ],
)
def test_the_conversion_to_concentration_follows_the_sequence(tmp_path, stated, signal):
    stated = {"RepetitionTime": 0.004, "FlipAngle": 15} | stated
    scan = nifti(tmp_path / "a", signal(1 / 1200 + 4.5e-3 * TISSUE), 2, **stated)
    found = fitted(scan, "tofts", artery=PLASMA)
    np.testing.assert_allclose(found.maps["ktrans"], 0.25, rtol=0.02)


@pytest.mark.parametrize(
    ("stated", "words"),
    [
        ({"InversionTime": 0.8}, "inversion recovery"),
        ({"SequenceName": "*tfi2d1"}, "balanced"),
        ({"RepetitionTime": 2}, "time between volumes"),
    ],
)
def test_a_sequence_without_a_model_or_a_tr_is_refused(tmp_path, stated, words):
    stated = {"RepetitionTime": 0.004, "FlipAngle": 15} | stated
    scan = nifti(tmp_path / "a", 1 + TISSUE, 2, **stated)
    with pytest.raises(BssError, match=words):
        fitted(scan, "tofts", artery="parker")
    given = {"sequence": "spoiled-gradient-echo", "repetition_time": 4}
    assert np.isfinite(fitted(scan, "tofts", artery="parker", **given).maps["ktrans"]).all()


def test_a_bolus_that_darkens_gets_no_ktrans(tmp_path):
    scan = nifti(tmp_path / "a", np.exp(-PLASMA / 10), 2)
    with pytest.raises(BssError, match="darkens"):
        fitted(scan, "tofts", artery="parker", repetition_time=4, flip_angle=15)


def test_defaults_follow_the_field_strength_and_yield_to_given_values(tmp_path):
    stated = {"RepetitionTime": 0.004, "FlipAngle": 15, "MagneticFieldStrength": 1.5}
    scan = nifti(tmp_path / "a", spoiled(1e-3 + 4e-3 * TISSUE, 15, 4), 2, **stated)
    found = fitted(scan, "tofts", artery=PLASMA)
    np.testing.assert_allclose(found.maps["ktrans"], 0.25, rtol=0.02)
    assert ["Tissue T1 (ms)", "1000", "typical at 1.5 T"] in tables.constants_table(found)[1]
    assert fitted(scan, "tofts", artery=PLASMA, t10=1200).setup.constants.t10 == 1200


@pytest.mark.parametrize(("t2", "degrees"), [(50, 130), (100, 100), (30, 155), (200, 140)])
def test_stimulated_echoes_do_not_lengthen_t2(tmp_path, t2, degrees):
    scan = nifti(tmp_path / "a", isochromat_train(t2, degrees, ECHOES), EchoTime=list(ECHOES / 1e3))
    found = fitted(scan, "t2")
    assert found.label == "T2"
    for name, truth in {"t2": t2, "r2": 1000 / t2, "s0": 1000, "refocusing_angle": degrees}.items():
        np.testing.assert_allclose(found.maps[name], truth, rtol=0.02)


def test_an_echo_train_is_fitted_above_its_noise_floor(rng):
    echo_times = 10.0 * np.arange(1, 33)
    real, imaginary = rng.normal(0, 15, (2, 32, 20, 20))
    values = np.hypot(isochromat_train(40, 130, echo_times)[:, None, None] + real, imaginary)
    data = bss_gui.Dataset(values, axis=ChannelAxis("echo_time", tuple(echo_times)))
    assert np.nanmedian(fitted(data, "t2").maps["t2"]) == pytest.approx(40, rel=0.03)


def test_the_type_of_echo_names_the_maps(tmp_path):
    scan = nifti(tmp_path / "a", 700 * np.exp(-ECHOES / 50), EchoTime=list(ECHOES / 1000))
    for echo_type, label in {None: "R2 or R2*", "gradient": "R2*", "spin": "R2"}.items():
        found = fitted(scan, "t2", echo_type=echo_type)
        assert found.quantities["r2"].label == label
        assert not found.setup.constants.stimulated_echoes
        np.testing.assert_allclose(found.maps["s0"], 700, rtol=1e-3)


def test_time_to_peak_counts_from_arrival_and_old_setups_keep_their_maps(tmp_path):
    found = fitted(nifti(tmp_path / "a", np.interp(SECONDS, [40, 60, 180], [1, 3, 2]), 2), "uptake")
    np.testing.assert_allclose(found.maps["ttp"], 18, atol=0.01)
    old = recompute_measurement(replace(found.setup, revision=1), found.inputs)
    assert set(found.maps) - set(old.maps) == {"ttp"}
    np.testing.assert_allclose(old.maps["time_to_peak"], 60)


def test_a_curve_that_the_model_cannot_follow_is_not_called_unchanged(tmp_path):
    rising = nifti(tmp_path / "a", 1 + ECHOES / 60, EchoTime=list(ECHOES / 1000))
    assert "does not fit" in fitted(rising, "t2").warnings
    early = nifti(tmp_path / "b", np.interp(SECONDS, [2, 8, 14], [1, 3.4, 1]), 2)
    given = {"artery": PLASMA, "repetition_time": 4, "flip_angle": 15, "baseline_frames": 2}
    assert "does not fit" in fitted(early, "tofts", delay=0, **given).warnings
    assert "within the baseline" in fitted(early, "uptake", baseline_frames=20).warnings


def test_warnings_are_exported_with_the_numbers(tmp_path):
    scan = nifti(tmp_path / "a", spoiled(1e-3, np.array([4, 20]), 5), FlipAngle=[4, 20])
    found = fitted(scan, "t1", repetition_time=5)
    bss_gui.export(found, tmp_path / "out")
    assert "no B1 map" in (tmp_path / "out/measured_t1_maps.csv").read_text("utf-8-sig")
    rows = region_numbers(found, [Region("All", "#ff0000", np.ones(found.data.grid, bool))])
    assert "no B1 map" in tables.numbers_table(rows)[1][0][-1]
