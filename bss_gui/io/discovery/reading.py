"""Reading a single file, and attaching notes, choices and the layout to what was read."""

from dataclasses import replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.layout import Block, Layout
from bss_gui.core.load_options import Choice, LoadOptions
from bss_gui.io.faults import parsing
from bss_gui.io.formats.registry import DICOM, ZIP, format_of


def read_file(path: Path, options: LoadOptions, as_channel: bool = False) -> Dataset:
    """Read one file of any format. Whatever goes wrong is raised as a BssError that names it.

    With `as_channel`, the file is taken as one channel of a set, unless its header says that it
    has several.
    """
    format = format_of(path)
    read = format.reader(as_channel)
    with parsing(path):
        if not path.stat().st_size:
            raise BssError(f"{path.name} is empty. Copy it from its source again.")
        data = read([path] if format is DICOM else path, options)
    layout = data.origin.layout
    if format is ZIP and layout:
        # The archive was unpacked into a temporary folder that has the archive's name.
        folders = layout.channels[0][0].file.parents[::-1]
        layout = with_files_moved(layout, next(f for f in folders if f.name == path.name), path)
    elif format not in (DICOM, ZIP):
        blocks = tuple((Block(path, channel),) for channel in range(data.n_channels))
        layout = Layout(blocks, options, as_channel)
    files = tuple(dict.fromkeys([path, *data.origin.files]))
    return replace(data, origin=replace(data.origin, files=files, layout=layout))


def with_files_moved(layout: Layout, old_folder: Path, new_folder: Path) -> Layout:
    channels = tuple(
        tuple(b._replace(file=new_folder / b.file.relative_to(old_folder)) for b in blocks)
        for blocks in layout.channels
    )
    return replace(layout, channels=channels)


def with_layout(data: Dataset, layout: Layout | None) -> Dataset:
    return replace(data, origin=replace(data.origin, layout=layout))


def with_note(data: Dataset, note: str) -> Dataset:
    """Add a sentence that tells the user something about how the data was read."""
    return replace(data, origin=replace(data.origin, notes=(*data.origin.notes, note)))


def with_choice(data: Dataset, choice: Choice, last: bool = False) -> Dataset:
    """Add a choice for the user, first in the list unless `last`, if it has several answers."""
    if len(choice.alternatives) < 2:
        return data
    choices = (*data.origin.choices, choice) if last else (choice, *data.origin.choices)
    return replace(data, origin=replace(data.origin, choices=choices))
