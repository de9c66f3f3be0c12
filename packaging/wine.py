"""Run a Windows build of Python on Linux, under Wine, with this project installed in it.

The arguments go to that Python, as in `wine.py -m pytest`. It is set up on first use in build/wine,
or in the folder that BSS_GUI_WINE names.
"""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
PROJECT = ROOT / "pyproject.toml"
PINS = ROOT / "packaging" / "constraints.txt"
FOLDER = Path(os.environ.get("BSS_GUI_WINE", ROOT / "build" / "wine")).resolve()
CONDA = FOLDER / "conda"
SYSTEM_DLLS = FOLDER / "system32"  # Parts of Windows that Wine 8 lacks.

MINGW = "x86_64-w64-mingw32"
# Each program that is needed, with the Debian packages that provide it.
TOOLS = {"wine": "wine wine64", "Xvfb": "xvfb", f"{MINGW}-ld": "binutils-mingw-w64-x86-64"}
PYTHON_VERSION, ICU_VERSION = "3.11", "78"
# pip evaluates environment markers for Linux, and so overlooks what only Windows needs.
WINDOWS_PACKAGES = ("colorama", "tzdata", "pefile", "pywin32-ctypes")
BUILD_PACKAGES = ("pip", "hatchling", "editables")
# The conda packages whose DLLs end up in a bundle.
BUNDLED_LIBRARIES = ("bzip2", "libexpat", "libffi", "liblzma", "libzlib", "vc14_runtime")
DLL_OVERRIDES = (
    "ucrtbase,mscms=n,b",
    # Wine has its own Visual C++ runtime, which would hide the lack of one in a bundle.
    "vcruntime140,vcruntime140_1,msvcp140,msvcp140_1,msvcp140_2,vcomp140,concrt140=n",
    # These would offer to download Mono and Gecko, and would add entries to the Linux desktop.
    "mscoree,mshtml,winemenubuilder.exe=",
)


@dataclass(frozen=True)
class Prefix:
    """A Wine prefix, which is a Windows system with its own drive C and registry."""

    folder: Path
    display: str

    @property
    def drive_c(self) -> Path:
        return self.folder / "drive_c"

    def start(self, *command: str | Path, **variables: str) -> subprocess.Popen[bytes]:
        """Start a program. Its streams are pipes, because Python cannot start on Wine's files."""
        return subprocess.Popen(
            ["wine", *command],
            env=self.environment() | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def python(self, *arguments: str) -> int:
        """Run the Windows Python, show its output as it comes, and return its exit status."""
        folders = (CONDA, CONDA / "Scripts", CONDA / "Library" / "bin")
        search_path = ";".join(map(windows_path, folders))
        with self.start(CONDA / "python.exe", *arguments, WINEPATH=search_path) as process:
            process.stdin.close()
            while output := process.stdout.read1():
                sys.stdout.buffer.write(output)
                sys.stdout.flush()
        return process.returncode

    def environment(self) -> dict[str, str]:
        # Settings that are meant for the Python and Qt of Linux must not reach those of Windows.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "QT_", "WINE"))
        }
        return inherited | {
            "DISPLAY": self.display,
            "LC_ALL": "C.UTF-8",
            "WINEDEBUG": os.environ.get("WINEDEBUG", "-all"),
            "WINEDLLOVERRIDES": ";".join(DLL_OVERRIDES),
            "WINEPREFIX": str(self.folder),
        }


def windows_path(path: Path) -> str:
    """The name by which Windows programs know a Linux path."""
    return str(PureWindowsPath("Z:", path.absolute()))


def require(tools: dict[str, str]) -> None:
    if missing := [package for tool, package in tools.items() if not shutil.which(tool)]:
        raise SystemExit(f"Some tools are missing. On Debian: apt-get install {' '.join(missing)}")


@contextmanager
def fresh_prefix() -> Iterator[Prefix]:
    """Yield a new Windows 10 system with no Python. Afterwards its programs are ended."""
    with TemporaryDirectory(prefix="bss-gui-wine-") as folder, _virtual_display() as display:
        prefix = Prefix(Path(folder), display)
        # Wine's services start here and stay running. If a later program started them, they would
        # inherit its pipes and keep them open.
        options = {"env": prefix.environment(), "stdout": subprocess.DEVNULL, "check": True}
        subprocess.run(["wineserver", "--persistent"], **options)
        try:
            subprocess.run(["wine", "winecfg", "-v", "win10"], stderr=subprocess.DEVNULL, **options)
            for dll in SYSTEM_DLLS.iterdir():
                target = prefix.drive_c / "windows" / "system32" / dll.name
                target.unlink(missing_ok=True)  # Running services may have it mapped.
                shutil.copy(dll, target)
            yield prefix
        finally:
            subprocess.run(["wineserver", "--kill"], **options)


@contextmanager
def _virtual_display() -> Iterator[str]:
    """Qt's Windows plugin needs a display, and no window should appear on the developer's."""
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1920x1080x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


