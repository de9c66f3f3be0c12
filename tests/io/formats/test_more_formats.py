"""Archives, spreadsheets, research formats, and those that need converting."""

import shutil
import tempfile
import zipfile

import nibabel as nib
import numpy as np
import pytest
import scipy.io
import tifffile

import bss_gui
from bss_gui import BssError
from bss_gui.core import limits
from bss_gui.core.sample_axis import Event
from bss_gui.io.formats import nifti
from tests.io.formats import minimal_files as by_hand
from tests.io.formats.dicom.scanner import echoes, volumes, write_series
from tests.io.samples import choice_of, oblique_affine, save_mat73, save_nifti


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder)


def test_an_archive_opens_as_its_folder_and_leaves_nothing(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    values = volumes()
    for series in (1, 2):
        write_series(tmp_path / "scan" / f"S{series}", values + series, echoes, series=series)
    data = bss_gui.load(zipped(tmp_path / "scan"), series="2", channel_order=[3, 1])
    np.testing.assert_array_equal(data.stored, values[[2, 0]] + 2)
    assert data.axis.values == (30, 10) and data.origin.files == (tmp_path / "scan.zip",)
    save_nifti(tmp_path / "converted/a/b.nii.gz", values.T)
    np.testing.assert_array_equal(bss_gui.load(zipped(tmp_path / "converted")).stored, values)
    assert not any(scratch.iterdir())


@pytest.mark.parametrize("name", ["../a.npy", "/a.npy", "a/../../a.npy", "..\\a.npy", "C:/a.npy"])
def test_no_path_leads_out_of_an_archive(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(name, "1")
    with pytest.raises(BssError, match="leads out"):
        bss_gui.load(tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("limit", "message"), [("MAX_FILES", "files in"), ("MAX_BYTES", "unpacks")]
)
def test_archives_have_limits(tmp_path, monkeypatch, limit, message):
    write_series(tmp_path / "scan", volumes(), echoes)
    monkeypatch.setattr(limits, limit, 5)
    with pytest.raises(BssError, match=message):
        bss_gui.load(zipped(tmp_path / "scan"))


def test_a_sheet_is_read_as_a_table(tmp_path, rng):
    values = rng.normal(size=(2, 30)).round(3)
    rows = [["A title"], [], ["Time (ms)", "Fp1 (µV)", "Fp2 (µV)"]]
    rows += [[4 * i, *pair] for i, pair in enumerate(values.T.tolist())]
    path = by_hand.write_workbook(tmp_path / "a.xlsx", [["a", "b"], [1, 2], [5, 3], [2, 9]], rows)
    data = bss_gui.load(path)
    np.testing.assert_array_equal(data.values, values)
    assert (data.sample_rate, data.channel_names) == (250, ("Fp1", "Fp2"))
    assert choice_of(data, "variable").chosen == "sheet 2"
    assert bss_gui.load(path, variable="sheet 1").channel_names == ("a", "b")


def test_mgz_keeps_positions_and_parameters(tmp_path, rng):
    values, affine = volumes().astype("i2"), oblique_affine(rng)
    image = nib.MGHImage(values.T, affine)
    image.header["tr"], image.header["flip_angle"] = 20, np.radians(30)
    image.to_filename(tmp_path / "a.mgz")
    data = bss_gui.load(tmp_path)
    np.testing.assert_array_equal(data.stored, values)
    np.testing.assert_allclose(data.affine[:, [2, 1, 0, 3]], affine, atol=1e-3)
    assert data.axis is None and data.acquisition.constant("flip_angle") == 30


def test_minc(tmp_path):
    data = bss_gui.load(by_hand.write_minc(tmp_path / "a.mnc", values := volumes()))
    np.testing.assert_array_equal(data.values, values)
    np.testing.assert_array_equal(data.affine @ [1, 0, 0, 1], [0, 0, 2, 1])
    assert data.axis.values == (0, 2, 4)


def test_eeglab_with_samples_apart_or_inside(tmp_path, rng):
    values = rng.normal(size=(2, 40)).astype("f4")
    names = np.array([("Fz",), ("Cz",)], [("labels", object)])
    events = np.array([("go", 11.0), (7, 21.0)], [("type", object), ("latency", object)])
    for name, more in [("a", {}), ("b", {"data": values.reshape(2, 20, 2, order="F")})]:
        sizes = {"pnts": 20, "trials": 2} if more else {}
        path = tmp_path / f"{name}.set"
        by_hand.write_eeglab(path, values, 10, chanlocs=names, event=events, **more, **sizes)
        data = bss_gui.load(path)
        np.testing.assert_array_equal(data.values, values)
        assert data.channel_names == ("Fz", "Cz") and data.sample_rate == 10
        assert data.events[:2] == (Event(1, 0, "go"), Event(2, 0, "7"))
    (tmp_path / "a.fdt").write_bytes(bytes(100))
    with pytest.raises(BssError, match="truncated"):
        bss_gui.load(tmp_path / "a.fdt")


def test_eeglab_in_hdf5(tmp_path, rng):
    values = rng.normal(size=(2, 40))
    fields = {"nbchan": 2.0, "pnts": 40.0, "srate": 10.0, "data": values}
    save_mat73(tmp_path / "a.set", **{key: np.asarray(value) for key, value in fields.items()})
    np.testing.assert_array_equal(bss_gui.load(tmp_path).values, values)


def test_brainvision_opens_from_any_of_its_renamed_files(tmp_path, rng):
    values = rng.normal(size=(3, 40)).astype("f4")
    by_hand.write_brainvision(tmp_path / "old.vhdr", values, 500)
    markers = "Title\n[Marker Infos]\nMk1=New Segment,,1,1,0\nMk2=Stimulus,S  4,11,5,0\n"
    (tmp_path / "old.vmrk").write_text(markers)
    for file in list(tmp_path.iterdir()):
        file.rename(file.with_stem("new"))
    for source in (tmp_path, *tmp_path.iterdir()):
        data = bss_gui.load(source)
        np.testing.assert_array_equal(data.values, values)
        assert data.events == (Event(0.02, 0.01, "Stimulus/S  4"),) and data.sample_rate == 500


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("5/pdata/1/2dseq", "Bruker.*NIfTI"),
        ("a.mha", "MetaImage.*NIfTI"),
        ("a.LIF", "Leica.*OME-TIFF"),
        ("a.nd2", "Nikon.*OME-TIFF"),
        ("a_raw.fif.gz", "FIF.*EDF"),
    ],
)
def test_other_formats_are_named_with_their_converter(tmp_path, name, words):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(bytes(500))
    (tmp_path / "log.csv").write_text("a,b\n1,2\n3,5\n")
    for source in (tmp_path, tmp_path / name):
        with pytest.raises(BssError, match=words):
            bss_gui.load(source)


