"""The system libraries that Qt needs on Linux. The set-up script reads this file too."""

import ctypes
import os
import sys

# Each library's file, and the Debian or Ubuntu package that holds it.
ALWAYS = {
    "libGL.so.1": "libgl1",
    "libEGL.so.1": "libegl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libfontconfig.so.1": "libfontconfig1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libxkbcommon.so.0": "libxkbcommon0",
}
FOR_X11 = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing(for_x11: bool) -> dict[str, str]:
    wanted = (ALWAYS | FOR_X11 if for_x11 else ALWAYS) if sys.platform == "linux" else {}
    return {library: package for library, package in wanted.items() if not _loads(library)}


def missing_libraries_message() -> str | None:
    """Qt's own message blames the same library whichever is missing."""
    usual = "wayland" if os.environ.get("WAYLAND_DISPLAY") else "xcb"
    if absent := missing(os.environ.get("QT_QPA_PLATFORM", usual) == "xcb"):
        return (
            f"Qt needs {', '.join(absent)}. On Debian or Ubuntu, run: "
            f"sudo apt-get install {' '.join(absent.values())}"
        )
    return None
