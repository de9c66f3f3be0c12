"""A ZIP archive of anything that can be opened, which is read as the folder that it holds."""

import shutil
import zipfile
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from tempfile import TemporaryDirectory

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.io.formats.registry import ZIP, format_of
from bss_gui.io.load import gathered
from bss_gui.io.streams import PIECE_BYTES

_ENCRYPTED = 1  # A bit of a member's flags.


def read(path: Path, options: LoadOptions) -> Dataset:
    # Only this user can read the folder, and it goes as soon as the data is in memory.
    with TemporaryDirectory(prefix="bss-") as temporary, zipfile.ZipFile(path) as archive:
        folder = Path(temporary) / path.name
        members = _members(archive, path.name, shutil.disk_usage(temporary).free)
        done, total = 0, sum(member.file_size for member in members.values()) or 1
        for name, member in members.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (folder / name).open("wb") as target:
                while piece := source.read(PIECE_BYTES):  # It stops at the announced size.
                    report_progress(done / total / 2, f"Unpacking {path.name}")
                    done += target.write(piece)
        data = gathered([folder], options)
    return replace(data, origin=replace(data.origin, files=(path,)))


def _members(archive: zipfile.ZipFile, name: str, free_bytes: int) -> dict[Path, zipfile.ZipInfo]:
    """The files by their places in the folder, if it is safe to unpack them all."""
    files = [member for member in archive.infolist() if not member.is_dir()]
    limits.check_count(len(files), limits.MAX_FILES, f"files in {name}")
    size, most = sum(file.file_size for file in files), min(limits.MAX_BYTES, free_bytes // 2)
    if size > most:
        raise BssError(
            f"{name} unpacks to {size / 2**30:,.1f} GiB, and the limit on this computer is "
            f"{most / 2**30:,.1f} GiB. Unpack the part that you need yourself."
        )
    if any(file.flag_bits & _ENCRYPTED for file in files):
        raise BssError(f"{name} has a password. Unpack it first, and open the folder.")
    members = {}
    for file in files:
        place = PureWindowsPath(file.filename)  # It knows both slashes, and drive letters.
        if place.anchor or any(not part.strip(". ") for part in place.parts):
            raise BssError(f"{name} holds a path that leads out of it. Ask for a new archive.")
        if format_of(Path(place.name)) is not ZIP:
            members[Path(*(part.replace(":", "_") for part in place.parts))] = file
    if not members:
        raise BssError(f"{name} is empty, or holds only other archives. Unpack it first.")
    return members
