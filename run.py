#!/usr/bin/env python3
"""Set BSS GUI up in .venv, unless that is done, and run it.

python3 run.py [FILE...]            open the window (or: --self-test, --version)
python3 run.py bss ...              the command line
python3 run.py test [ARG...]        the tests; arguments go to pytest
python3 run.py test-wine [ARG...]   the tests in Python for Windows, on Linux with Wine
python3 run.py setup                only install, with the developers' tools
python3 run.py bundle [FOLDER]      build the program for computers without Python
python3 run.py installer [FOLDER]   build the Windows installer, on Windows or with Wine
python3 run.py wheelhouse [FOLDER]  gather the packages for pip install --no-index
"""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

# Python 3.6 must be able to parse this file, to get as far as this message.
if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"run.py: Python 3.11 or newer is needed, and this is {sys.version.split()[0]}.")

import tomllib

from bss_gui.ui import system_libraries as system

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
PROJECT = ROOT / "pyproject.toml"
PINS = ROOT / "packaging" / "constraints.txt"
UNFINISHED = VENV / "set-up-unfinished"
NO_PACKAGES = (
    "run.py: pip could not get the packages; its reason is above. For a computer without a "
    "network, see docs/install.md."
)


def say(message: str) -> None:
    print(f"run.py: {message}", file=sys.stderr, flush=True)


def succeeds(*command: str | Path, quiet: bool = False) -> bool:
    """Run a set-up command. It prints to standard error, since `bss` may be part of a pipeline."""
    output = subprocess.DEVNULL if quiet else sys.stderr
    try:
        return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) == 0
    except OSError:
        return False


def install_on_system(commands: list[list[str]]) -> None:
    """Run the commands as root if that needs no password. The caller checks the outcome."""
    prefix = [] if os.geteuid() == 0 else ["sudo", "-n"]
    if succeeds(*prefix, "true", quiet=True):
        for command in commands:
            say(shlex.join(prefix + command))
            succeeds(*prefix, "env", "DEBIAN_FRONTEND=noninteractive", *command)


def missing_venv_module() -> list[system.SystemPackage]:
    """Debian and Ubuntu ship Python without the part that puts pip into a new environment."""
    if not shutil.which("apt-get") or succeeds(
        sys.executable, "-c", "import ensurepip", quiet=True
    ):
        return []
    return [
        system.SystemPackage("Python's venv module", f"python3.{sys.version_info.minor}-venv", "")
    ]


def require_system_packages(missing: Callable[[], list[system.SystemPackage]]) -> None:
    """Install the missing packages, or else say how to and exit. A missing font is not fatal."""
    absent = missing()
    if absent:
        install_on_system(system.install_commands(absent))
        absent = missing()
    if absent:
        say(system.advice(absent))
    if set(absent) - {system.FONT}:
        sys.exit(1)


def missing_for_qt() -> list[system.SystemPackage]:
    """On a first run this includes the venv module, so that one command installs everything."""
    first = [] if PYTHON.exists() else missing_venv_module()
    return first + system.missing_libraries() + system.missing_fonts()


def fingerprint() -> str:
    """A hash that changes whenever set-up must be repeated, as after a move of this folder."""
    wanted = os.fsencode(ROOT) + PINS.read_bytes() + PROJECT.read_bytes()
    return hashlib.sha256(wanted).hexdigest()


def make_environment(folder: Path) -> None:
    require_system_packages(missing_venv_module)
    if not succeeds(sys.executable, "-m", "venv", "--clear", folder):
        raise SystemExit(f"run.py: Could not create {folder}. Is its parent folder writable?")


def pip(python: str | Path, *arguments: str | Path) -> bool:
    return succeeds(python, "-m", "pip", "--disable-pip-version-check", *arguments)


def pip_with_pins(python: Path, *arguments: str | Path) -> bool:
    """A newer Python, or an older system, may have no wheels of the pinned versions."""
    done = pip(python, *arguments, "--constraint", PINS, "--only-binary", ":all:")
    if not done:
        say("The tested versions could not be installed. Trying the newest compatible ones.")
    return done


