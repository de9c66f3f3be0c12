"""Reading a dataset again from its saved layout, without choosing or sorting any files."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.layout import Block, Layout
from bss_gui.core.progress import tracked
from bss_gui.io import geometry
from bss_gui.io.discovery.reading import read_file, with_rebased_paths
from bss_gui.io.faults import parsing
from bss_gui.io.formats.archive import unpacked
from bss_gui.io.formats.registry import DICOM, ZIP, format_of


def read_layout(template: Dataset, layout: Layout) -> Dataset:
    """Return the template with its values read from the files and frames that the layout lists.

    The template supplies the shape, type, geometry, scale factors and channel description. Its
    array may be overwritten. Raises BssError if the files no longer fit it.
    """
    first_file = layout.channels[0][0].file
    archive = next((p for p in first_file.parents if format_of(p) is ZIP and p.is_file()), None)
    if archive is not None:
        with unpacked(archive) as folder:
            return read_layout(template, with_rebased_paths(layout, archive, folder))
    with parsing(first_file):
        if format_of(first_file) is DICOM:
            from bss_gui.io.formats.dicom.volume import read_blocks

            stored, header = read_blocks(layout.channels, template)
        else:
            stored, header = _read_blocks(layout, template)
    if stored.shape != template.stored.shape:
        raise BssError(f"{first_file.name} has changed in size since it was read.")
    return replace(template, stored=stored, origin=replace(template.origin, header=header))


def with_dicom_header(data: Dataset) -> Dataset:
    """Restore `origin.header` from the original DICOM files, if they are still there.

    This is for a dataset whose values were saved inside a project. A DICOM export needs the patient
    and study attributes, which a project never saves because they identify the patient.
    """
    files = data.origin.files
    if data.origin.format != "DICOM" or not files or format_of(files[0]) is not DICOM:
        return data
    from bss_gui.io.formats.dicom.volume import read_study_header

    with suppress(BssError), parsing(files[0]):
        return data.with_origin(header=read_study_header(files, data))
    return data


def _read_blocks(layout: Layout, template: Dataset) -> tuple[np.ndarray, dict[str, Any]]:
    """The stored values, and the header of the first file. One file is in memory at a time."""
    stored = template.stored
    # Otherwise each file is one slice of a channel, or each slice of a file is one channel.
    are_whole_channels = len(layout.channels[0]) == 1 and layout.channels[0][0].tile is None
    header: dict[str, Any] = {}
    targets: dict[Path, list[tuple[Block, np.ndarray]]] = defaultdict(list)
    for channel, blocks in zip(stored, layout.channels, strict=True):
        parts = [channel] if len(blocks) == 1 else channel
        for block, part in zip(blocks, parts, strict=True):
            targets[block.file].append((block, part))
    for file in tracked(targets):
        data = read_file(file, layout.options, layout.as_channel)
        header = header or dict(data.origin.header)
        values = _align_to_template(data, template, file) if are_whole_channels else data.stored
        if data.origin.layout and data.origin.layout.channels == layout.channels:
            return values, header  # The file is the whole dataset, so nothing needs copying.
        for block, part in targets[file]:
            channel = values[block.position]
            slice_index = block.tile
            part[...] = channel if slice_index is None else channel[slice_index]
    return stored, header


def _align_to_template(data: Dataset, template: Dataset, file: Path) -> np.ndarray:
    """The file's channels, with signals cut and image axes reordered as when they were stacked."""
    if template.is_signal:
        return data.stored[:, : template.n_samples]
    if data.grid == template.grid and np.array_equal(data.affine, template.affine):  # type: ignore[arg-type]
        return data.stored
    if (values := geometry.matching_view(data.stored, data, template)) is None:
        raise BssError(f"{file.name} has changed in size or position since it was read.")
    return values
