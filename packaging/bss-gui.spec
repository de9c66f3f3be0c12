# PyInstaller's recipe. bundle.py runs it, having drawn the icon in the folder above `workpath`.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, copy_metadata

sys.path.insert(0, SPECPATH)
import contents
import licences

from bss_gui import __version__
from bss_gui.workflow.mixing.sources import PICTURES

scratch = Path(workpath).parent
icon = None if sys.platform == "linux" else str(scratch / "bss-gui.png")
libraries = contents.needed_distributions() - {"bss-gui"}
analysis = Analysis(
    ["entry.py"],
    pathex=[str(contents.ROOT)],
    binaries=contents.display_libraries(),
    datas=[
        *((str(contents.ROOT / name), f"bss_gui/{name}") for name in ("docs", "resources")),
        *collect_data_files("highdicom"),
        *collect_data_files("skimage", includes=[f"data/{name}" for name in PICTURES.values()]),
        *(folder for name in libraries for folder in copy_metadata(name)),
    ],
    hiddenimports=contents.modules_imported_by_name(),
    hookspath=[str(Path(SPECPATH) / "hooks")],
    hooksconfig={"matplotlib": {"backends": ["agg", "pdf", "svg"]}},
    excludes=contents.excluded_modules(),
)
launcher = ("PyInstaller", "", "PYMODULE")
licences.gather([*analysis.pure, launcher], analysis.binaries, scratch / "licences")

modules = PYZ(analysis.pure)
# Each program holds all the modules, so elsewhere `bss` is only a link to `bss-gui`.
names = ("bss", "bss-gui") if sys.platform == "win32" else ("bss-gui",)
options = {"icon": icon, "exclude_binaries": True}
programs = [
    EXE(modules, analysis.scripts, name=name, console=name == "bss", **options)
    for name in names
]
files = list(contents.slimmed(analysis.binaries + analysis.datas, scratch / "slimmed"))
folder = COLLECT(*programs, files, name="bss-gui")
if sys.platform == "darwin":
    BUNDLE(folder, name="BSS GUI.app", icon=icon, version=__version__)
