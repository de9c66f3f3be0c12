"""Remembers which files were read for a dataset, so that no output replaces or deletes them.

A dataset lists its own files in `origin.files`. Auxiliary inputs, such as masks, regions,
signatures, T1 and B1 maps and AIF tables, are recorded here by the readers themselves.
"""

import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError

Inputs = Dataset | Iterable[Path]
"""A dataset stands for every file that was read for it. A folder stands for the files in it."""

_current_dataset: ContextVar[Dataset | None] = ContextVar("current_dataset", default=None)
_auxiliary_files: dict[int, set[Path]] = {}


@contextmanager
def reading_for(data: Dataset) -> Iterator[None]:
    """Record every file that is loaded within this block as an input of `data`."""
    token = _current_dataset.set(data)
    try:
        yield
    finally:
        _current_dataset.reset(token)


def record_read(files: Iterable[Path]) -> None:
    """Called by the readers. It does nothing outside a `reading_for` block."""
    if (data := _current_dataset.get()) is None:
        return
    paths = {file.absolute() for file in files}
    for part in _shared_parts(data):
        if id(part) not in _auxiliary_files:
            _auxiliary_files[id(part)] = set()
            weakref.finalize(part, _auxiliary_files.pop, id(part), None)
        _auxiliary_files[id(part)].update(paths)


def input_files(inputs: Inputs) -> list[Path]:
    """The paths that `inputs` stands for."""
    if not isinstance(inputs, Dataset):
        return list(inputs)
    recorded = (_auxiliary_files.get(id(part), ()) for part in _shared_parts(inputs))
    return [*inputs.origin.files, *sorted(set().union(*recorded))]


def inputs_among(paths: Iterable[Path], inputs: Inputs) -> list[Path]:
    """Those of `paths` that are inputs, even if they are reached by a link or another name."""
    existing = [path for path in paths if path.exists()]
    if not existing:
        return []
    protected = {_file_id(file) for file in input_files(inputs) if file.exists()}
    return [path for path in existing if protected & {_file_id(path), _file_id(path.parent)}]


def refuse_inputs(targets: Iterable[Path], inputs: Inputs) -> None:
    """Raise an error if writing any of the targets would destroy an input."""
    if at_risk := inputs_among(targets, inputs):
        raise BssError(f"{at_risk[0]} is part of the input, and would be lost. Save elsewhere.")


def _shared_parts(data: Dataset) -> tuple[object, ...]:
    """The objects that identify a dataset across its immutable copies.

    A corrected copy has the same origin, and a copy with new times or names has the same array.
    """
    return data.origin, data.stored


def _file_id(path: Path) -> tuple[int, int | Path]:
    status = path.stat()
    # Some network drives report 0 as the inode number of every file.
    return status.st_dev, status.st_ino or path.resolve()
