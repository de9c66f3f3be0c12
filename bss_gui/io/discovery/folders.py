"""Choosing which of a folder's image or signal files form the dataset.

The other possibilities are attached to the dataset as a choice of the `series` option.
"""

from dataclasses import replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.io.channels.grouping import measurements
from bss_gui.io.channels.roles import select
from bss_gui.io.discovery import series
from bss_gui.io.discovery.exams import UnrelatedFiles, are_exam_files, bids_collection, find_exam
from bss_gui.io.discovery.file_sets import SetReader, is_field_map
from bss_gui.io.discovery.finding import Listing
from bss_gui.io.discovery.mask_detection import small_binary_images
from bss_gui.io.discovery.reading import with_choice
from bss_gui.io.discovery.reference_grid import MAX_CHANNELS_PER_SCAN, GridsDiffer
from bss_gui.io.discovery.sidecar_fields import acquisition_step, channel_parameters

# Two similar scans, such as T1-weighted images before and after contrast, are not a series of their
# own: they are opened together with the other contrasts.
_MIN_SERIES_FILES = 3


def read_folder(
    listing: Listing, files: list[Path], chosen: list[Path], reader: SetReader
) -> Dataset:
    """Read the `chosen` files or, if there are none, the most likely set among `files`."""
    folders, skipped, named = {file.parent for file in files}, reader.skipped, bool(chosen)
    exam = [] if chosen else _default_exam(files, reader)
    if not (chosen or exam) and 1 < len(folders) < len(files):
        choice = series.choice(listing, files, [], by_file=False)
        raise AmbiguousInput(
            f"{listing.root.name} has data in {len(folders)} folders. Open one of them, or pick "
            f"files with --series, such as --series '{choice.alternatives[0].value[0]}'.",
            (choice,),
        )
    try:
        if chosen := chosen or exam:
            data = replace(reader, may_resample=True).read(chosen, named=True)
        else:
            data, chosen = _read_likely_set(files, reader)
    except (GridsDiffer, UnrelatedFiles) as error:
        choice = series.choice(listing, files, [], by_file=False)
        raise AmbiguousInput(f"{error} Name them with --series.", (choice,)) from error
    not_offered = set(skipped) | (set(data.origin.files) - set(chosen))
    offered = [file for file in files if file not in not_offered]
    skipped |= dict.fromkeys(others := set(offered) - set(chosen), "another series")
    # 3-D arrays without a header may be the volumes of one dataset, or each a separate dataset.
    bare = len(data.grid) == 3 and data.affine is None and len(chosen) == data.n_channels
    are_contrasts = len(set(data.acquisition.values("contrast") or ())) > 1
    choice = series.choice(listing, offered, chosen, bare or are_contrasts or len(chosen) == 1)
    mixed = 1 < len(series.families(listing, offered)) < len(offered) and not are_contrasts
    if bare or others or mixed or named or len(folders) > 1 or data.native_images:
        return with_choice(data, choice)
    offers = (*data.origin.offers, choice) if are_contrasts else data.origin.offers
    return replace(data, origin=replace(data.origin, offers=offers))


def _default_exam(files: list[Path], reader: SetReader) -> list[Path]:
    """The files of an exam, unless the same folder also holds a larger series of volumes."""
    if reader.options.component:
        return []
    scans = [
        file
        for file in files
        if (sidecar := reader.sidecars[file]).role in ("magnitude", "derived")
        and not is_field_map(sidecar)
    ]
    exam = find_exam(scans, reader.options, reader.preview)
    if exam and len({file.parent for file in files}) == 1:
        sizes = {file: file.stat().st_size + 1 for file in scans}
        largest = max(scans, key=sizes.__getitem__)
        others = [file for file in scans if reader.sidecars[file].role == "magnitude"]
        steps = _largest_series(others, reader, sizes)
        if reader.count_channels(largest) > MAX_CHANNELS_PER_SCAN or (
            sum(sizes[file] for file in steps) >= sizes[largest]
            and not are_exam_files(steps, reader.options)
        ):
            return []
    return exam


def _read_likely_set(files: list[Path], reader: SetReader) -> tuple[Dataset, list[Path]]:
    """Read the files that most likely form the dataset, and return them with it.

    In order of preference, these are a series that the sidecars describe, the largest file if it
    has several channels, or all the files as one channel each.
    """
    kept = select([reader.sidecars[file].role for file in files], reader.options).kept
    chosen = [files[index] for index in kept]
    other_components = sorted(
        set(files) - set(chosen), key={f: i for i, f in enumerate(files)}.__getitem__
    )
    sizes = {file: file.stat().st_size + 1 for file in chosen}
    largest = max(chosen, key=sizes.__getitem__)
    steps = _largest_series(chosen, reader, sizes)
    is_single_volume = False
    if sum(sizes[file] for file in steps) >= sizes[largest] and reader.options.component != "all":
        chosen = steps
    else:
        count = reader.count_channels(largest)
        if count > 1:
            masks = small_binary_images(chosen, sizes[largest] / 2)
            reader.skipped.update(dict.fromkeys(masks, "a mask"))
            chosen = [largest]
        is_single_volume = count == len(chosen) == 1  # In that case, derived maps become channels.
    data = reader.read(chosen + other_components, named=is_single_volume)
    return data, chosen + [file for file in other_components if file in data.origin.files]


def _largest_series(files: list[Path], reader: SetReader, sizes: dict[Path, int]) -> list[Path]:
    """The largest group of files, such as the echoes of one scan, that the sidecars link."""
    described = [file for file in files if reader.sidecars[file].fields]
    steps = [acquisition_step(reader.sidecars[file], file.name) for file in described]
    steps = [
        step._replace(protocol=(step.protocol, bids_collection(reader.sidecars[file].stem)))
        for step, file in zip(steps, described, strict=True)
    ]
    sets = [
        [described[index] for index in found]
        for found in measurements(steps)
        if len(found) >= _MIN_SERIES_FILES or any(steps[index].channels[1:] for index in found)
    ]

    def weight(found: list[Path]) -> int:
        """Of the four sets of a dynamic Dixon scan, prefer water, which shows the enhancement."""
        is_water = channel_parameters(reader.sidecars[found[0]])[0].contrast == "Water"
        return sum(sizes[file] for file in found) * (4 if is_water else 1)

    return max(sets, key=weight, default=[])
