import csv
import errno
import gzip
import os
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
import scipy.io
import soundfile
from PIL import Image

import bss_gui
from bss_gui import BssError, Dataset
from bss_gui.core.axis import ChannelAxis
from bss_gui.core.errors import Cancelled
from bss_gui.workflow.derived_maps import share_maps
from bss_gui.workflow.export import ResultsExist
from bss_gui.workflow.recipe.file import read_recipe
from tests.io.samples import contents, result_of, save_nifti

IMAGE_FORMATS = ["nifti", "nrrd", "tiff", "png", "npz", "mat"]
SIGNAL_FORMATS = ["csv", "wav"]


@pytest.fixture
def images(rng):
    axis = ChannelAxis("echo_time", (5, 10, 15, 20))
    data = Dataset(rng.random((4, 40, 50)), spacing=(0.5, 0.5), axis=axis)
    return result_of(data, rng.random((3, 40, 50)), ("=Fat", "Água", "Rest"))


@pytest.fixture
def signals(rng):
    data = Dataset(rng.random((3, 9000)), sample_rate=250, start_time=2)
    return result_of(data, 40 * rng.standard_normal((2, 9000)), ("Mother", "Child"))


def table(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


def test_the_default_format_follows_the_data(tmp_path, images, signals, rng):
    volumes = result_of(Dataset(rng.random((2, 3, 4, 5)), affine=np.eye(4)), np.ones((2, 3, 4, 5)))
    for result, name in [(volumes, "nii.gz"), (images, "tif"), (signals, "csv")]:
        files = bss_gui.export(result, tmp_path / name / "new")
        assert [file.name for file in files] == [
            f"sources.{name}",
            "mixing.csv",
            "verdict.csv",
            "recipe.json",
        ]
        assert set(files) == set(files[0].parent.iterdir())
        assert read_recipe(files[-1]).names == result.names


@pytest.mark.parametrize("format", ["nifti", "nrrd", "tiff", "npz", "mat"])
@pytest.mark.parametrize("sources", [[3, 1], [2]])
def test_the_chosen_sources_come_back_exactly(tmp_path, images, format, sources):
    bss_gui.export(images, tmp_path, format=format, sources=sources)
    again, picked = bss_gui.load(tmp_path), np.subtract(sources, 1)
    np.testing.assert_array_equal(again.stored.reshape(-1, 40, 50), images.sources[picked])
    assert again.stored.dtype == np.float32 and again.spacing[-2:] == (0.5, 0.5)
    header, *rows = table(tmp_path / "mixing.csv")
    assert header == ["Channel", "Echo time (ms)", *(["'=Fat", "Água", "Rest"][i] for i in picked)]
    expected = np.column_stack([images.data.axis.values, images.mixing[:, picked]])
    np.testing.assert_array_equal(np.array([row[1:] for row in rows], float), expected)


def test_array_files_name_their_sources(tmp_path, images):
    saved = scipy.io.loadmat(
        bss_gui.export(images, tmp_path / "a", format="mat")[0], squeeze_me=True
    )
    assert tuple(saved["source_names"]) == images.names
    with np.load(bss_gui.export(images, tmp_path / "b", format="npz")[0]) as saved:
        assert tuple(saved["source_names"]) == images.names


def test_shares_are_named_as_such(tmp_path, images):
    path = bss_gui.export(images, tmp_path, shares=True, sources=[2, 3])[0]
    assert path.name == "shares.tif"
    np.testing.assert_allclose(bss_gui.load(path).values, share_maps(images)[1:], rtol=1e-6)


def test_png_records_the_scale_of_signed_maps(tmp_path, images):
    images = replace(images, sources=images.sources * 900 - 100)
    bss_gui.export(images, tmp_path, format="png")
    for (number, _, offset, step), source in zip(
        table(tmp_path / "sources_scale.csv")[1:], images.sources, strict=True
    ):
        with Image.open(tmp_path / f"sources_{number}.png") as picture:
            values = float(offset) + float(step) * np.asarray(picture)
        np.testing.assert_allclose(values, source, atol=900 / 65535)


def test_the_composite_is_upright_and_in_proportion(tmp_path):
    sources = np.zeros((2, 2, 4, 6))
    sources[0, 1, -1, -1] = 1  # Anterior, on the patient's right.
    data = Dataset(sources, affine=np.diag([1.0, 2, 5, 1])[:, [2, 1, 0, 3]])
    bss_gui.export(result_of(data, sources), tmp_path, format="png")
    with Image.open(tmp_path / "composite_z002.png") as picture:
        pixels = np.asarray(picture)
    assert pixels.shape == (8, 6, 3) and np.argwhere(pixels.any(2)).tolist() == [[0, 0], [1, 0]]
    assert pixels[0, 0].tobytes().hex() == "e69f00"
    assert bss_gui.load(tmp_path).stored.shape == sources.shape


def test_csv_brings_back_samples_names_and_times(tmp_path, signals):
    again = bss_gui.load(bss_gui.export(signals, tmp_path)[0])
    np.testing.assert_array_equal(again.values.astype(np.float32), signals.sources)
    assert again.channel_names == signals.names
    assert (again.sample_rate, again.start_time) == pytest.approx((250, 2))


def test_wav_does_not_clip_and_records_its_scale(tmp_path, signals):
    bss_gui.export(signals, tmp_path, format="wav")
    samples, rate = soundfile.read(tmp_path / "sources_2.wav")
    step = float(table(tmp_path / "sources_scale.csv")[2][3])
    assert rate == 250 and 0.5 < abs(samples).max() < 1
    np.testing.assert_allclose(samples * step, signals.sources[1], rtol=1e-6)
    untimed = result_of(replace(signals.data, sample_rate=None), signals.sources)
    with pytest.raises(BssError, match="sampling rate"):
        bss_gui.export(untimed, tmp_path / "untimed", format="wav")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "wav"}, "WAV is for signals.*tiff"),
        ({"format": "dicom"}, "DICOM input"),
        ({"format": "gif"}, "no format 'gif'"),
        ({"sources": [0]}, "from 1 to 3"),
        ({"sources": []}, "from 1 to 3"),
    ],
)
def test_refusals_write_nothing(tmp_path, images, options, message):
    with pytest.raises(BssError, match=message):
        bss_gui.export(images, tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_old_results_go_only_when_asked_and_then_all_of_them(tmp_path, images):
    bss_gui.export(images, tmp_path, format="png")
    mine = ["sources_edited.png", "sources 2.tif", "notes.txt"]
    for name in mine:
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(ResultsExist, match="--overwrite"):
        bss_gui.export(images, tmp_path)
    assert contents(tmp_path) == before
    files = bss_gui.export(images, tmp_path, overwrite=True)
    assert set(contents(tmp_path)) == {*mine, *(file.name for file in files)}


@pytest.mark.parametrize("format", ["nifti", "tiff"])
def test_an_input_is_neither_replaced_nor_cleared_away(tmp_path, rng, format):
    data = bss_gui.load(save_nifti(tmp_path / "sources.nii.gz", rng.random((3, 4, 2, 2))))
    before = contents(tmp_path)
    with pytest.raises(BssError, match="part of the input"):
        bss_gui.export(result_of(data, data.values), tmp_path, format=format, overwrite=True)
    assert contents(tmp_path) == before


def test_files_of_the_users_own_that_are_named_like_results_survive(tmp_path, images):
    for name in ("sources_2019.png", "sources.mat"):
        (tmp_path / name).write_text("mine")
        os.utime(tmp_path / name, (0, 0))
    for format in ("png", "tiff"):
        bss_gui.export(images, tmp_path, format=format, overwrite=True)
    assert (tmp_path / "sources_2019.png").exists() and (tmp_path / "sources.mat").exists()


@pytest.mark.parametrize("format", IMAGE_FORMATS)
def test_no_patient_details_or_paths_leave_and_the_input_may_be_gone(tmp_path, rng, format):
    image = nib.Nifti1Image(rng.random((3, 4, 2, 2)), np.eye(4))
    image.header["descrip"] = image.header["db_name"] = b"Surname"
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"Surname"))
    path = tmp_path / "Surname" / "scan.nii"
    path.parent.mkdir()
    image.to_filename(path)
    data = bss_gui.load(path.parent)
    path.unlink()
    for file in bss_gui.export(result_of(data, data.values), tmp_path / "out", format=format):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert b"Surname" not in content and tmp_path.name.encode() not in content


