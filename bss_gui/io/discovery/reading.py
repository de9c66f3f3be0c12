"""Reading a single file, and attaching choices and the layout to the dataset.

The layout records the file and frame that each channel was read from. See `core.layout`.
"""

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

    With `as_channel`, the file is one of several, so a plain 3-D array is read as one volume and
    not as a stack of channels. A header that states several channels is still followed.
    """
    file_format = format_of(path)
    read = file_format.reader(as_channel)
    with parsing(path):
        if not path.stat().st_size:
            raise BssError(f"{path.name} is empty. Copy it from its source again.")
        data = read([path] if file_format is DICOM else path, options)
    layout = data.origin.layout
    if file_format is ZIP and layout:
        # The layout points into the temporary folder that the archive was unpacked to, which has
        # the archive's name. That folder is deleted, so the paths must point into the archive.
        folders = layout.channels[0][0].file.parents[::-1]
        layout = with_rebased_paths(
            layout, next(folder for folder in folders if folder.name == path.name), path
        )
    elif file_format not in (DICOM, ZIP):
        blocks = tuple((Block(path, channel),) for channel in range(data.n_channels))
        layout = Layout(blocks, options, as_channel)
    files = tuple(dict.fromkeys([path, *data.origin.files]))
    return data.with_origin(files=files, layout=layout)


def with_rebased_paths(layout: Layout, old_folder: Path, new_folder: Path) -> Layout:
    """A copy whose paths start with `new_folder` instead of `old_folder`. No file is touched."""
    channels = tuple(
        tuple(
            block._replace(file=new_folder / block.file.relative_to(old_folder)) for block in blocks
        )
        for blocks in layout.channels
    )
    return replace(layout, channels=channels)


def with_choice(data: Dataset, choice: Choice, last: bool = False) -> Dataset:
    """Add a choice for the user, first in the list unless `last`, if it has several answers."""
    if len(choice.alternatives) < 2:
        return data
    choices = (*data.origin.choices, choice) if last else (choice, *data.origin.choices)
    return data.with_origin(choices=choices)
