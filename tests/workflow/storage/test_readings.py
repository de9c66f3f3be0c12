"""A project keeps its runs while the files that it used are unchanged."""

import os
from dataclasses import replace

import numpy as np
import pytest
import tifffile

import bss_gui
from bss_gui.workflow.storage.project import DataChanged, open_project, save_project
from bss_gui.workflow.workspace import Workspace
from tests.io.discovery.test_converted import convert
from tests.io.formats.dicom.scanner import echoes, volumes, write_series

both_formats = pytest.mark.parametrize("lists_files", [True, False])


def saved(data, folder, lists_files=False):
    """Format 1 did not list the files."""
    origin = data.origin if lists_files else replace(data.origin, files=())
    save_project(Workspace(replace(data, origin=origin)), path := folder / "work.bssproj")
    os.utime(path, (2**32, 2**32))  # As after copying, when dates no longer tell what is new.
    return path


def assert_reopens(path, data):
    np.testing.assert_array_equal(open_project(path).data.values, data.values)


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


def test_diffusion_as_the_first_release_sorted_it(tmp_path):
    values, b_values = volumes(channels=4), (900, 0, 900, 900)
    directions = ([1, 0, 0], [0, 0, 0], [0, 1, 0], [0, 0, 0])

    def tags(c, z):
        return {"DiffusionBValue": b_values[c], "DiffusionGradientOrientation": directions[c]}

    write_series(tmp_path / "scan", values, tags)
    then = replace(bss_gui.load(tmp_path / "scan", component="all"), stored=values[[1, 3, 2, 0]])
    then = replace(
        then, origin=replace(then.origin, options=bss_gui.load(tmp_path / "scan").origin.options)
    )
    assert_reopens(saved(then, tmp_path), then)


def test_bands_as_the_first_release_cut_them(tmp_path, rng):
    tifffile.imwrite(tmp_path / "a.tif", rng.integers(0, 999, (9, 7, 4), "u2"))
    then = bss_gui.load(tmp_path / "a.tif").with_channels([0, 1, 2])
    assert_reopens(saved(then, tmp_path), then)
