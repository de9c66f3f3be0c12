"""The modules and files to add to or remove from those that PyInstaller finds by itself."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).resolve().parents[1]
Entry = tuple[str, str, str]
"""PyInstaller's record of a file: its name in the bundle, its source and its kind."""

# imagecodecs imports its codecs by name. These are the ones of TIFF, DICOM and PNG.
CODECS = """
    shared shared_cython imcd ccitt deflate jpeg2k htj2k jpeg8 jpegls jpegsof3 ljpeg jpegxr lerc
    lzma png webp zlib zstd
"""
# readline and gdbm are under the GPL. The rest is optional in the libraries that import it.
UNUSED_MODULES = """
    readline dbm tkinter curses ssl _ssl _hashlib pydoc_data lib2to3 distutils
    PIL._avif PIL._imagingft PIL._imagingtk PIL.ImageQt pyqtgraph.opengl pyqtgraph.examples
    PySide6.QtNetwork PySide6.QtTest PySide6.QtUiTools PySide6.QtDBus
    skimage.draw skimage.feature skimage.filters skimage.measure skimage.metrics
    skimage.morphology skimage.transform networkx
"""
UNUSED_FILES = re.compile(
    r"/(translations|tests|charset_files|peegee)/|_fmm_core|\.dist-info/(?!METADATA)"
    r"|^libmvec"  # This is part of glibc, and must come from the system to match the rest of it.
    # Windows 10 has its own C runtime, the window uses no OpenGL, and only compilers read .lib.
    r"|^(api-ms-win-|ucrtbase)|opengl32sw|\.lib$"
    # Figures use one font, and none of the libraries' example data.
    r"|mpl-data/(sample_data|images)/|mpl-data/fonts/ttf/(?!DejaVuSans(-Bold)?\.|LastResort|LICENSE)"
    r"|sklearn/datasets/(data|descr|images)/"
)
# highdicom's tables describe every DICOM object type in 22 MB. Only these two types are used.
DICOM_OBJECTS = ("mr-image", "parametric-map")
# PyInstaller leaves these to the system, for the sake of OpenGL drivers. The window uses none,
# but Qt does not start without the files, and an offline computer may have no way to get them.
DISPLAY_LIBRARIES = (
    "libGL.so.1",
    "libEGL.so.1",
    "libGLX.so.0",
    "libGLdispatch.so.0",
    "libxcb.so.1",
)


def modules_imported_by_name() -> list[str]:
    files = sorted((ROOT / "bss_gui").rglob("[!_]*.py"))
    modules = [".".join(file.relative_to(ROOT).with_suffix("").parts) for file in files]
    return modules + [f"imagecodecs._{codec}" for codec in CODECS.split()]


def needed_distributions(name: str = "bss-gui") -> set[str]:
    direct = [
        requirement.name
        for requirement in map(Requirement, metadata.requires(name) or ())
        if not requirement.marker or requirement.marker.evaluate({"extra": ""})
    ]
    # highdicom requires pyjpegls, but imagecodecs decodes JPEG-LS instead.
    used = set(direct) - {"pyjpegls"}
    return {canonicalize_name(name)}.union(*map(needed_distributions, used))


def excluded_modules() -> list[str]:
    """Exclude all other installed packages, so that every environment builds the same bundle."""
    needed = needed_distributions() | {"pyinstaller"}
    unneeded = [
        module
        for module, owners in metadata.packages_distributions().items()
        if module.isidentifier() and needed.isdisjoint(map(canonicalize_name, owners))
    ]
    return unneeded + UNUSED_MODULES.split()


def display_libraries() -> list[tuple[str, str]]:
    from PyInstaller.depend.bindepend import resolve_library_path

    names = DISPLAY_LIBRARIES if sys.platform == "linux" else ()
    return [(resolve_library_path(name), ".") for name in names]


def slimmed(entries: list[Entry], scratch: Path) -> Iterator[Entry]:
    """Yield the entries without unused files, unused tables, debugging symbols or duplicates."""
    vendored: dict[str, str] = {}
    for name, source, kind in entries:
        if UNUSED_FILES.search(Path(name).as_posix()):
            continue
        # These are named after a hash of their content, and numpy and scipy share some.
        if kind == "BINARY" and ".libs/" in name:
            first = vendored.setdefault(Path(name).name, name)
            if first != name:
                yield name, f"../{first}", "SYMLINK"
                continue
        copy = scratch / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if copy.name == "module_attribute_map.json":
            copy.write_text(json.dumps(_used_dicom_modules(Path(source))))
        elif _can_strip(name, kind):
            subprocess.run(["strip", "-o", copy, source], check=True)
        yield name, str(copy) if copy.is_file() else source, kind


def _used_dicom_modules(table: Path) -> dict[str, object]:
    objects = json.loads(table.with_name("iod_module_map.json").read_bytes())
    used = {module["key"] for name in DICOM_OBJECTS for module in objects[name]}
    return {key: value for key, value in json.loads(table.read_bytes()).items() if key in used}


def _can_strip(name: str, kind: str) -> bool:
    """Whether `strip` is safe. It corrupts the patched libraries in a wheel's `.libs` folder."""
    native = kind in ("BINARY", "EXTENSION") and ".libs/" not in name
    return native and sys.platform == "linux" and bool(shutil.which("strip"))
