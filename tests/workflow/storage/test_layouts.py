"""A project reads its files as it did when it was saved, without choosing or sorting them again."""

import shutil

import numpy as np
import pydicom
import pytest
import tifffile

import bss_gui
from bss_gui.workflow.storage.project import DataChanged, open_project, save_project
from bss_gui.workflow.workspace import Workspace
from tests.io.discovery.test_converted import convert
from tests.io.formats.dicom.scanner import echoes, volumes, write_series
from tests.workflow import studies


def dicom(folder, _):
    write_series(folder, volumes(), echoes, series=4)
    write_series(folder, volumes(seed=1), echoes, series=5)
    return folder, {"series": "5", "channel_order": [3, 1]}


def zipped(folder, rng):
    _, options = dicom(folder, rng)
    return shutil.make_archive(folder, "zip", folder), options


def converted(folder, _):
    for echo in (1, 2, 3):
        convert(folder / f"e{echo}", 10 * echo)
    return folder, {"channel_order": [2, 3, 1]}


def planes(folder, rng):
    folder.mkdir()
    for channel, z in np.ndindex(2, 3):
        tifffile.imwrite(folder / f"a_z{z}_ch{channel}.tif", rng.integers(0, 999, (9, 7), "u2"))
    return folder, {}


def slices_as_channels(folder, rng):
    path = studies.write_nifti(folder / "a.nii", rng.random((1, 4, 5, 6)))
    return path, {"channel_axis": 2}


def signals_of_unequal_length(folder, rng):
    folder.mkdir()
    for number, length in enumerate((300, 280, 290)):
        np.savetxt(folder / f"s{number}.csv", rng.random(length))
    return folder, {}


@pytest.mark.parametrize(
    "write", [dicom, zipped, converted, planes, slices_as_channels, signals_of_unequal_length]
)
def test_reopening_does_not_apply_the_rules_for_choosing_files(write, tmp_path, rng, monkeypatch):
    source, options = write(tmp_path / "scan", rng)
    data = bss_gui.load(source, **options)
    save_project(Workspace(data), path := tmp_path / "work.bssproj")
    monkeypatch.delattr("bss_gui.io.load.find")
    opened = open_project(path).data
    np.testing.assert_array_equal(opened.values, data.values)
    assert opened.origin.layout.channels == data.origin.layout.channels
    assert opened.origin.header.keys() == data.origin.header.keys()
    for name in ("paths", "options", "files", "format", "notes", "series", "channel_files"):
        assert getattr(opened.origin, name) == getattr(data.origin, name)
    assert [c.chosen for c in opened.origin.choices] == [c.chosen for c in data.origin.choices]
    assert (opened.channel_names, opened.axis) == (data.channel_names, data.axis)


def test_a_dicom_series_with_other_pixels_is_noticed(tmp_path):
    write_series(tmp_path / "scan", volumes(), echoes)
    save_project(Workspace(bss_gui.load(tmp_path / "scan")), tmp_path / "work.bssproj")
    shutil.rmtree(tmp_path / "scan")
    write_series(tmp_path / "scan", volumes(seed=1), echoes)
    with pytest.raises(DataChanged):
        open_project(tmp_path / "work.bssproj")


def test_a_dicom_series_at_another_position_is_noticed(tmp_path):
    write_series(tmp_path / "scan", volumes(), echoes)
    save_project(Workspace(bss_gui.load(tmp_path / "scan")), tmp_path / "work.bssproj")
    for file in (tmp_path / "scan").iterdir():
        image = pydicom.dcmread(file)
        image.ImagePositionPatient = [round(x + 20, 3) for x in image.ImagePositionPatient]
        image.save_as(file)
    with pytest.raises(DataChanged):
        open_project(tmp_path / "work.bssproj")
