"""Wavelengths and uneven times, from the file to everything that is written."""

from dataclasses import replace

import numpy as np
import pytest

import bss_gui
from bss_gui.core.dataset import Origin
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.subject import range_mask
from bss_gui.workflow.workspace import Workspace, workspace_for

AXES = {
    "Wavelength (nm)": np.linspace(400, 799, 400),
    "Wavenumber (cm-1)": np.linspace(4000, 409, 400),
    "m/z": np.linspace(10, 30, 400) ** 2,
    "ppm": np.linspace(9.5, -0.475, 400),
    "Time (s)": np.r_[np.arange(300), 500 + 3 * np.arange(100)] / 10,
}


def write_spectra(path, label, positions=None):
    """Five mixtures of three sets of peaks, on a noisy baseline of zero."""
    rng, along = np.random.default_rng(0), np.linspace(0, 1, 400)
    centres = np.array([[0.1, 0.55], [0.25, 0.62], [0.4, 0.85]])[..., None]
    sources = np.exp(-(((along - centres) / 0.02) ** 2)).sum(1)
    mixtures = (rng.random((5, 3)) + np.eye(5, 3)) @ sources + rng.normal(0, 0.004, (5, 400))
    table = np.c_[AXES[label] if positions is None else positions, mixtures.T]
    np.savetxt(path, table, delimiter=",", header=f"{label},a,b,c,d,e", comments="")
    return path


@pytest.mark.parametrize("label", AXES)
def test_positions_reach_the_export_the_report_and_the_fit_range(tmp_path, label):
    data, positions = bss_gui.load(write_spectra(tmp_path / "a.csv", label)), AXES[label]
    assert (data.n_channels, data.sample_axis.label) == (5, label)
    assert data.sample_axis.sample_at(data.sample_axis.at(310.25)) == pytest.approx(310.25)
    assert workspace_for(data).method == "camns"
    result = bss_gui.separate(data, n_sources=3)
    bss_gui.export(result, tmp_path / "out")
    again = bss_gui.load(tmp_path / "out" / "sources.csv")
    assert (again.n_channels, again.sample_axis.label) == (3, label)
    np.testing.assert_allclose(again.sample_axis.values, positions)
    bss_gui.write_report(result, tmp_path / "a.html")
    assert f">{label}</text>" in (tmp_path / "a.html").read_text("utf-8")
    for ends in (positions[[20, 320]], positions[[320, 20]]):
        inside = range_mask(data, *ends)
        np.testing.assert_array_equal(np.flatnonzero(inside), np.arange(20, 321))


@pytest.mark.parametrize("embedded", [False, True])
def test_projects_keep_them(tmp_path, embedded):
    data = bss_gui.load(write_spectra(tmp_path / "a.csv", "m/z"))
    data = replace(data, origin=Origin()) if embedded else data
    save_project(Workspace(data), tmp_path / "a.bssproj")
    axis = bss_gui.open_project(tmp_path / "a.bssproj").data.sample_axis
    assert axis.label == "m/z"
    np.testing.assert_array_equal(axis.values, data.sample_axis.values)


def test_files_of_one_set_must_share_them(tmp_path):
    files = [write_spectra(tmp_path / f"{name}.csv", "ppm") for name in "ab"]
    np.testing.assert_allclose(bss_gui.load(files).sample_axis.values, AXES["ppm"])
    write_spectra(files[1], "ppm", AXES["ppm"] + 1)
    with pytest.raises(bss_gui.BssError, match="different values of ppm"):
        bss_gui.load(files)


def test_uneven_times_beside_an_array_give_no_rate(tmp_path, rng):
    np.savez(tmp_path / "a.npz", x=rng.normal(size=(3, 400)), t=AXES["Time (s)"])
    data = bss_gui.load(tmp_path / "a.npz")
    assert (data.sample_rate, data.sample_axis.in_words(301)) == (None, "50.3 s")


@pytest.mark.parametrize("format", ["npz", "mat"])
def test_array_exports_keep_positions_and_the_start_time(tmp_path, format):
    data = bss_gui.load(write_spectra(tmp_path / "a.csv", "m/z"))
    result = bss_gui.separate(data, n_sources=3)
    for name, source in {
        "listed": data,
        "timed": replace(data, sample_rate=5, start_time=-2),
    }.items():
        path, *_ = bss_gui.export(
            replace(result, inputs=replace(result.inputs, data=source)),
            tmp_path / name,
            format=format,
            sources=[2],
        )
        again, samples = bss_gui.load(path), np.arange(400)
        np.testing.assert_array_equal(again.values, result.sources[1:2])
        np.testing.assert_array_equal(again.sample_axis.at(samples), source.sample_axis.at(samples))


def test_an_axis_that_is_repeated_before_each_channel_is_no_channel(tmp_path, rng):
    waves, values, path = np.arange(700, 640, -1), rng.random((2, 60)), tmp_path / "a.csv"
    how = {"delimiter": ",", "header": "Wavelength,Abs,Wavelength,Abs", "comments": ""}
    np.savetxt(path, np.c_[waves, values[0], waves, values[1]], **how)
    np.testing.assert_array_equal(bss_gui.load(path).values, values)
    np.savetxt(path, np.c_[waves, values[0], waves + 50, values[1]], **how)
    with pytest.raises(bss_gui.BssError, match="Columns 1 and 3"):
        bss_gui.load(path)
