"""Writing that either happens whole or leaves the old files as they were."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bss_gui.core.errors import BssError
from bss_gui.core.progress import report_progress, tracked

_STAGE_PREFIX = ".bss-unfinished-"
_ABANDONED_AFTER_SECONDS = 3600
_UNFINISHED = "Saving was cut short. These files may be missing, or be of different runs:\n"
_REMEDIES = {
    errno.ENOSPC: "Free some space, or choose another disk.",
    errno.EDQUOT: "Free some space, or choose another disk.",
    errno.EACCES: "Close any program that has it open, or choose a folder that you can write to.",
    errno.EROFS: "Choose a folder that you can write to.",
}


Stamp = tuple[int, int, int]


class FileChanged(BssError):
    """Something else has written the file since it was read."""


def file_stamp(path: Path) -> Stamp | None:
    """It changes whenever the file is written. None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ino


@contextmanager
def replacing(path: Path | str, read_as: Stamp | None = None) -> Iterator[Path]:
    """Yield a temporary path with the same name, which becomes `path` if the block succeeds.

    With `read_as`, a file that has changed since it had that stamp is kept.
    """
    path = Path(path)
    with _explained(path), _stage_in(path.parent) as stage:
        yield stage / path.name
        _flush(stage / path.name)
        if read_as is not None and file_stamp(path) not in (read_as, None):
            raise FileChanged(
                f"{path.name} has changed since it was opened here, perhaps in another window. "
                "Replacing it would lose that work."
            )
        (stage / path.name).replace(path)


@contextmanager
def staging(folder: Path, stale: Sequence[Path] = (), last: str = "") -> Iterator[Path]:
    """Yield an empty folder, whose files move into `folder` if the block succeeds.

    Those of `stale` that were not replaced are removed. The file named `last` moves after all
    the others. While they move, a notice stands in its place, which `unfinished` recognises.
    """
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with _stage_in(folder) as stage:
            yield stage
            for file in tracked(list(stage.iterdir()), "Saving to disk"):
                _flush(file)
            report_progress(1, "Saving to disk")
            _publish(stage, folder, stale, last)


def unfinished(last: Path) -> list[str]:
    """The names of a set's old and new files, if moving them into place was cut short."""
    with suppress(OSError), last.open(encoding="utf-8", errors="replace") as file:
        if file.read(len(_UNFINISHED)) == _UNFINISHED:
            return file.read().splitlines()
    return []


def _publish(stage: Path, folder: Path, stale: Sequence[Path], last: str) -> None:
    names = {file.name for file in stage.iterdir()}
    for name in names:
        if (folder / name).is_dir():
            raise BssError(f"A folder named {name} is in the way in {folder}. Rename it.")
    for old in stale:
        with _explained(old):
            old.replace(old)  # Fails now, before anything has changed, if Windows has it open.
    if last in names:
        with replacing(folder / last) as notice:
            listed = sorted(names | {old.name for old in stale})
            notice.write_text(_UNFINISHED + "\n".join(listed), encoding="utf-8")
    for name in sorted(names - {last}):
        (stage / name).replace(folder / name)
    for old in stale:
        if old.name not in names:
            old.unlink(missing_ok=True)
    if last in names:
        (stage / last).replace(folder / last)


@contextmanager
def _stage_in(folder: Path) -> Iterator[Path]:
    for left in folder.glob(f"{_STAGE_PREFIX}*"):  # A killed program could not tidy up.
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left)
    # On Windows, tempfile takes a denial for a name in use, and tries others almost for ever.
    stage = folder / f"{_STAGE_PREFIX}{uuid.uuid4().hex[:12]}"
    stage.mkdir()
    try:
        yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)


def _flush(path: Path) -> None:
    """Without this, a power cut can keep the new name and lose the new contents."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _explained(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        remedy = _REMEDIES.get(error.errno or 0, "Check the disk, or choose another place.")
        raise BssError(f"Could not write {target}: {cause}. {remedy}") from error
