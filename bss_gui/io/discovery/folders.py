"""Choosing which of a folder's image or signal files form the dataset.

The other possibilities are attached to the dataset as a choice of the `series` option.
"""

from dataclasses import replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.io.channels.grouping import find_measurements
from bss_gui.io.channels.roles import select
from bss_gui.io.discovery import series
from bss_gui.io.discovery.exam_scans import MAX_VOLUMES, outranks_exam, with_exam_note
from bss_gui.io.discovery.exams import UnrelatedFiles, exam_contrasts, find_exam
from bss_gui.io.discovery.file_sets import SetReader, is_field_map
from bss_gui.io.discovery.finding import Listing
from bss_gui.io.discovery.mask_detection import small_binary_images
from bss_gui.io.discovery.reading import with_choice
from bss_gui.io.discovery.reference_grid import GridsDiffer
from bss_gui.io.discovery.sidecar_fields import channel_parameters, scan_summary

# Two similar scans, such as T1-weighted images before and after contrast, are not a series of their
# own: they are opened together with the other contrasts.
_MIN_SERIES_FILES = 3


def read_folder(
    listing: Listing, files: list[Path], selected_files: list[Path], reader: SetReader
) -> Dataset:
    """Read the selected files or, if there are none, the most likely set among `files`."""
    folders = {file.parent for file in files}
    skipped = reader.skipped
    named_by_user = bool(selected_files)
    try:
        exam = [] if selected_files else _find_exam(files, reader)
        # Folders with a single file each may be the channels of one dataset.
        if not (selected_files or exam) and 1 < len(folders) < len(files):
            raise UnrelatedFiles(
                f"{listing.root.name} has data in {len(folders)} folders. Open one of them."
            )
        if exam and not (len(folders) == 1 and _has_larger_series(files, exam, reader)):
            selected_files, exam = exam, []
        if selected_files:
            data = replace(reader, may_resample=True).read(selected_files, named_by_user=True)
        else:
            data, selected_files = _read_likely_set(files, reader)
    except (GridsDiffer, UnrelatedFiles) as error:
        choice = series.choice(listing, files, [], by_file=False)
        example = choice.alternatives[0].value[0]
        message = f'{error} Or pick files with --series, such as --series "{example}".'
        raise AmbiguousInput(message, (choice,)) from error
    if not set(exam) <= set(selected_files):
        contrasts = [name for name in exam_contrasts(exam, reader.sidecars) if name]
        data = with_exam_note(data, contrasts, "their files")
    not_offered = set(skipped) | (set(data.origin.files) - set(selected_files))
    offered = [file for file in files if file not in not_offered]
    skipped |= dict.fromkeys(other_series := set(offered) - set(selected_files), "another series")
    # 3-D arrays without a header may be the volumes of one dataset, or each a separate dataset.
    lacks_geometry = (
        len(data.grid) == 3 and data.affine is None and len(selected_files) == data.n_channels
    )
    are_contrasts = len(set(data.acquisition.values("contrast") or ())) > 1
    by_file = lacks_geometry or are_contrasts or len(selected_files) == 1
    choice = series.choice(listing, offered, selected_files, by_file)
    # A family is a group of files whose names differ only in their numbers.
    has_mixed_families = 1 < len(series.families(listing, offered)) < len(offered)
    is_guess = lacks_geometry or other_series or (has_mixed_families and not are_contrasts)
    if is_guess or named_by_user or len(folders) > 1 or data.native_images:
        return with_choice(data, choice)
    offers = (*data.origin.offers, choice) if are_contrasts else data.origin.offers
    return data.with_origin(offers=offers)


def _scans(files: list[Path], reader: SetReader) -> list[Path]:
    """The files other than phase images, field maps and the like."""
    return [
        file
        for file in files
        if (sidecar := reader.sidecars[file]).role in ("magnitude", "derived")
        and not is_field_map(sidecar)
    ]


def _sizes(files: list[Path]) -> dict[Path, int]:
    """The size of each file plus one byte, so that even an empty file outweighs no files at all."""
    return {file: file.stat().st_size + 1 for file in files}


def _find_exam(files: list[Path], reader: SetReader) -> list[Path]:
    if reader.options.component:
        return []
    return find_exam(_scans(files, reader), reader.sidecars, reader.options, reader.preview)


def _has_larger_series(files: list[Path], exam: list[Path], reader: SetReader) -> bool:
    """Whether a series, such as a dynamic scan, is larger than any of the folder's other scans."""
    sizes = _sizes(_scans(files, reader))
    largest = max(sizes, key=sizes.__getitem__)
    if largest not in exam and reader.preview(largest).n_channels >= MAX_VOLUMES:
        return True
    magnitude_files = [file for file in sizes if reader.sidecars[file].role == "magnitude"]
    series_files = _largest_series(magnitude_files, reader, sizes)
    channels = [c for file in series_files for c in channel_parameters(reader.sidecars[file])]
    is_larger = sum(sizes[file] for file in series_files) >= sizes[largest]
    return is_larger and outranks_exam(set(series_files), channels, set(exam))


def _read_likely_set(files: list[Path], reader: SetReader) -> tuple[Dataset, list[Path]]:
    """Read the files that most likely form the dataset, and return them with it.

    In order of preference, these are a series that the sidecars describe, the largest file if it
    has several channels, or all the files as one channel each.
    """
    kept = select([reader.sidecars[file].role for file in files], reader.options).kept
    selected_files = [files[index] for index in kept]
    sizes = _sizes(selected_files)
    other_components = [file for file in files if file not in sizes]
    largest = max(selected_files, key=sizes.__getitem__)
    series_files = _largest_series(selected_files, reader, sizes)
    is_single_volume = False
    series_size = sum(sizes[file] for file in series_files)
    if series_size >= sizes[largest] and reader.options.component != "all":
        selected_files = series_files
    else:
        n_channels = reader.preview(largest).n_channels
        if n_channels > 1:
            masks = small_binary_images(selected_files, sizes[largest] / 2)
            reader.skipped.update(dict.fromkeys(masks, "a mask"))
            selected_files = [largest]
        # Beside a single volume, derived maps become channels.
        is_single_volume = n_channels == len(selected_files) == 1
    data = reader.read(selected_files + other_components, named_by_user=is_single_volume)
    return data, selected_files + [file for file in other_components if file in data.origin.files]


def _largest_series(files: list[Path], reader: SetReader, sizes: dict[Path, int]) -> list[Path]:
    """The largest group of files, such as the echoes of one scan, that the sidecars link."""
    files_with_sidecars = [file for file in files if reader.sidecars[file].fields]
    scans = [scan_summary(reader.sidecars[file], file.name) for file in files_with_sidecars]
    sets = [
        [files_with_sidecars[index] for index in group]
        for group in find_measurements(scans)
        if len(group) >= _MIN_SERIES_FILES or any(len(scans[index].channels) > 1 for index in group)
    ]

    def weight(group: list[Path]) -> int:
        """The group's size, raised for Dixon water images, which show the enhancement best."""
        is_water = channel_parameters(reader.sidecars[group[0]])[0].contrast == "Water"
        return sum(sizes[file] for file in group) * (4 if is_water else 1)

    return max(sets, key=weight, default=[])