@pytest.mark.parametrize("format", IMAGE_FORMATS + SIGNAL_FORMATS)
def test_cancelling_at_any_step_leaves_the_old_results(tmp_path, images, signals, format):
    result, steps = signals if format in SIGNAL_FORMATS else images, []
    bss_gui.export(result, tmp_path, format=format)
    record = {"overwrite": True, "progress": lambda share, _: steps.append(share)}
    bss_gui.export(result, tmp_path, format=format, **record)
    before, changed = contents(tmp_path), replace(result, sources=result.sources * 2)
    assert steps == sorted(steps) and steps[-1] == 1
    for limit in sorted(set(steps))[1:-1]:

        def cancel(share, step, limit=limit):
            if share >= limit:
                raise Cancelled

        with pytest.raises(Cancelled):
            bss_gui.export(changed, tmp_path, format=format, overwrite=True, progress=cancel)
        assert contents(tmp_path) == before and len(list(tmp_path.iterdir())) == len(before)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on the size of a file")
@pytest.mark.parametrize("format", IMAGE_FORMATS + SIGNAL_FORMATS)
def test_a_disk_that_fills_leaves_the_old_results(tmp_path, images, signals, format):
    import resource

    result = signals if format in SIGNAL_FORMATS else images
    bss_gui.export(result, tmp_path, format=format)
    before, allowed = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(BssError, match="Could not write"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (3000, allowed[1]))
            bss_gui.export(result, tmp_path, format=format, overwrite=True)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, allowed)
    assert contents(tmp_path) == before and len(list(tmp_path.iterdir())) == len(before)


