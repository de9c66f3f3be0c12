#!/usr/bin/env python3
"""Set BSS GUI up in .venv, unless that is done, and run it.

python3 run.py [FILE...]            open the window (or: --self-test, --version)
python3 run.py bss ...              the command line
python3 run.py test [ARG...]        the tests; arguments go to pytest
python3 run.py setup                only install, with the developers' tools
python3 run.py bundle [FOLDER]      build the program for computers without Python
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
    """Standard output is left to the program, whose results may be piped on."""
    output = subprocess.DEVNULL if quiet else sys.stderr
    try:
        return subprocess.call(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output) == 0
    except OSError:
        return False


def install_on_system(commands: list[list[str]]) -> None:
    """Only where no password is needed. The caller looks whether it has worked."""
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


def provide(missing: Callable[[], list[system.SystemPackage]]) -> None:
    """Install system packages, or else say how to. Only a missing font lets the program go on."""
    absent = missing()
    if absent:
        install_on_system(system.install_commands(absent))
        absent = missing()
    if absent:
        say(system.advice(absent))
    if set(absent) - {system.FONT}:
        sys.exit(1)


def missing_for_qt() -> list[system.SystemPackage]:
    """With the venv module on a first run, so that the user is given one command and not two."""
    first = [] if PYTHON.exists() else missing_venv_module()
    return first + system.missing_libraries() + system.missing_fonts()


def fingerprint() -> str:
    """Changes with anything that calls for another set-up, such as a move of this folder."""
    wanted = os.fsencode(ROOT) + PINS.read_bytes() + PROJECT.read_bytes()
    return hashlib.sha256(wanted).hexdigest()


def make_environment(folder: Path) -> None:
    provide(missing_venv_module)
    if not succeeds(sys.executable, "-m", "venv", "--clear", folder):
        raise SystemExit(f"run.py: Could not make {folder}. Is its place writable?")


def pip(python: str | Path, *arguments: str | Path) -> bool:
    return succeeds(python, "-m", "pip", "--disable-pip-version-check", *arguments)


def pinned_pip(python: Path, *arguments: str | Path) -> bool:
    """A newer Python, or an older system, may have no wheels of the pinned versions."""
    done = pip(python, *arguments, "--constraint", PINS, "--only-binary", ":all:")
    if not done:
        say("The tested versions could not be had here. Trying the newest that fit.")
    return done


def install_newest(extra: str) -> bool:
    """highdicom comes without pyjpegls, which we never use and which would need a compiler."""
    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]
    wanted = project["dependencies"] + project["optional-dependencies"].get(extra, [])
    alone = [name for name in wanted if name.startswith("highdicom")]
    others = [name for name in wanted if name not in alone]
    installed = pip(PYTHON, "install", "--prefer-binary", *others)
    return installed and pip(PYTHON, "install", "--no-deps", *alone, "--editable", ROOT)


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
    installed = pinned_pip(PYTHON, "install", "--editable", project) or install_newest(extra)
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
        if not pinned_pip(*command) and not pip(*command, "--prefer-binary"):
            raise SystemExit(NO_PACKAGES)
    say(f"Install with: pip install --no-index --find-links {shlex.quote(str(folder))} bss-gui")
    return 0


def hand_over(*command: str | Path) -> int:
    if os.name != "nt":
        os.execv(command[0], command)
    return subprocess.call(command)  # Windows's exec would return to the prompt at once.


def main(arguments: list[str]) -> int:
    job, *rest = arguments or [""]
    if job in ("-h", "--help"):
        print(__doc__)
        return 0
    if job == "bss":
        set_up()
        return hand_over(PROGRAMS / "bss", *rest)
    if job == "wheelhouse":
        return make_wheelhouse(*rest[:1])
    if job == "bundle":
        os.environ["QT_QPA_PLATFORM"] = "xcb" if sys.platform == "linux" else "offscreen"
        provide(missing_for_qt)
        set_up("bundle")
        return hand_over(PYTHON, ROOT / "packaging" / "bundle.py", *rest)
    if job in ("setup", "test"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        provide(missing_for_qt)
        set_up("dev")
        os.chdir(ROOT)
        # The tests share out the cores, so threads within each would only get in the way.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        os.environ.setdefault("OMP_NUM_THREADS", "1")
        tests = "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4"
        return hand_over(PYTHON, *tests, *rest) if job == "test" else 0
    provide(missing_for_qt)
    set_up()
    # -P keeps the user's own files in the current folder from being imported as modules.
    return hand_over(PYTHON, "-P", "-m", "bss_gui.ui", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
