"""Formats that are known but not read, each refused with the way to one that is."""

from pathlib import Path
from typing import NoReturn

from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.io.formats.registry import unreadable_kind


def read(path: Path, options: LoadOptions) -> NoReturn:
    label, conversion = unreadable_kind(path) or ("unknown", "another format")
    raise BssError(f"{path.name} is {label}, which cannot be opened. Convert it to {conversion}.")