def test_a_read_only_folder_or_a_file_in_the_way_gives_the_remedy(tmp_path, images, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(BssError, match="Could not write"):
        bss_gui.export(images, tmp_path / "file")

    def refuse(*_):  # Permissions would not stop an administrator.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(BssError, match="a folder that you can write to"):
        bss_gui.export(images, tmp_path)


def test_a_kill_during_export_leaves_the_old_results(tmp_path, images):
    bss_gui.export(images, tmp_path, format="png")
    before = contents(tmp_path)
    script = (
        "import os, pickle, sys, bss_gui\n"
        "die = lambda share, step: share > 0.5 and os.kill(os.getpid(), 9)\n"
        "result = pickle.load(sys.stdin.buffer)\n"
        "bss_gui.export(result, sys.argv[1], format='png', overwrite=True, progress=die)"
    )
    changed = pickle.dumps(replace(images, sources=images.sources[::-1]))
    killed = subprocess.run([sys.executable, "-c", script, tmp_path], input=changed)
    assert abs(killed.returncode) == 9
    assert contents(tmp_path) == before and bss_gui.load(tmp_path).n_channels == 3


@pytest.mark.parametrize("victim", ["sources_2.png", "mixing.csv"])
def test_an_export_that_stops_among_its_renames_cannot_pass_as_whole(
    tmp_path, images, monkeypatch, victim
):
    bss_gui.export(images, tmp_path, format="npz")
    rename = Path.replace

    def dying(self, target):
        if self != target == tmp_path / victim:
            raise KeyboardInterrupt
        return rename(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        bss_gui.export(images, tmp_path, format="png", overwrite=True)
    for use in (bss_gui.load, read_recipe):
        with pytest.raises(BssError, match="interrupted"):
            use(tmp_path)
    (mine := tmp_path / "sources.mat").write_text("mine")
    written = bss_gui.export(images, tmp_path, format="tiff", overwrite=True)
    assert set(tmp_path.iterdir()) == {*written, mine}
