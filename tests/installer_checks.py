"""The Windows installer, run in a new Wine prefix that has no Python.

pytest collects this file only when it is named. `run.py installer` does so, and sets
BSS_GUI_INSTALLER to the installer that it has built.
"""

import csv
import os
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryFile

import numpy as np
import pytest
import wine
from installer import make_installer

import bss_gui
from bss_gui.ui.self_test.steps import write_dicom_series
from bss_gui.workflow.storage.project import save_project
from bss_gui.workflow.workspace import as_workspace

UNINSTALLER = "uninstall-bss-gui.exe"
UNINSTALL_KEY = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\bss-gui"
REGISTRY_KEYS = (
    UNINSTALL_KEY,
    r"HKCU\Software\Classes\.bssproj",
    r"HKCU\Software\Classes\BSSGUI.Project",
)
CANNOT_WRITE, STILL_RUNNING, FILE_EXISTS = 2, 3, 4
GUI_SUBSYSTEM, CONSOLE_SUBSYSTEM = 2, 3
TIMEOUT_SECONDS = 600


class Windows:
    def __init__(self, prefix):
        self.prefix = prefix
        (self.home,) = [user for user in prefix.drive_c.glob("users/*") if user.name != "Public"]
        self.default_folder = self.home / "AppData/Local/Programs/BSS GUI"
        self.shortcut = self.home / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs"
        self.shortcut /= "BSS GUI.lnk"

    def name(self, path):
        if isinstance(path, Path) and path.is_relative_to(self.prefix.drive_c):
            return str(PureWindowsPath("C:/", path.relative_to(self.prefix.drive_c)))
        return wine.windows_path(path) if isinstance(path, Path) else path

    def run(self, *command):
        process = self.prefix.start(*map(self.name, command))
        output, _ = process.communicate(timeout=TIMEOUT_SECONDS)
        return process.returncode, output.decode("cp1252", errors="replace")

    def succeed(self, *command):
        status, output = self.run(*command)
        assert status == 0, output
        return output

    def install(self, installer, folder=None):
        # NSIS wants the folder without quotes, which Wine would add if it had a space.
        destination = f"/D={self.name(folder)}".split(" ") if folder else ()
        return self.run(installer, "/S", *destination)[0]

    def uninstall(self, folder):
        """Uninstall as Windows does. The uninstaller starts a copy of itself and returns."""
        self.succeed(folder / UNINSTALLER, "/S")
        wait_until(lambda: "Un_A.exe" not in self.processes())

    def processes(self):
        # A pipe would be inherited by Wine's desktop process, and stay open while any program runs.
        with TemporaryFile("w+", encoding="utf-16") as listing:
            command = ["wine", "wmic", "process", "get", "name"]
            subprocess.run(command, env=self.prefix.environment(), stdout=listing, check=True)
            listing.seek(0)
            return listing.read()

    def registry_keys(self):
        return [key for key in REGISTRY_KEYS if self.run("reg", "query", key)[0] == 0]

    def window_titles(self):
        command = ["xwininfo", "-display", self.prefix.display, "-root", "-tree"]
        return subprocess.check_output(command, text=True, errors="replace")

    @contextmanager
    def double_click(self, file):
        with self.prefix.start("start", self.name(file)) as shell:
            try:
                assert shell.wait() == 0
                yield
            finally:
                self.run("taskkill", "/f", "/im", "bss-gui.exe")
                wait_until(lambda: "bss-gui.exe" not in self.processes())


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.5)


def files_in(folder):
    return {file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()}


def write_files(folder, names, text):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def subsystem(program):
    """The field of a program's header that tells Windows whether to give it a console."""
    content = program.read_bytes()
    header = int.from_bytes(content[60:64], "little")
    return content[header + 92]


@pytest.fixture(scope="module")
def windows():
    wine.set_up()
    wine.require({"xwininfo": "x11-utils"})
    with wine.fresh_prefix() as prefix:
        yield Windows(prefix)


@pytest.fixture(scope="module")
def small_installer(tmp_path_factory):
    """Makes the real installer around a few text files, which is much quicker to run."""

    def make(version, *names):
        folder = tmp_path_factory.mktemp("installer")
        bundle = write_files(folder / "bundle", ["bss-gui.exe", *names], version)
        make_installer(bundle, version, folder / "small-setup.exe")
        return folder / "small-setup.exe"

    return make


