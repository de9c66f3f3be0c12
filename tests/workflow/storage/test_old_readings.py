"""Projects of formats 1 and 2 open while the files that they used are unchanged."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.io.discovery.finding import root_of
from bss_gui.workflow.storage.archive import write_archive
from bss_gui.workflow.storage.project import DataChanged, open_project, save_project
from bss_gui.workflow.storage.project_data import SavedData
from bss_gui.workflow.storage.records import to_record
from tests.io.discovery.test_converted import convert
from tests.io.formats.dicom.scanner import echoes, volumes, write_series

both_formats = pytest.mark.parametrize("lists_files", [True, False])


def saved(data, folder, lists_files=False):
    """Write a project without runs in format 2, or without the list of files as in format 1."""
    root = root_of(data.origin.paths)
    files = [file.relative_to(root).as_posix() for file in data.origin.files] if lists_files else []
    unknown = ("origin", "dtype", "slopes", "intercepts")

    def body(put):
        record = to_record(SavedData.of(data, folder), put) | {"files": files, "stored": None}
        return {
            "format_version": 2,
            "data": {key: value for key, value in record.items() if key not in unknown},
            "method": "camns",
            "settings": {},
            "runs": [],
        }

    with (path := folder / "work.bssproj").open("wb") as file:
        write_archive(file, body)
    os.utime(path, (2**32, 2**32))  # As after copying, when dates no longer tell what is new.
    return path


def assert_reopens(path, data):
    opened = open_project(path)
    np.testing.assert_array_equal(opened.data.values, data.values)
    save_project(opened, again := path.with_name("again.bssproj"))
    np.testing.assert_array_equal(open_project(again).data.values, data.values)


@both_formats
@pytest.mark.parametrize(("name", "levels"), [("e0", [9]), ("dce", [9, 8, 7, 6])])
def test_one_more_image(tmp_path, lists_files, name, levels):
    for echo in (1, 2, 3):
        convert(tmp_path / "scan" / f"e{echo}", 10 * echo)
    path = saved(data := bss_gui.load(tmp_path / "scan"), tmp_path, lists_files)
    convert(tmp_path / "scan" / name, *levels)
    assert_reopens(path, data)
    convert(tmp_path / "scan" / "e2", 21)
    with pytest.raises(DataChanged):
        open_project(path)


@both_formats
def test_one_more_dicom_series(tmp_path, lists_files):
    write_series(tmp_path / "scan", volumes(), echoes, series=4)
    path = saved(data := bss_gui.load(tmp_path / "scan"), tmp_path, lists_files)
    write_series(tmp_path / "scan", volumes(seed=1), echoes, series=5)
    assert_reopens(path, data)


@pytest.mark.parametrize("zipped", [False, True])
def test_diffusion_as_the_first_release_sorted_it(tmp_path, zipped):
    values, b_values = volumes(channels=4), (900, 0, 900, 900)
    directions = ([1, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0])

    def tags(c, z):
        return {"DiffusionBValue": b_values[c], "DiffusionGradientOrientation": directions[c]}

    write_series(tmp_path / "scan", values, tags)
    scan = tmp_path / "scan"
    scan = shutil.make_archive(scan, "zip", scan) if zipped else scan
    then = replace(bss_gui.load(scan, component="all"), stored=values[[1, 3, 2, 0]])
    then = replace(then, origin=replace(then.origin, options=bss_gui.load(scan).origin.options))
    assert_reopens(saved(then, tmp_path), then)


def test_bands_as_the_first_release_cut_them(tmp_path, rng):
    tifffile.imwrite(tmp_path / "a.tif", rng.integers(0, 999, (9, 7, 4), "u2"))
    then = bss_gui.load(tmp_path / "a.tif").with_channels([0, 1, 2])
    assert_reopens(saved(then, tmp_path), then)


def test_micro_manager_planes_that_the_first_release_took_as_channels(tmp_path, rng):
    planes = rng.integers(0, 999, (6, 9, 7), "u2")
    (folder := tmp_path / "scan").mkdir()
    for index, plane in enumerate(planes):
        tifffile.imwrite(folder / f"img_000000000_{'AB'[index // 3]}_00{index % 3}.tif", plane)
    today = bss_gui.load(folder)
    assert today.n_channels == 2
    then = Dataset(planes, origin=today.origin)
    assert_reopens(saved(then, tmp_path), then)