def test_events_go_with_their_recording_and_never_open_for_it(tmp_path, rng):
    np.savetxt(tmp_path / "run.csv", rng.normal(size=(9, 2)), "%.1f", ",")
    rows = "".join(f"{i / 10}\t0.5\tstimulus\n" for i in range(50))
    (tmp_path / "run_events.tsv").write_text(f"onset\tduration\ttrial_type\n{rows}")
    data = bss_gui.load(tmp_path)
    assert data.grid == (9,) and data.events[1] == Event(0.1, 0.5, "stimulus")


@pytest.mark.parametrize("place", [0, 2])
def test_a_sample_counter_is_no_channel(tmp_path, rng, place):
    values = rng.integers(-900, 900, (3, 700))
    counter = np.delete(np.arange(701) % 256, 99)
    table = np.insert(values, place, counter, axis=0).T
    np.savetxt(tmp_path / "a.csv", table, "%d", ",")
    np.testing.assert_array_equal(bss_gui.load(tmp_path / "a.csv").values, values)
    assert bss_gui.load(tmp_path / "a.csv", component="all").n_channels == 4


def test_signed_imagej_values(tmp_path):
    values, text = (
        np.arange(48).reshape(3, 4, 4) - 5,
        "ImageJ=1.5\nimages=3\ncf=0\nc0=-32768\nc1=1\n",
    )
    stored = (values + 32768).astype("u2")
    tifffile.imwrite(
        tmp_path / "a.tif", stored, photometric="minisblack", metadata=None, description=text
    )
    np.testing.assert_array_equal(bss_gui.load(tmp_path).values, values)


