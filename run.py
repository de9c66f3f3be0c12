#!/usr/bin/env python3
"""Set BSS GUI up in .venv, unless that is done, and run it.

python3 run.py [FILE...]            open the window (or: --self-test, --version)
python3 run.py bss ...              the command line
python3 run.py test [ARG...]        the tests; arguments go to pytest
python3 run.py setup                only install, with the developers' tools
python3 run.py bundle [FOLDER]      build the program for computers without Python
python3 run.py wheelhouse [FOLDER]  gather the packages for pip install --no-index
"""

# An old Python must get as far as the message that it is too old.
from __future__ import annotations

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
PINS = ROOT / "packaging" / "constraints.txt"
UNFINISHED = VENV / "set-up-unfinished"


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


def provide_qt_libraries() -> None:
    from bss_gui.ui import system_libraries as system

    if absent := system.missing_libraries() + system.missing_fonts():
        install_on_system(system.install_commands(absent))
        if system.missing_libraries():
            raise SystemExit(f"run.py: {system.advice(absent)}")
        if system.missing_fonts():
            say(system.advice(system.missing_fonts()))


def provide_venv_module() -> None:
    """Debian and Ubuntu ship Python without the part that puts pip into a new environment."""
    from bss_gui.ui import system_libraries as system

    probe = (sys.executable, "-c", "import ensurepip")
    if shutil.which("apt-get") and not succeeds(*probe, quiet=True):
        need = system.Need("Python's venv module", f"python3.{sys.version_info.minor}-venv", "")
        install_on_system(system.install_commands([need]))
        if not succeeds(*probe, quiet=True):
            raise SystemExit(f"run.py: {system.advice([need])}")


def fingerprint() -> str:
    """Changes with anything that calls for another set-up, such as a move of this folder."""
    wanted = os.fsencode(ROOT) + PINS.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    return hashlib.sha256(wanted).hexdigest()


def set_up(extra: str) -> None:
    """Install the program, with one of the extras in pyproject.toml or with none."""
    stamp = VENV / f"set-up-for-{extra or 'use'}"
    interrupted = UNFINISHED.exists()
    current = stamp.exists() and stamp.read_text() == fingerprint()
    if current and PYTHON.exists() and not interrupted:
        return
    say(f"Setting up in {VENV}. This needs the network, and takes a minute or two.")
    if interrupted or not succeeds(PYTHON, "-m", "pip", "--version", quiet=True):
        provide_venv_module()
        if not succeeds(sys.executable, "-m", "venv", "--clear", VENV):
            raise SystemExit(f"run.py: Could not make {VENV}. Is the folder writable?")
    UNFINISHED.touch()
    installed = install_packages(f"{ROOT}[{extra}]" if extra else str(ROOT))
    UNFINISHED.unlink()  # When pip fails by itself, it leaves no package half written.
    if not installed:
        raise SystemExit(
            "run.py: pip could not install the packages; its reason is above. For a computer "
            "without a network, see docs/install.md."
        )
    stamp.write_text(fingerprint())


def install_packages(project: str) -> bool:
    pip = (PYTHON, "-m", "pip", "install", "--disable-pip-version-check", "--editable", project)
    if succeeds(*pip, "--constraint", PINS, "--only-binary", ":all:"):
        return True
    say("The tested versions could not be installed here. Trying the newest that fit.")
    return succeeds(*pip, "--prefer-binary")


def hand_over(*command: str | Path) -> int:
    if os.name != "nt":
        os.execv(command[0], command)
    return subprocess.call(command)  # Windows's exec would return to the prompt at once.


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        raise SystemExit(f"run.py: Python 3.11 or newer is needed, not {sys.version.split()[0]}.")
    job, *rest = arguments or [""]
    if job in ("-h", "--help"):
        print(__doc__)
        return 0
    if job == "bss":
        set_up("")
        return hand_over(PROGRAMS / "bss", *rest)
    if job == "wheelhouse":
        set_up("")
        return hand_over(PYTHON, ROOT / "packaging" / "wheelhouse.py", *rest)
    if job == "bundle":
        os.environ["QT_QPA_PLATFORM"] = "xcb" if sys.platform == "linux" else "offscreen"
        provide_qt_libraries()
        set_up("bundle")
        return hand_over(PYTHON, ROOT / "packaging" / "bundle.py", *rest)
    if job in ("setup", "test"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        provide_qt_libraries()
        set_up("dev")
        os.chdir(ROOT)
        return hand_over(PYTHON, "-m", "pytest", *rest) if job == "test" else 0
    provide_qt_libraries()
    set_up("")
    # -P keeps the user's own files in the current folder from being imported as modules.
    return hand_over(PYTHON, "-P", "-m", "bss_gui.ui", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
