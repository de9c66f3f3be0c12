"""Checks for the Linux libraries and fonts that Qt needs, and says how to install them.

run.py imports this module before anything is installed, so it uses only the standard library.
"""

import ctypes
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class SystemPackage:
    """A missing library or font, with the names under which distributions provide it."""

    name: str
    deb: str  # The package name for apt-get.
    rpm: str  # The capability name for dnf or zypper.


def _libraries(packages: dict[str, str]) -> list[SystemPackage]:
    return [SystemPackage(file, package, f"{file}()(64bit)") for file, package in packages.items()]


ALWAYS = _libraries(
    {
        "libGL.so.1": "libgl1",
        "libEGL.so.1": "libegl1",
        "libglib-2.0.so.0": "libglib2.0-0",
        "libfontconfig.so.1": "libfontconfig1",
        "libdbus-1.so.3": "libdbus-1-3",
        "libxkbcommon.so.0": "libxkbcommon0",
    }
)
FOR_X11 = _libraries(
    {
        "libxcb-cursor.so.0": "libxcb-cursor0",
        "libxcb-icccm.so.4": "libxcb-icccm4",
        "libxcb-keysyms.so.1": "libxcb-keysyms1",
        "libxcb-shape.so.0": "libxcb-shape0",
        "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    }
)
FONT = SystemPackage("a font", "fonts-dejavu-core", "font(dejavusans)")
FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _uses_x11() -> bool:
    if platform := os.environ.get("QT_QPA_PLATFORM"):
        return platform == "xcb"
    return bool(os.environ.get("DISPLAY")) and not os.environ.get("WAYLAND_DISPLAY")


def missing_libraries() -> list[SystemPackage]:
    if sys.platform != "linux":
        return []
    wanted = ALWAYS + FOR_X11 if _uses_x11() else ALWAYS
    return [package for package in wanted if not _loads(package.name)]


def missing_fonts() -> list[SystemPackage]:
    fonts = (file for name in FONT_FOLDERS for file in Path(name).expanduser().rglob("*.[ot]t[fc]"))
    return [] if sys.platform != "linux" or any(fonts) else [FONT]


def install_commands(packages: Sequence[SystemPackage]) -> list[list[str]]:
    """Return the commands that root must run, or none if the package manager is unknown."""
    if shutil.which("apt-get"):
        install = ["apt-get", "install", "-y", "--no-install-recommends"]
        return [["apt-get", "update"], [*install, *(package.deb for package in packages)]]
    for manager in ("dnf", "zypper"):
        if shutil.which(manager):
            return [[manager, "install", "-y", *(package.rpm for package in packages)]]
    return []


def advice(packages: Sequence[SystemPackage]) -> str:
    line = " && ".join(f"sudo {shlex.join(command)}" for command in install_commands(packages))
    remedy = f"Run:\n  {line}" if line else "Install them with your package manager."
    return f"This system lacks {', '.join(package.name for package in packages)}. {remedy}"


def missing_libraries_message() -> str | None:
    """Name the missing libraries, since Qt's own error blames xcb-cursor whichever is missing."""
    absent = missing_libraries()
    return advice(absent) if absent else None