def set_up() -> None:
    """Install Python and the project's Windows wheels, unless they are up to date."""
    require(TOOLS)
    stamp = FOLDER / "set-up"
    inputs = b"".join(file.read_bytes() for file in (Path(__file__), PROJECT, PINS))
    fingerprint = f"{hashlib.sha256(inputs).hexdigest()} {ROOT} {FOLDER}"
    if stamp.exists() and stamp.read_text() == fingerprint:
        return
    if not stamp.exists() and any(FOLDER.glob("*")):
        raise SystemExit(f"{FOLDER} contains other files. Set BSS_GUI_WINE to an empty folder.")
    if not shutil.which("micromamba"):
        raise SystemExit("micromamba is needed to download Python for Windows. Install it first.")
    print(f"Setting up Python for Windows in {FOLDER}. This needs the network.", flush=True)
    for folder in (CONDA, SYSTEM_DLLS):
        shutil.rmtree(folder, ignore_errors=True)
    SYSTEM_DLLS.mkdir(parents=True)
    stamp.write_text("")
    _install_python()
    _install_wheels()
    _make_system_dlls()
    with fresh_prefix() as prefix:
        offline = ("--no-index", "--no-deps", "--no-build-isolation")
        if prefix.python("-m", "pip", "install", "-q", *offline, "-e", windows_path(ROOT)):
            raise SystemExit("pip could not install the project under Wine. Its reason is above.")
    stamp.write_text(fingerprint)


def _install_python() -> None:
    create = ["micromamba", "create", "-qy", "--always-copy", "--platform", "win-64", "-p", CONDA]
    packages = (f"python={PYTHON_VERSION}", f"icu={ICU_VERSION}")
    subprocess.run([*create, "--override-channels", "-c", "conda-forge", *packages], check=True)
    shutil.rmtree(CONDA / "lib")  # It has Linux's copy of pip, and Wine would confuse it with Lib.
    # The builds of python.org have one file with the licences of Python and of its libraries, and
    # that is the file that a bundle takes.
    notices = [CONDA / "LICENSE_PYTHON.txt"]
    for name in BUNDLED_LIBRARIES:
        (record,) = CONDA.glob(f"conda-meta/{name}-*.json")
        package = Path(json.loads(record.read_bytes())["extracted_package_dir"])
        files = sorted((package / "info" / "licenses").iterdir())
        notices += [file for file in files if file.suffix not in (".DOCX", ".RTF")]
    (CONDA / "LICENSE.txt").write_bytes(b"\n\n".join(map(Path.read_bytes, notices)))


def _install_wheels() -> None:
    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]
    extras = [name for group in project["optional-dependencies"].values() for name in group]
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-warn-conflicts", "-c", PINS]
    install += ["--platform", "win_amd64", "--python-version", PYTHON_VERSION]
    install += ["--only-binary", ":all:", "--target", CONDA / "Lib" / "site-packages"]
    packages = (*project["dependencies"], *extras, *WINDOWS_PACKAGES, *BUILD_PACKAGES)
    subprocess.run([*install, *packages], check=True)


def _make_system_dlls() -> None:
    shutil.copy(CONDA / "ucrtbase.dll", SYSTEM_DLLS)  # Wine's own lacks functions that NumPy calls.

    # Qt uses the ICU library of Windows, whose function names have no version suffix.
    for dll in (CONDA / "Library" / "bin").glob("icu*.dll"):
        dll.rename(SYSTEM_DLLS / dll.name)
    icu = f"icuuc{ICU_VERSION}"
    exports = subprocess.check_output([f"{MINGW}-objdump", "-p", SYSTEM_DLLS / f"{icu}.dll"])
    converters = re.findall(rf"\] (u?cnv\w+|U?CNV\w+)_{ICU_VERSION}\b", exports.decode())
    _link_dll("icuuc", (f"{name} = {icu}.{name}_{ICU_VERSION}" for name in converters))

    # Extension modules that are written in Rust get their random numbers from this function.
    _link_dll("bcryptprimitives", ["ProcessPrng = advapi32.SystemFunction036"])

    # Qt asks for the screen's colour profile, and carries on if these functions report failure.
    functions = "OpenColorProfileW CloseColorProfile GetColorProfileFromHandle WcsCreateIccProfile"
    return_zero = ".globl fail\nfail: xor %eax, %eax\nret\n"
    _link_dll("mscms", (f"{name} = fail" for name in functions.split()), return_zero)


def _link_dll(name: str, exports: Iterable[str], assembly: str = "") -> None:
    with TemporaryDirectory() as scratch:
        definition, code = Path(scratch, "exports.def"), Path(scratch, "code.o")
        definition.write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *exports, ""]))
        subprocess.run([f"{MINGW}-as", "-o", code], input=assembly, text=True, check=True)
        link = [f"{MINGW}-ld", "--shared", "-e", "0", "-o", SYSTEM_DLLS / f"{name}.dll"]
        subprocess.run([*link, definition, code], check=True)


def run_python(*arguments: str) -> int:
    set_up()
    with fresh_prefix() as prefix:
        return prefix.python(*arguments)


if __name__ == "__main__":
    sys.exit(run_python(*sys.argv[1:]))
