"""Collects the licences of everything in a bundle, and stops the build if any is GPL-only."""

import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path

from contents import ROOT, Entry

_NOTICE = re.compile(r"licen[cs]e|copying|notice|patents", re.IGNORECASE)
_GPL = re.compile(r"(?<!L)GPL|GNU (Affero )?General Public")
_GPL_LIBRARY = re.compile(
    r"readline|gdbm|Qt6?(VirtualKeyboard|Charts|Graphs|DataVis|Quick|WaylandCompositor)"
)


def gather(modules: Sequence[Entry], binaries: Sequence[Entry], folder: Path) -> None:
    if gpl_libraries := [name for name, _, _ in binaries if _GPL_LIBRARY.search(name)]:
        raise SystemExit(
            f"These are under the GPL and must be left out: {', '.join(gpl_libraries)}"
        )
    shutil.copytree(ROOT / "packaging" / "notices", folder)
    python = Path(sys.base_prefix if sys.platform == "win32" else sysconfig.get_path("stdlib"))
    _copy([python / "LICENSE.txt"], folder / "Python")
    lines = [f"Python {sys.version.split()[0]}: PSF-2.0"]
    lines += [_add_distribution(name, folder) for name in _distributions(modules)]
    libraries = [Path(source) for _, source, kind in binaries if kind == "BINARY"]
    for library in libraries if sys.platform == "linux" else ():
        if not any(map(library.is_relative_to, (sys.prefix, python))):
            lines += _add_system_library(library, folder)
    with (folder / "README.txt").open("a", encoding="utf-8") as index:
        index.write("\n".join(["", *sorted(set(lines), key=str.lower), ""]))


def is_only_gpl(licence: str) -> bool:
    return all(
        _GPL.search(choice) and "exception" not in choice for choice in licence.split(" OR ")
    )


def _distributions(modules: Sequence[Entry]) -> set[str]:
    owners = metadata.packages_distributions()
    packages = {name.partition(".")[0] for name, _, _ in modules} - {"bss_gui"}
    return {owner for package in packages for owner in owners.get(package, ())}


def _add_distribution(name: str, folder: Path) -> str:
    distribution = metadata.distribution(name)
    fields = distribution.metadata
    classifiers = [
        line for line in fields.get_all("Classifier", []) if line.startswith("License ::")
    ]
    licence = (
        fields.get("License-Expression")
        or " OR ".join(line.rpartition(":: ")[2] for line in classifiers)
        or fields.get("License", "see its folder").splitlines()[0]
    )
    if name == "pyinstaller":  # Only its launcher and start-up code are in the bundle.
        licence = "GPL-2.0-or-later WITH Bootloader-exception"
    if is_only_gpl(licence):
        raise SystemExit(f"{name} is under the GPL ({licence}) and must be left out.")
    for file in distribution.files or ():
        if _NOTICE.search(str(file)) and file.suffix not in (".py", ".pyc"):
            _copy([Path(file.locate())], folder.joinpath(name, *file.parts[1:-1]))
    return f"{name} {distribution.version}: {licence}"


def _add_system_library(library: Path, folder: Path) -> list[str]:
    """Copy the licence notices of the Debian or RPM package that provides the library."""
    real = str(library.resolve())
    if shutil.which("dpkg"):
        # dpkg may know the file under /lib, which is now a link into /usr.
        owner = _output("dpkg", "-S", f"*{real.removeprefix('/usr')}").partition(":")[0]
        notices = [Path("/usr/share/doc", owner, "copyright")] if owner else []
        for notice in notices:
            cited = re.findall(r"/usr/share/common-licenses/[\w.-]*\w", notice.read_text())
            _copy(filter(Path.is_file, map(Path, cited)), folder / "system")
    else:
        notices = list(map(Path, _output("rpm", "-qf", "--licensefiles", real).splitlines()))
    if not notices and not library.name.startswith("libpython"):
        print(f"No licence was found for {library}. Add it by hand.", file=sys.stderr)
    _copy(notices, folder / "system" / library.name)
    return [f"system/{library.name}"] if notices else []


def _output(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return "" if done.returncode else done.stdout


def _copy(files: Iterable[Path], folder: Path) -> None:
    for file in files:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.name)