def install_newest(extra: str) -> bool:
    """Install unpinned versions, but not highdicom's unused pyjpegls, which needs a compiler."""
    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"].get(extra, [])
    highdicom = [name for name in wanted if name.startswith("highdicom")]
    others = [name for name in wanted if name not in highdicom]
    installed = pip(PYTHON, "install", "--prefer-binary", *others)
    return installed and pip(PYTHON, "install", "--no-deps", *highdicom, "--editable", ROOT)


def set_up(extra: str = "") -> None:
    """Install the program, with one of the extras in pyproject.toml or with none."""
    stamp, wanted = VENV / f"set-up-for-{extra or 'use'}", fingerprint()
    interrupted = UNFINISHED.exists()
    if not interrupted and PYTHON.exists() and stamp.exists() and stamp.read_text() == wanted:
        return
    say(f"Setting up in {VENV}. This needs the network, and takes a minute or two.")
    if interrupted or not succeeds(PYTHON, "-m", "pip", "--version", quiet=True):
        make_environment(VENV)
    UNFINISHED.touch()
    project = f"{ROOT}[{extra}]" if extra else ROOT
    installed = pip_with_pins(PYTHON, "install", "--editable", project) or install_newest(extra)
    UNFINISHED.unlink()  # When pip fails by itself, it leaves no package half written.
    if not installed:
        raise SystemExit(NO_PACKAGES)
    for done in (stamp, VENV / "set-up-for-use"):
        done.write_text(wanted)


def make_wheelhouse(folder: str | Path = ROOT / "dist" / "wheelhouse") -> int:
    """The wheels are for the Python that runs this script, which need not be that of .venv."""
    with tempfile.TemporaryDirectory() as scratch:
        make_environment(Path(scratch))
        command = (scratch / PYTHON.relative_to(VENV), "wheel", "--wheel-dir", folder, ROOT)
        if not pip_with_pins(*command) and not pip(*command, "--prefer-binary"):
            raise SystemExit(NO_PACKAGES)
    say(f"Install with: pip install --no-index --find-links {shlex.quote(str(folder))} bss-gui")
    return 0


def run_program(*command: str | Path) -> int:
    if os.name != "nt":
        os.execv(command[0], command)
    return subprocess.call(command)  # Windows's exec would return to the prompt at once.


def run_tests(python: list[Path], arguments: list[str]) -> int:
    os.chdir(ROOT)
    # The tests run in a process for each core, so more threads would only slow them down.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    return run_program(
        *python, "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *arguments
    )


def main(arguments: list[str]) -> int:
    job, *rest = arguments or [""]
    if job in ("-h", "--help"):
        print(__doc__)
        return 0
    if job == "bss":
        set_up()
        return run_program(PROGRAMS / "bss", *rest)
    if job == "wheelhouse":
        return make_wheelhouse(*rest[:1])
    if job == "bundle":
        os.environ["QT_QPA_PLATFORM"] = "xcb" if sys.platform == "linux" else "offscreen"
        require_system_packages(missing_for_qt)
        set_up("bundle")
        return run_program(PYTHON, ROOT / "packaging" / "bundle.py", *rest)
    if job == "installer":
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        require_system_packages(missing_for_qt)
        # On Linux the bundle is built by another Python, and this one tests the installer.
        set_up("bundle" if os.name == "nt" else "dev")
        return run_program(PYTHON, ROOT / "packaging" / "installer.py", *rest)
    if job == "test-wine":
        set_up()
        return run_tests([PYTHON, ROOT / "packaging" / "wine.py"], rest)
    if job in ("setup", "test"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        require_system_packages(missing_for_qt)
        set_up("dev")
        return run_tests([PYTHON], rest) if job == "test" else 0
    require_system_packages(missing_for_qt)
    set_up()
    # -P keeps the user's own files in the current folder from being imported as modules.
    return run_program(PYTHON, "-P", "-m", "bss_gui.ui", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
