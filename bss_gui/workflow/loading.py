"""Opening data."""

from collections.abc import Sequence
from os import PathLike
from os.path import abspath
from pathlib import Path
from typing import Any

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions, parse_times
from bss_gui.core.progress import Progress, silent
from bss_gui.core.settings import build, refuse_unknown
from bss_gui.io.load import load as load_paths

PathName = str | PathLike[str]


def load(
    source: PathName | Sequence[PathName], *, progress: Progress = silent, **options: Any
) -> Dataset:
    """Open a file, a folder or a list of them. The options are the fields of `LoadOptions`."""
    refuse_unknown(options, [LoadOptions])
    if isinstance(times := options.get("channel_times"), str):
        options["channel_times"] = parse_times(times)
    names = [source] if isinstance(source, str | PathLike) else list(source)
    if not names or "" in names:
        raise BssError("No file was given. Choose a file or a folder to open.")
    # Links stay unresolved, since the link's own name says what the file is.
    paths = [Path(abspath(Path(name).expanduser())) for name in names]  # noqa: PTH100
    return load_paths(paths, build(LoadOptions, options), progress)
