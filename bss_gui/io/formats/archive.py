"""Reads a ZIP archive by unpacking it to a temporary folder, which is always deleted again."""

import re
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

from bss_gui.core import limits
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import report_progress
from bss_gui.io.formats.registry import ZIP, format_of
from bss_gui.io.load import read_dataset
from bss_gui.io.locking import exclusive_lock
from bss_gui.io.streams import PIECE_BYTES

_ENCRYPTED = 1  # The flag bit that marks an encrypted member.
_FOLDER_PREFIX = "bss-gui-unpacked-"
_LOCK_NAME, _CONTENTS_NAME = "lock", "contents"
_IN_USE_MESSAGE = "Another process is using the temporary folder. Open the archive again."
_ABANDONED_AFTER_SECONDS = 86_400
_RESERVED = re.compile(r'[<>:"|?*]|^(?=(CON|PRN|AUX|NUL|COM\d|LPT\d) *(\.|$))', re.IGNORECASE)


def read(path: Path, options: LoadOptions) -> Dataset:
    with unpacked(path) as folder:
        data = read_dataset([folder], options)
    return data.with_origin(files=(path,))


def portable_name(name: str) -> str:
    """Put "_" in place of the characters that Windows reserves, and before its device names."""
    return _RESERVED.sub("_", name)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yield a temporary folder that has the archive's name and contents."""
    with _private_folder() as temporary, zipfile.ZipFile(path) as archive:
        folder = temporary / path.name
        members = _validate_members(archive, path.name, shutil.disk_usage(temporary).free)
        done = 0
        total = sum(member.file_size for member in members.values()) or 1
        for name, member in members.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            # Mode "x" keeps a.dcm from silently replacing A.dcm on Windows and macOS.
            with archive.open(member) as source, (folder / name).open("xb") as target:
                # zipfile stops at the declared size, so the size limit cannot be exceeded here.
                while piece := source.read(PIECE_BYTES):
                    # The second half of the progress bar is left for reading the files.
                    report_progress(done / total / 2, f"Unpacking {path.name}")
                    done += target.write(piece)
        yield folder


def remove_abandoned_folders() -> None:
    """Delete the files that were unpacked by processes that were killed while reading them.

    They may be patients' images. A folder that is in use is locked, and is left alone. Where
    the file system has no locks, only a folder's age shows that it is abandoned.
    """
    for folder in Path(tempfile.gettempdir()).glob(f"{_FOLDER_PREFIX}*"):
        # The folder may belong to another user, or be in use.
        with suppress(OSError, BssError):
            if folder.is_symlink() or not (contents := folder / _CONTENTS_NAME).is_dir():
                continue
            is_old = time.time() - contents.stat().st_mtime > _ABANDONED_AFTER_SECONDS
            with exclusive_lock(folder / _LOCK_NAME, _IN_USE_MESSAGE) as is_locked:
                if not (is_locked or is_old):
                    continue
                shutil.rmtree(contents)
            shutil.rmtree(folder)


@contextmanager
def _private_folder() -> Iterator[Path]:
    """An empty folder that only this user can read, and that is deleted after the block."""
    remove_abandoned_folders()
    with (
        tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX) as folder,
        exclusive_lock(Path(folder, _LOCK_NAME), _IN_USE_MESSAGE),
    ):
        # It is created once the lock is held, so no other process can take it for abandoned.
        (contents := Path(folder, _CONTENTS_NAME)).mkdir()
        yield contents


def _validate_members(
    archive: zipfile.ZipFile, name: str, free_bytes: int
) -> dict[Path, zipfile.ZipInfo]:
    """The members by their relative paths, without nested archives.

    An archive that is unsafe to unpack is refused.
    """
    files = [member for member in archive.infolist() if not member.is_dir()]
    limits.check_count(len(files), limits.MAX_FILES, f"files in {name}")
    size = sum(file.file_size for file in files)
    max_size = min(limits.MAX_BYTES, free_bytes // 2)
    if size > max_size:
        raise BssError(
            f"{name} unpacks to {size / 2**30:,.1f} GiB, and the limit on this computer is "
            f"{max_size / 2**30:,.1f} GiB. Unpack the part that you need yourself."
        )
    if any(file.flag_bits & _ENCRYPTED for file in files):
        raise BssError(f"{name} has a password. Unpack it first, and open the folder.")
    members = {}
    for file in files:
        # A Windows path understands both kinds of slash, and drive letters.
        relative = PureWindowsPath(file.filename)
        if relative.anchor or any(not part.strip(". ") for part in relative.parts):
            raise BssError(f"{name} contains a path that leads out of it. Ask for a new archive.")
        if format_of(Path(relative.name)) is not ZIP:
            members[Path(*map(portable_name, relative.parts))] = file
    if not members:
        raise BssError(f"{name} is empty, or contains only other archives. Unpack it first.")
    return members
