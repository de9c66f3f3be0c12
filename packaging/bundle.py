"""Build the program as a folder and an archive, and test the archive as a user would get it.

Run it as `python3 run.py bundle [FOLDER]`, which installs PyInstaller first.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from contents import ROOT
from icon import draw_icon

from bss_gui import __version__

LIMIT_MEGABYTES = 400
SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, sys.platform)
NAME = f"bss-gui-{__version__}-{SYSTEM}-{platform.machine().lower()}"


def build(folder: Path, scratch: Path) -> None:
    draw_icon(scratch / "bss-gui.png")
    places = ("--workpath", scratch, "--distpath", scratch / "dist")
    spec = ROOT / "packaging" / "bss-gui.spec"
    subprocess.run(
        [sys.executable, "-m", "PyInstaller", "--log-level", "WARN", *places, spec], check=True
    )
    if folder.exists():
        shutil.rmtree(folder)
    if SYSTEM == "macos":
        folder.mkdir()
        shutil.move(scratch / "dist" / "BSS GUI.app", folder)
        (folder / "bss-gui").symlink_to("BSS GUI.app/Contents/MacOS/bss-gui")
    else:
        shutil.move(scratch / "dist" / "bss-gui", folder)
    if SYSTEM != "windows":
        (folder / "bss").symlink_to("bss-gui")
    shutil.move(scratch / "licences", folder)
    extras = [ROOT / "LICENSE", ROOT / "docs" / "install.md", scratch / "bss-gui.png"]
    if SYSTEM == "linux":
        extras += [ROOT / "resources" / "bss-gui.desktop", ROOT / "packaging" / "add-to-menu.sh"]
    for file in extras:
        shutil.copy(file, folder)


def megabytes(path: Path) -> float:
    return sum(file.lstat().st_size for file in (path, *path.rglob("*"))) / 1e6


def test_archive(archive: Path, home: Path) -> None:
    """Unpack the archive elsewhere and test it in a clean environment without Python."""
    shutil.unpack_archive(archive, home)
    environment = {name: str(home) for name in ("HOME", "USERPROFILE", "TEMP", "PATH")}
    environment |= {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    for program, *arguments in (
        ("bss-gui", "--self-test"),
        ("bss", "example", "head", "--out", "head.nii.gz"),
        ("bss", "separate", "head.nii.gz", "--out", "results"),
    ):
        # A GUI program has no console on Windows, so its output is read through a pipe.
        command = [home / NAME / program, *arguments]
        done = subprocess.run(
            command, cwd=home, env=environment, stdout=subprocess.PIPE, check=False
        )
        sys.stdout.buffer.write(done.stdout)
        sys.stdout.flush()
        if done.returncode:
            raise SystemExit(f"In the bundle, {program} {arguments[0]} failed ({done.returncode}).")


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.py bundle", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist")
    out = parser.parse_args().folder.resolve()
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as scratch:
        build(out / NAME, Path(scratch))
    size = megabytes(out / NAME)
    if size >= LIMIT_MEGABYTES:
        raise SystemExit(f"{out / NAME} takes {size:.0f} MB. The limit is {LIMIT_MEGABYTES} MB.")
    kind = "zip" if SYSTEM == "windows" else "gztar"
    archive = Path(shutil.make_archive(str(out / NAME), kind, out, NAME))
    with TemporaryDirectory(ignore_cleanup_errors=True) as home:
        test_archive(archive, Path(home))
    print(f"Built and tested {archive}: {megabytes(archive):.0f} MB, and {size:.0f} MB unpacked.")


if __name__ == "__main__":
    main()
