"""Behaviour that only Windows has: drives, shares, reserved names and locks on open files."""

import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path
from string import ascii_uppercase
from tempfile import TemporaryDirectory

import nibabel as nib
import numpy as np
import pytest

import bss_gui
from bss_gui import BssError
from bss_gui.cli import main
from bss_gui.io.atomic import replacing
from bss_gui.io.formats.archive import unpacked
from tests.io.samples import contents
from tests.workflow import studies

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows or Wine")


@pytest.fixture
def other_drive(tmp_path, cache):
    """A temporary folder in the checkout, which under Wine is on drive Z and not on C."""
    with TemporaryDirectory(dir=cache.mkdir("other_drive")) as folder:
        if Path(folder).drive == tmp_path.drive:
            pytest.skip("the checkout is on the same drive as the temporary folder")
        yield Path(folder)


@pytest.fixture
def scan(tmp_path):
    return studies.write_scan(tmp_path / "scan.nii.gz", 0)


def test_an_output_folder_on_a_missing_drive_is_named(scan, capsys):
    drive = next(f"{letter}:" for letter in ascii_uppercase if not os.path.lexists(f"{letter}:/"))
    assert main(["separate", str(scan), "--out", f"{drive}/maps"]) == 1
    assert f"The drive {drive} is not available" in capsys.readouterr().err


def test_channels_may_be_on_two_drives(tmp_path, other_drive, rng):
    values = rng.random((2, 3, 4, 5), np.float32)
    files = [tmp_path / "echo1.nii", other_drive / "echo2.nii"]
    for file, volume in zip(files, values, strict=True):
        studies.write_nifti(file, volume)
    np.testing.assert_array_equal(bss_gui.load(files).values, values)


def test_a_batch_may_write_to_another_drive(scan, other_drive):
    (outcome,) = bss_gui.run_batch([scan], None, other_drive / "study", n_sources=3)
    assert outcome.status == "done", outcome.message


def test_a_long_path_works_with_the_extended_length_prefix(scan, tmp_path):
    folder = Path(f"\\\\?\\{tmp_path}", *["a long folder name"] * 15)
    result = bss_gui.separate(scan, n_sources=3)
    maps = bss_gui.export(result, folder)[0]
    np.testing.assert_allclose(bss_gui.load(maps).values, result.sources, atol=1e-3)


def test_a_path_that_is_too_long_is_named_as_the_cause(tmp_path):
    # Windows gives the same error as for this missing folder, even when the folder exists.
    path = tmp_path.joinpath(*["a long folder name"] * 15, "a.txt")
    with pytest.raises(BssError, match="path is too long"), replacing(path):
        pass


def test_a_name_with_a_reserved_character_is_named_as_the_cause(tmp_path):
    with pytest.raises(BssError, match="none of < >"), replacing(tmp_path / "a?.txt") as file:
        file.write_text("")


def test_saving_waits_for_a_file_that_is_open_for_a_moment(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with replacing(path) as temporary:
        temporary.write_text("new")
        threading.Timer(0.1, path.open().close).start()
    assert path.read_text() == "new"


def test_a_result_that_stays_open_elsewhere_stops_the_export_before_any_change(scan, tmp_path):
    out = tmp_path / "out"
    bss_gui.export(bss_gui.separate(scan, n_sources=3), out)
    before, newer = contents(out), bss_gui.separate(scan, n_sources=2)
    with (out / "mixing.csv").open(), pytest.raises(BssError, match=r"mixing\.csv.*Close any"):
        bss_gui.export(newer, out, overwrite=True)
    assert contents(out) == before


def test_an_input_is_protected_under_a_name_in_another_case(scan):
    with (
        pytest.raises(BssError, match="part of the input"),
        replacing(scan.with_name("SCAN.nii.gz"), inputs=bss_gui.load(scan)),
    ):
        pass


def test_an_archive_may_have_names_that_windows_reserves(tmp_path):
    names = ["aux.dcm", "NUL", "T2*/1.dcm", "why?.dcm"]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in names:
            archive.writestr(name, name)
    with unpacked(tmp_path / "a.zip") as folder:
        assert {file.read_text() for file in folder.rglob("*") if file.is_file()} == set(names)


def test_images_in_memory_may_have_names_that_windows_reserves(rng):
    images = {name: nib.Nifti1Image(rng.random((5, 4, 3)), np.eye(4)) for name in ("con", "nul")}
    assert bss_gui.load(images).n_channels == 2


def test_a_name_outside_the_code_page_does_not_stop_piped_output(scan):
    command = [
        sys.executable,
        "-m",
        "bss_gui.cli",
        "info",
        scan.rename(scan.with_name("脳.nii.gz")),
    ]
    assert b"NIfTI" in subprocess.run(command, capture_output=True, check=True).stdout


BATCH_WITH_CTRL_C = """
import ctypes, os, sys, threading, time
from bss_gui.cli import main

def press_ctrl_c():
    while not os.path.exists("study/s0/recipe.json"):
        time.sleep(0.05)
    ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)

ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # Ignoring Ctrl-C is inherited.
threading.Thread(target=press_ctrl_c, daemon=True).start()
sys.exit(main(["batch", "s*.nii", "--recipe", "first", "--jobs", "1", "--out", "study"]))
"""


def test_ctrl_c_in_a_console_stops_a_batch_without_a_traceback(scan, tmp_path):
    bss_gui.export(bss_gui.separate(scan, n_sources=3), tmp_path / "first")
    for seed in range(60):
        studies.write_scan(tmp_path / f"s{seed}.nii", seed)
    batch = subprocess.run(
        [sys.executable, "-c", BATCH_WITH_CTRL_C],
        cwd=tmp_path,
        creationflags=subprocess.CREATE_NEW_CONSOLE,  # Ctrl-C reaches every process of a console.
        capture_output=True,
    )
    assert batch.returncode == 130
    assert batch.stderr.startswith(b"bss: Stopped") and batch.stderr.count(b"\n") == 1
    assert "waiting" in (tmp_path / "study" / "summary.csv").read_text("utf-8")
