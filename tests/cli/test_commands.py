import io
import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import bss_gui
from bss_gui.cli import main
from bss_gui.cli.flags import LOAD_OPTIONS, SETTINGS
from tests.workflow import studies

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_scan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    studies.write_scan(Path("scan.nii.gz"))


@pytest.fixture
def bss(capsys):
    def run(line):
        try:
            status = main(shlex.split(line))
        except SystemExit as end:
            status = end.code
        return status, *capsys.readouterr()

    return run


def test_the_command_line_and_python_give_the_same_maps_and_a_recipe_repeats_them(bss):
    studies.write_nifti(Path("mask.nii"), studies.left_half())
    flags = "--sources 3 --mask mask.nii --leave-out 2,5 --seed 3 --denoise"
    status, out, err = bss(f"separate scan.nii.gz --out a {flags} --report")
    assert (status, err) == (0, "")
    result = bss_gui.separate(
        bss_gui.load("scan.nii.gz"),
        n_sources=3,
        mask=studies.left_half(),
        leave_out=[2, 5],
        seed=3,
        denoise=True,
    )
    assert all(check.finding in out for check in result.checks)
    assert {file.name for file in Path("a").iterdir()} == {
        "sources.nii.gz", "mixing.csv", "verdict.csv", "recipe.json", "report.html",
    }  # fmt: skip
    assert bss("separate scan.nii.gz --recipe a/recipe.json --out b --quiet") == (0, "", "")
    for folder in "ab":
        np.testing.assert_array_equal(
            studies.read_nifti(f"{folder}/sources.nii.gz"), result.sources
        )

    assert bss("separate scan.nii.gz --recipe a --out c --no-denoise --sources 2")[0] == 0
    settings = json.loads(Path("c/recipe.json").read_text())["separation"]["settings"]
    assert (settings["denoise"], settings["n_sources"], settings["seed"]) == (False, 2, 3)


def test_a_signal_is_fitted_on_a_range_of_seconds(bss):
    np.save("tones.npy", studies.tones().values)
    line = "separate tones.npy --method mcca --sample-rate 1000 --out a --fit-range"
    assert "runs from 0 to 3 s" in bss(f"{line} 5 6")[2]
    assert bss(f"{line} 0.5 2")[0] == 0
    fitted = np.flatnonzero(bss_gui.read_recipe("a").separation.fit_mask)
    assert (fitted[0], fitted[-1]) == (500, 1999)


def test_a_mask_among_the_channels_is_never_taken_for_one(bss):
    for i, channel in enumerate(studies.mixtures()):
        studies.write_nifti(Path(f"echoes/e{i}.nii"), channel)
    labels = studies.left_half() * np.arange(20)
    studies.write_nifti(Path("echoes/lesion.nii"), labels)
    assert "also read as a channel" in bss("separate echoes --mask echoes/lesion.nii --out a")[2]


def test_existing_results_are_refused_before_any_work(bss):
    bss("separate scan.nii.gz --out a --sources 3")
    assert "--overwrite" in bss("separate missing.nii --out a")[2]
    assert bss("separate scan.nii.gz --out a --sources 2 --overwrite")[0] == 0
    assert len(studies.read_nifti("a/sources.nii.gz")) == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("separate missing.nii --out a", "missing.nii"),
        ("separate scan.nii.gz", "--out"),
        ("separate scan.nii.gz --out scan.nii.gz", "is a file"),
        ("separate scan.nii.gz --out a --sources 0", "from 1"),
        ("separate scan.nii.gz --out a --sources many", "whole number"),
        ("separate scan.nii.gz --out a --lags 1,2", "--lags, is for --method kernel-mcca or mcca"),
        ("separate scan.nii.gz --out a --format wav", "WAV is for signals"),
        ("separate scan.nii.gz --out a --mask missing.nii", "missing.nii"),
        ("separate scan.nii.gz --out a --fit-range 0 1", "for signals"),
        ("separate scan.nii.gz --out a --fixed", "--recipe"),
        ("separate scan.nii.gz --out a --recipe scan.nii.gz", "not a BSS GUI recipe"),
        ("batch scan.nii.gz --out a --recipe missing.json", "missing.json"),
        ("batch scan.nii.gz --out a --recipe r --jobs 0", "--jobs"),
        ("example head --out a/head.txt", ".nii.gz"),
        ("example head --out scan.nii.gz", "--overwrite"),
        ("", "COMMAND"),
    ],
)
def test_a_mistake_gets_one_plain_line_and_writes_nothing(bss, line, cause):
    status, _, err = bss(line)
    assert status in (1, 2)
    assert err.startswith("bss: ") and cause in err and err.count("\n") == 1
    assert not Path("a").exists()


