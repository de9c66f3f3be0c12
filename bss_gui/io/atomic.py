"""Atomic writing, which is the route that every output file takes.

Files are written to a hidden staging folder beside their destination, and are renamed into place
only when all of them are complete. An input is never replaced or deleted.
"""

import errno
import os
import shutil
import sys
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bss_gui.core.errors import BssError
from bss_gui.core.parallel import in_threads
from bss_gui.io.inputs import Inputs, input_files, inputs_among, refuse_inputs

_STAGE_PREFIX = ".bss-unfinished-"
# A younger staging folder may belong to another process that is still writing.
_ABANDONED_AFTER_SECONDS = 3600
# A disk commits concurrent flushes together, so hundreds of slices do not wait for it one by one.
_FLUSH_THREADS = 32
# Released versions wrote this text too, so it must not change.
_INTERRUPTED_NOTICE = "Saving was cut short. These files may be missing, or be of different runs:\n"
_REMEDIES = {
    errno.ENOSPC: "Free some space, or choose another disk.",
    errno.EDQUOT: "Free some space, or choose another disk.",
    errno.EACCES: "Close any program that has it open, or choose a folder that you can write to.",
    errno.EROFS: "Choose a folder that you can write to.",
    errno.EINVAL: 'Check that the name has none of < > : " | ? *, which some disks do not allow.',
}
# Unless long paths are enabled, Windows reports a folder with a longer path as missing.
_WINDOWS_MAX_FOLDER_LENGTH = 247
# Windows cannot rename a file that is open, and virus scanners open each new file for a moment.
_RENAME_RETRY_SECONDS = (0.02, 0.1, 0.3, 0.6) if sys.platform == "win32" else ()

FileStamp = tuple[int, int, int]
"""A file's size, modification time and inode number."""


class FileChanged(BssError):
    """Another program or window has written the file since it was read."""


def file_stamp(path: Path) -> FileStamp | None:
    """A value that changes whenever the file is written, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


@contextmanager
def replacing(
    path: Path | str, expected_stamp: FileStamp | None = None, *, inputs: Inputs = ()
) -> Iterator[Path]:
    """Yield a temporary path with the same name, which becomes `path` if the block succeeds.

    Args:
        path: The file to write. Its folder must exist.
        expected_stamp: The `file_stamp` from when the file was read. If the file has changed since
            then, `FileChanged` is raised.
        inputs: The files that the analysis read. It is an error if `path` is one of them.
    """
    path = Path(path)
    with _explaining_errors(path):
        refuse_inputs([path], inputs)
        with _staging_folder(path.parent) as stage:
            yield stage / path.name
            _flush_to_disk(stage / path.name)
            if expected_stamp is not None and file_stamp(path) not in (expected_stamp, None):
                raise FileChanged(
                    f"{path.name} has changed since it was opened here, perhaps in another window. "
                    "Replacing it would lose that work."
                )
            _rename(stage / path.name, path)


@contextmanager
def staging(
    folder: Path, *, inputs: Inputs = (), stale: Sequence[Path] = (), manifest: str = ""
) -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` together if the block succeeds.

    Args:
        folder: The destination, which is created if necessary.
        inputs: If a new file would replace one of these, nothing is written.
        stale: The files of an earlier output. They are deleted, unless they are inputs.
        manifest: The name of the file that describes the others. It is moved last. Until then, a
            placeholder of that name lists the affected files, for `interrupted_file_names` to read.
    """
    with _explaining_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _staging_folder(folder) as stage:
            yield stage
            new_files = list(stage.iterdir())
            inputs = input_files(inputs)
            refuse_inputs([folder / file.name for file in new_files], inputs)
            protected_inputs = inputs_among(stale, inputs)
            in_threads(_flush_to_disk, new_files, "Saving to disk", threads=_FLUSH_THREADS)
            _commit(
                stage, folder, [file for file in stale if file not in protected_inputs], manifest
            )


def delete_files(files: Sequence[Path], *, inputs: Inputs = ()) -> list[Path]:
    """Delete the files that are not inputs, in the given order, and return them."""
    protected_inputs = inputs_among(files, inputs)
    deleted = [file for file in files if file not in protected_inputs]
    for file in deleted:
        with _explaining_errors(file):
            file.unlink(missing_ok=True)
    return deleted


def interrupted_file_names(manifest: Path) -> list[str]:
    """The names of the old and new files if `staging` was interrupted while moving them."""
    with suppress(OSError), manifest.open(encoding="utf-8", errors="replace") as file:
        if file.read(len(_INTERRUPTED_NOTICE)) == _INTERRUPTED_NOTICE:
            return file.read().splitlines()
    return []


def _commit(stage: Path, folder: Path, stale: Sequence[Path], manifest: str) -> None:
    names = {file.name for file in stage.iterdir()}
    for name in names:
        if (folder / name).is_dir():
            raise BssError(f"A folder named {name} already exists in {folder}. Rename it.")
    for stale_file in stale:
        # Renaming a file to itself changes nothing, but on Windows it fails if another program has
        # the file open. This finds such files before any are replaced.
        with _explaining_errors(stale_file):
            _rename(stale_file, stale_file)
    if manifest in names:
        with replacing(folder / manifest) as notice:
            affected_names = sorted(names | {stale_file.name for stale_file in stale})
            notice.write_text(_INTERRUPTED_NOTICE + "\n".join(affected_names), encoding="utf-8")
    for name in sorted(names - {manifest}):
        _rename(stage / name, folder / name)
    delete_files([stale_file for stale_file in stale if stale_file.name not in names])
    if manifest in names:
        _rename(stage / manifest, folder / manifest)


@contextmanager
def _staging_folder(parent: Path) -> Iterator[Path]:
    # A process that was killed could not remove its own staging folder.
    for leftover in parent.glob(f"{_STAGE_PREFIX}*"):
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(leftover)
    # On Windows, `tempfile` mistakes a denied permission for a name clash and retries for ever.
    stage = parent / f"{_STAGE_PREFIX}{uuid.uuid4().hex[:12]}"
    stage.mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _rename(source: Path, target: Path) -> None:
    for delay in _RENAME_RETRY_SECONDS:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(delay)
    source.replace(target)


def _flush_to_disk(path: Path) -> None:
    """Without this, a power cut can keep the new name and lose the new contents."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _explaining_errors(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise BssError(f"Could not write {target}: {cause}. {_remedy(error)}") from error


def _remedy(error: OSError) -> str:
    longest = max(len(str(name)) for name in (error.filename, error.filename2))
    is_long_on_windows = sys.platform == "win32" and longest > _WINDOWS_MAX_FOLDER_LENGTH
    if error.errno == errno.ENAMETOOLONG or (error.errno == errno.ENOENT and is_long_on_windows):
        return "The path is too long. Choose a shorter name, or a folder with a shorter path."
    return _REMEDIES.get(error.errno or 0, "Check the disk, or choose another place.")