@pytest.mark.parametrize(("bands", "dtype"), [(4, "u2"), (5, "u1"), (8, "f4")])
def test_bands_beyond_rgb(tmp_path, rng, bands, dtype):
    values = rng.integers(0, 250, (bands, 9, 7)).astype(dtype)
    tifffile.imwrite(
        tmp_path / "a.tif",
        np.moveaxis(values, 0, -1),
        photometric="rgb",
        planarconfig="contig",
        metadata=None,
    )
    np.testing.assert_array_equal(bss_gui.load(tmp_path).values, values)


@pytest.mark.parametrize("axis", range(3))
def test_any_axis_of_a_tiff_can_be_the_channels(tmp_path, rng, axis):
    values = rng.random((7, 8, 9), "f4")
    tifffile.imwrite(tmp_path / "a.tif", values)
    found = bss_gui.load(tmp_path / "a.tif", channel_axis=axis).values
    np.testing.assert_array_equal(found, np.moveaxis(values, axis, 0))


@pytest.mark.parametrize(
    "pattern", ["s_t{t}_z{z}_c{c}", "sZ{z:02}C{c}T{t}", "c{c} slice {z} frame {t}"]
)
def test_names_that_hold_slice_channel_and_time(tmp_path, rng, pattern):
    values = rng.integers(2, 255, (3, 2, 4, 5, 6), np.uint8)
    for c, t, z in np.ndindex(values.shape[:3]):
        tifffile.imwrite(tmp_path / f"{pattern.format(c=c, t=t, z=z)}.tif", values[c, t, z])
    data = bss_gui.load(tmp_path)
    np.testing.assert_array_equal(data.stored, values.reshape(3, 8, 5, 6))
    assert choice_of(data, "channel_axis").chosen == 1
    by_time = bss_gui.load(tmp_path, channel_axis=0).stored
    np.testing.assert_array_equal(by_time, values.swapaxes(0, 1).reshape(2, 12, 5, 6))


def test_odd_variables_and_parameters_beside_an_image(tmp_path, rng):
    values = rng.random((5, 30, 30))
    odd = {"cells": np.array(["a", {"b": 1}], object), "empty": {}, "text": "note"}
    given = {"t": np.arange(5.0), "TR": 0.0079, "T1flip": 5, "DCEflip": 20, "TE": 2.5}
    scipy.io.savemat(tmp_path / "a.mat", {"DCEdata": values, **odd, **given})
    data = bss_gui.load(tmp_path)
    np.testing.assert_array_equal(data.values, values)
    found = map(data.acquisition.constant, ("repetition_time", "flip_angle", "echo_time"))
    assert list(found) == [7.9, 20, 2.5] and data.axis.kind == "time"


@pytest.mark.parametrize(
    ("name", "stand_in", "error"),
    [("extract_component", lambda values: values, TypeError), ("nib", object(), AttributeError)],
)
def test_a_fault_of_the_program_is_not_blamed_on_the_file(
    tmp_path, monkeypatch, name, stand_in, error
):
    path = save_nifti(tmp_path / "a.nii", volumes().T)
    monkeypatch.setattr(nifti, name, stand_in)
    with pytest.raises(error):
        bss_gui.load(path)


def test_a_unit_in_every_cell(tmp_path):
    rows = "".join(f"{4 * i} ms,{i % 3}.5 mV,{i % 4}\n" for i in range(9))
    (tmp_path / "a.csv").write_text(f"Time,A,B\n{rows}")
    data = bss_gui.load(tmp_path)
    assert data.values[:, 1].tolist() == [1.5, 1]
    assert (data.sample_rate, data.channel_units) == (250, ("mV", ""))