def test_info_lists_what_was_found_chosen_and_skipped(bss):
    Path("notes.txt").write_text("Seen on Monday")
    status, out, _ = bss("info . --channel-times 1,2,3,4,5,6,7,8 --axis-kind echo_time")
    assert status == 0
    for text in ("20 × 24 × 2 voxels", "2 × 2 × 5 mm", "8 ms", "Skipped\n  notes.txt"):
        assert text in out
    studies.write_scan(Path("again.nii.gz"))
    assert "--series again.nii.gz" in bss("info .")[1]
    assert "--series changes that" in bss("separate . --out a --sources 3")[1]


def test_a_batch_with_a_failure_ends_non_zero(bss):
    bss("separate scan.nii.gz --out a --sources 3")
    status, out, err = bss("batch missing.nii scan*.gz --recipe a --out all --jobs 1")
    assert status == 1
    assert "scan: done" in out and "1 of 2 data sets failed: missing." in err


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", Terminal())
    assert main(["separate", "scan.nii.gz", "--out", "a"]) == 0
    assert "0% |" in sys.stderr.getvalue()


@pytest.mark.skipif(sys.platform == "win32", reason="test_windows.py tests Ctrl-C on Windows")
def test_ctrl_c_stops_a_batch_without_a_traceback(bss):
    bss("separate scan.nii.gz --out a --sources 3")
    scans = [studies.write_scan(Path(f"s{i}.nii"), i) for i in range(60)]
    command = [sys.executable, "-m", "bss_gui.cli", "batch", *scans, "--recipe", "a", "--out", "b"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}

    def heed_interrupts():  # A shell's background job inherits a deafness to them.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, start_new_session=True, preexec_fn=heed_interrupts, **pipes
    ) as batch:
        batch.stdout.readline()
        os.killpg(batch.pid, signal.SIGINT)
        _, err = batch.communicate()
    assert batch.returncode == 130
    assert err.startswith("bss: Stopped") and err.count("\n") == 1
    assert "waiting" in Path("b/summary.csv").read_text("utf-8")


def test_help_loads_neither_qt_nor_scipy_and_lists_every_setting():
    command = [sys.executable, "-X", "importtime", "-m", "bss_gui.cli", "separate", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=True)
    assert "bss_gui.cli.arguments" in run.stderr
    assert not re.search(r"\b(scipy|PySide6|nibabel|pydicom)\b", run.stderr)
    assert all(item.flag in run.stdout for item in (SETTINGS | LOAD_OPTIONS).values())


def test_an_example_keeps_its_channel_times(bss):
    assert bss("example perfusion --out p.nii.gz")[0] == 0
    assert bss_gui.load("p.nii.gz").axis == bss_gui.example("perfusion").axis
    assert "p.json exists" in bss("example perfusion --out p.tif")[2]


def test_advice_names_flags_and_not_gestures(bss):
    _, out, _ = bss("separate scan.nii.gz --out a --sources 2")
    assert "--sources" in out and "drag" not in out


def test_an_unknown_flag_points_to_the_help_of_its_command(capsys):
    with pytest.raises(SystemExit):
        main(["separate", "scan.nii", "--out", "maps", "--source-count", "3"])
    assert "--source-count 3. See bss separate --help" in capsys.readouterr().err
