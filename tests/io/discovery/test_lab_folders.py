"""Files as labs name and keep them, where the names carry part of the meaning."""

import numpy as np
import pytest
import tifffile

import bss_gui
from tests.io.discovery.test_converted import convert, levels

ECHO_PLANAR = {"ScanningSequence": "EP", "RepetitionTime": 8}


@pytest.mark.parametrize(
    ("name", "step", "fields"),
    [
        ("sub-01_dwi", 8, {}),
        ("sub-01_MESE", 3, {}),
        ("scan", 8, {**ECHO_PLANAR, "ImageType": ["ORIGINAL", "PRIMARY", "DIFFUSION"]}),
        ("scan", 0.35, {"RepetitionTime": 0.35, "SeriesDescription": "ShMOLLI_192i"}),
        ("merged", 1, {}),
        ("scan", 2000, {}),
    ],
)
def test_a_step_that_is_no_frame_time(tmp_path, name, step, fields):
    path = convert(tmp_path / name, 3, 2, 1, step=step, **fields)
    assert bss_gui.load(path).axis is None
    assert bss_gui.load(path, axis_kind="time").axis.values[1] == step


@pytest.mark.parametrize("name", ["bvals", "bvals.txt", "raw.bval", "eddy_bval.txt"])
def test_b_values_under_another_name(tmp_path, name):
    path = convert(tmp_path / "eddy", 3, 2, 1, step=8)
    (tmp_path / name).write_text("0\n500\n900\n")
    assert bss_gui.load(path).axis.values == (0, 500, 900)


def test_the_b_values_of_another_image_are_not_taken(tmp_path):
    convert(tmp_path / "other", 3, 2, 1)
    (tmp_path / "other.bval").write_text("0 500 900")
    assert bss_gui.load(convert(tmp_path / "bold", 3, 2, 1, step=2)).axis.kind == "time"


@pytest.mark.parametrize(
    ("kept", "aside"), [("Mag_TE#", "Phase_TE#"), ("echo#", "echo#_phase"), ("mag#", "phs#")]
)
def test_phase_beside_its_twin(tmp_path, kept, aside):
    for echo in "12":
        convert(tmp_path / kept.replace("#", echo), 10 * int(echo))
        convert(tmp_path / aside.replace("#", echo), 3)
    assert levels(bss_gui.load(tmp_path)) == [10, 20]


def test_the_phases_of_a_contrast_scan_are_channels(tmp_path):
    for level, name in enumerate(["liver", "liver_phase1", "liver_phase2"], 2):
        convert(tmp_path / name, level)
    assert levels(bss_gui.load(tmp_path)) == [2, 3, 4]


@pytest.mark.parametrize(
    "scans",
    [
        {"T1w": {"EchoTime": 0.002}, "T2w": {"EchoTime": 0.08}, "FLAIR": {"EchoTime": 0.1}},
        {"a": {"EchoTime": 0.1, "InversionTime": 0}, "b": {"EchoTime": 0.1, "InversionTime": 2.5}},
        {"a": {"MTState": True, "FlipAngle": 6}, "b": {"MTState": False, "FlipAngle": 20}},
    ],
)
def test_unlike_contrasts_have_no_axis(tmp_path, scans):
    for level, (name, fields) in enumerate(scans.items(), 2):
        convert(tmp_path / name, level, **fields)
    data = bss_gui.load(tmp_path)
    assert data.axis is None and data.acquisition.is_series is False and all(data.channel_names)


def test_water_opens_from_a_dynamic_dixon_scan(tmp_path):
    for frame in range(3):
        for level, kind in [(2, "FAT"), (3, "WATER")]:
            fields = {"ImageType": ["DERIVED", "PRIMARY", kind], "SeriesDescription": kind}
            fields["AcquisitionDateTime"] = f"2020-01-01T10:0{frame}:00"
            convert(tmp_path / f"dyn{frame}_{kind}", level, **fields)
    data = bss_gui.load(tmp_path)
    assert levels(data) == [3, 3, 3] and data.axis.values == (0, 60, 120)


@pytest.mark.parametrize(
    "name", ["img_000000000_ch{c}_00{i}", "r01c01f01p0{i}-ch{c}sk1fk1fl1", "cells_t{i}_c{c}"]
)
def test_microscope_names_open_by_channel(tmp_path, name):
    for c, i in np.ndindex(2, 3):
        values = np.full((4, 5), 10 * c + i + 2, "u2")
        tifffile.imwrite(tmp_path / f"{name.format(c=c, i=i)}.tif", values)
    assert bss_gui.load(tmp_path).values[..., 0, 0].tolist() == [[2, 3, 4], [12, 13, 14]]


def test_an_array_of_events_does_not_open_in_place_of_its_recording(tmp_path, rng):
    np.savetxt(tmp_path / "recording.csv", rng.normal(size=(90, 2)), delimiter=",")
    np.save(tmp_path / "events.npy", np.ones((9, 3)))
    assert bss_gui.load(tmp_path).stored.shape == (2, 90)
