"""Reading one file, with whatever goes wrong put in the user's words."""

from dataclasses import replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.io.faults import parsing
from bss_gui.io.formats.registry import DICOM, format_of


def read_file(path: Path, options: LoadOptions, as_channel: bool = False) -> Dataset:
    """`as_channel` takes the file as one channel of a set, if it does not say that it has more."""
    format = format_of(path)
    read = format.reader(as_channel)
    with parsing(path):
        if not path.stat().st_size:
            raise BssError(f"{path.name} is empty. Copy it again from where it came.")
        data = read([path] if format is DICOM else path, options)
    files = tuple(dict.fromkeys([path, *data.origin.files]))
    return replace(data, origin=replace(data.origin, files=files))


def noting(data: Dataset, note: str) -> Dataset:
    return replace(data, origin=replace(data.origin, notes=(*data.origin.notes, note)))


def asking(data: Dataset, choice: Choice, last: bool = False) -> Dataset:
    """The data with one more choice, provided that there is something to choose."""
    if len(choice.alternatives) < 2:
        return data
    choices = (*data.origin.choices, choice) if last else (choice, *data.origin.choices)
    return replace(data, origin=replace(data.origin, choices=choices))
