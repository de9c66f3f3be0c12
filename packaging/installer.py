"""Build the Windows installer and the portable ZIP archive, on Windows or on Linux with Wine.

Run it as `python3 run.py installer [FOLDER]`. On Linux it then tests the installer in a new Wine
prefix. It does not do so on Windows, where the test would replace the developer's own installation.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

import wine
from icon import draw_icon
from wine import ROOT

from bss_gui import __version__

NAME = f"bss-gui-{__version__}-windows-amd64"


def find_makensis() -> str:
    # On Windows, the installer of NSIS does not add its folder to the search path.
    usual_folder = Path(os.environ.get("PROGRAMFILES(X86)", "/"), "NSIS")
    if program := shutil.which("makensis") or shutil.which("makensis", path=usual_folder):
        return program
    raise SystemExit("NSIS 3 is needed. Install Debian's nsis, or run: winget install NSIS.NSIS")


def contents_macros(bundle: Path) -> str:
    """The NSIS macros that apply an action to each file, and to each folder after its contents."""
    paths = sorted(bundle.rglob("*"))

    def installed_name(path: Path) -> str:
        """The part of the path after $INSTDIR. A dollar sign would start a variable."""
        parts = PureWindowsPath(path.relative_to(bundle)).parts
        return "".join(f"\\{part}" for part in parts).replace("$", "$$")

    def call(*arguments: object) -> str:
        return " ".join(["!insertmacro ${action}", *(f'"{argument}"' for argument in arguments)])

    files = [
        call(path, installed_name(path.parent), installed_name(path))
        for path in filter(Path.is_file, paths)
    ]
    folders = [call(installed_name(path)) for path in filter(Path.is_dir, reversed(paths))]
    lines = ["!macro ForEachFile action", *files, "!macroend"]
    lines += ["!macro ForEachFolder action", *folders, "!macroend"]
    return "\n".join(lines)


def make_installer(bundle: Path, version: str, output: Path) -> None:
    with TemporaryDirectory() as scratch:
        contents, icon = Path(scratch, "contents.nsh"), Path(scratch, "bss-gui.ico")
        contents.write_text(contents_macros(bundle), encoding="utf-8-sig")
        draw_icon(icon)
        values = {"VERSION": version, "OUTPUT": output, "ICON": icon, "CONTENTS": contents}
        definitions = [f"-D{name}={value}" for name, value in values.items()]
        script = ROOT / "packaging" / "installer.nsi"
        subprocess.run([find_makensis(), "-V2", "-WX", *definitions, script], check=True)


def build_bundle(out: Path) -> int:
    script = ROOT / "packaging" / "bundle.py"
    if sys.platform == "win32":
        return subprocess.call([sys.executable, script, out])
    return wine.run_python(wine.windows_path(script), wine.windows_path(out))


def test_under_wine(installer: Path) -> int:
    command = [sys.executable, "-m", "pytest", "-v", ROOT / "tests" / "installer_checks.py"]
    return subprocess.call(command, env=os.environ | {"BSS_GUI_INSTALLER": str(installer)})


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.py installer", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist")
    out = parser.parse_args().folder.resolve()
    find_makensis()  # This fails now, and not after the slow step.
    if build_bundle(out):
        raise SystemExit("The bundle could not be built. The reason is above.")
    installer = out / f"{NAME}-setup.exe"
    make_installer(out / NAME, __version__, installer)
    if sys.platform != "win32" and test_under_wine(installer):
        raise SystemExit(f"{installer} failed its tests.")
    print(f"Built {installer}: {installer.stat().st_size / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
