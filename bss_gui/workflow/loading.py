"""Opening data."""

from collections.abc import Iterable, Sequence
from os import PathLike
from os.path import abspath
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import load_options
from bss_gui.core.progress import Progress, silent
from bss_gui.io.load import load as load_paths

PathName = str | PathLike[str]


def load(
    source: PathName | Sequence[PathName], *, progress: Progress = silent, **options: Any
) -> Dataset:
    """Open a file, a folder or a list of them. The options are the fields of `LoadOptions`."""
    if not (paths := named_paths(source)):
        raise BssError("No file was given. Choose a file or a folder to open.")
    return load_paths(paths, load_options(options), progress)


def named_paths(source: object) -> list[Path]:
    """The absolute paths, if this is a name or a list of names, and otherwise none."""
    names: list[Any] = [source]
    if isinstance(source, Iterable) and not isinstance(source, str):
        if isinstance(source, np.ndarray) and source.dtype.kind not in "UO":
            return []
        names = list(source)
    if not all(isinstance(name, str | PathLike) and name != "" for name in names):
        return []
    # Links stay unresolved, since the link's own name says what the file is.
    return [Path(abspath(Path(name).expanduser())) for name in names]  # noqa: PTH100