class TestInstalling:
    def test_uninstalling_leaves_nothing(self, windows, small_installer):
        assert windows.install(small_installer("1.0", "_internal/a/b.dll", "a $0 é.txt")) == 0
        expected = {"bss-gui.exe", "_internal/a/b.dll", "a $0 é.txt", UNINSTALLER}
        assert files_in(windows.default_folder) == expected
        assert windows.shortcut.exists() and windows.registry_keys() == list(REGISTRY_KEYS)
        windows.uninstall(windows.default_folder)
        assert not windows.default_folder.exists()
        assert not windows.shortcut.exists() and windows.registry_keys() == []

    def test_an_upgrade_and_uninstalling_spare_a_users_files(self, windows, small_installer):
        own = {"scan.nii", "_internal/old/notes.txt"}
        folder = write_files(windows.prefix.drive_c / "Lab données", own, "mine")
        assert windows.install(small_installer("1.0", "_internal/old/a.dll"), folder) == 0
        assert windows.install(small_installer("2.0", "_internal/b.dll")) == 0
        assert files_in(folder) == own | {"bss-gui.exe", "_internal/b.dll", UNINSTALLER}
        assert (folder / "bss-gui.exe").read_text() == "2.0"
        assert "2.0" in windows.succeed("reg", "query", UNINSTALL_KEY, "/v", "DisplayVersion")
        windows.uninstall(folder)
        assert files_in(folder) == own

    def test_installing_elsewhere_removes_the_old_version(self, windows, small_installer):
        installer, folder = small_installer("1.0"), windows.prefix.drive_c / "Elsewhere"
        assert windows.install(installer) == windows.install(installer, folder) == 0
        assert not windows.default_folder.exists()
        assert windows.shortcut.exists() and windows.registry_keys() == list(REGISTRY_KEYS)
        windows.uninstall(folder)

    def test_a_users_file_of_the_same_name_is_not_replaced(self, windows, small_installer):
        folder = write_files(windows.prefix.drive_c / "Code", ["LICENSE"], "mine")
        assert windows.install(small_installer("1.0", "LICENSE"), folder) == FILE_EXISTS
        assert files_in(folder) == {"LICENSE"} and (folder / "LICENSE").read_text() == "mine"
        assert windows.registry_keys() == []

    def test_a_failed_move_keeps_the_old_version(self, windows, small_installer):
        installer, file = small_installer("1.0"), windows.prefix.drive_c / "a file"
        file.touch()
        assert windows.install(installer) == 0
        assert windows.install(installer, file / "folder") == CANNOT_WRITE
        assert (windows.default_folder / "bss-gui.exe").exists() and windows.shortcut.exists()
        windows.uninstall(windows.default_folder)


class TestInstalledProgram:
    @pytest.fixture(scope="class")
    @staticmethod
    def installer():
        return Path(os.environ["BSS_GUI_INSTALLER"]).resolve()

    @pytest.fixture(scope="class")
    @staticmethod
    def folder(windows, installer, small_installer):
        """The real program, installed over an older version and uninstalled after the tests."""
        folder = windows.default_folder
        assert windows.run("python", "--version")[0] != 0
        assert windows.install(small_installer("0.0.1", "_internal/stale.dll")) == 0
        write_files(folder, ["study.csv"], "mine")
        assert windows.install(installer) == 0
        assert not (folder / "_internal/stale.dll").exists()
        yield folder
        windows.uninstall(folder)
        assert [path.name for path in folder.iterdir()] == ["study.csv"]

    @pytest.fixture(scope="class")
    @staticmethod
    def scans(windows):
        (study := windows.home / "Étude 研究").mkdir()
        return [write_dicom_series(study / f"subject {seed}", seed) for seed in range(2)]

    def test_the_self_test_passes(self, windows, folder):
        assert "drawing with windows" in windows.succeed(folder / "bss-gui.exe", "--self-test")

    def test_only_the_command_line_has_a_console(self, folder):
        assert subsystem(folder / "bss-gui.exe") == GUI_SUBSYSTEM
        assert subsystem(folder / "bss.exe") == CONSOLE_SUBSYSTEM

    def test_a_dicom_folder_gives_the_same_maps_as_on_linux(self, windows, folder, scans):
        out = scans[0].with_name("maps")
        windows.succeed(folder / "bss.exe", "separate", scans[0], "--sources", "3", "--out", out)
        expected = bss_gui.separate(scans[0], n_sources=3).sources
        exported = bss_gui.load(out / "sources.nii.gz").values
        np.testing.assert_allclose(exported, expected, atol=0.01 * expected.max())

    def test_a_batch_runs_with_two_workers(self, windows, folder, scans):
        out = scans[0].with_name("study")
        command = (folder / "bss.exe", "batch", *scans, "--joint", "--jobs", "2", "--out", out)
        process_counts = []
        with windows.prefix.start(*map(windows.name, command)) as batch:
            while batch.poll() is None:
                process_counts.append(windows.processes().count("bss.exe"))
                time.sleep(0.5)
            assert batch.returncode == 0, batch.stdout.read()
        assert max(process_counts) == 3
        rows = csv.DictReader((out / "summary.csv").read_text("utf-8-sig").splitlines())
        assert [row["status"] for row in rows] == ["done", "done"]

    def test_the_start_menu_entry_opens_the_window(self, windows, folder, installer):
        with windows.double_click(windows.shortcut):
            wait_until(lambda: "BSS GUI" in windows.window_titles())
            assert windows.install(installer) == STILL_RUNNING

    def test_a_double_click_opens_a_project(self, windows, folder, scans):
        project = scans[0].with_name("my analysis.bssproj")
        save_project(as_workspace(bss_gui.separate(scans[0], n_sources=3)), project)
        # Windows merges a user's file types with those of the machine, but Wine 8 does not.
        classes = (r"HKCU\Software\Classes", r"HKLM\Software\Classes")
        windows.succeed("reg", "copy", *classes, "/s", "/f")
        with windows.double_click(project):
            wait_until(lambda: "my analysis" in windows.window_titles())
