"""Which files of a folder are the data, with the other possibilities on offer."""

from dataclasses import replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.io.channels.grouping import measurements
from bss_gui.io.channels.roles import select
from bss_gui.io.discovery import series
from bss_gui.io.discovery.file_sets import SetReader
from bss_gui.io.discovery.finding import Listing
from bss_gui.io.discovery.mask_spotting import small_binary_images
from bss_gui.io.discovery.reading import with_choice
from bss_gui.io.discovery.sidecar_fields import outline, step_of
from bss_gui.io.discovery.stacking import GridsDiffer

_FEWEST_STEPS = 3  # Two scans alike, such as T1 before and after contrast, go with the others.


def read_folder(
    listing: Listing, files: list[Path], chosen: list[Path], reader: SetReader
) -> Dataset:
    """The chosen files, or else a guess at them."""
    folders, skipped, named = {file.parent for file in files}, reader.skipped, bool(chosen)
    if not chosen and 1 < len(folders) < len(files):
        choice = series.choice(listing, files, [], by_file=False)
        raise AmbiguousInput(
            f"{listing.root.name} has data in {len(folders)} folders. Open one of them, or pick "
            f"files with --series, such as --series '{choice.alternatives[0].value[0]}'.",
            (choice,),
        )
    try:
        if chosen:
            data = reader.read(chosen, named=True)
        else:
            data, chosen = _guessed_set(files, reader)
    except GridsDiffer as error:
        choice = series.choice(listing, files, [], by_file=False)
        raise AmbiguousInput(f"{error} Name them with --series.", (choice,)) from error
    not_apart = set(skipped) | (set(data.origin.files) - set(chosen))
    offered = [file for file in files if file not in not_apart]
    skipped |= dict.fromkeys(others := set(offered) - set(chosen), "another series")
    # Bare 3-D arrays may be the volumes of one set, or each a set of its own.
    bare = len(data.grid) == 3 and data.affine is None and len(chosen) == data.n_channels
    are_contrasts = len(set(data.acquisition.values("contrast") or ())) > 1
    choice = series.choice(listing, offered, chosen, bare or are_contrasts or len(chosen) == 1)
    mixed = 1 < len(series.families(listing, offered)) < len(offered) and not are_contrasts
    if bare or others or mixed or named or len(folders) > 1:
        return with_choice(data, choice)
    offers = (*data.origin.offers, choice) if are_contrasts else data.origin.offers
    return replace(data, origin=replace(data.origin, offers=offers))


def _guessed_set(files: list[Path], reader: SetReader) -> tuple[Dataset, list[Path]]:
    """The files are the channels of one set, unless a larger whole lies among them."""
    kept = select([reader.sidecars[file].role for file in files], reader.options).kept
    chosen = [files[index] for index in kept]
    companions = sorted(
        set(files) - set(chosen), key={f: i for i, f in enumerate(files)}.__getitem__
    )
    sizes = {file: file.stat().st_size + 1 for file in chosen}
    largest = max(chosen, key=sizes.__getitem__)
    steps = _longest_measurement(chosen, reader, sizes)
    is_lone = False
    if sum(sizes[file] for file in steps) >= sizes[largest] and reader.options.component != "all":
        chosen = steps
    else:
        count = reader.count_channels(largest)
        if count > 1:
            masks = small_binary_images(chosen, sizes[largest] / 2)
            reader.skipped.update(dict.fromkeys(masks, "a mask"))
            chosen = [largest]
        is_lone = count == len(chosen) == 1  # Then the maps beside it are all there is to add.
    data = reader.read(chosen + companions, named=is_lone)
    return data, chosen + [file for file in companions if file in data.origin.files]


def _longest_measurement(
    files: list[Path], reader: SetReader, sizes: dict[Path, int]
) -> list[Path]:
    """The steps of one measurement among the converted scans of a whole session."""
    described = [file for file in files if reader.sidecars[file].fields]
    steps = [step_of(reader.sidecars[file], file.name) for file in described]
    sets = [
        [described[index] for index in found]
        for found in measurements(steps)
        if len(found) >= _FEWEST_STEPS or any(steps[index].channels[1:] for index in found)
    ]

    def weight(found: list[Path]) -> int:
        """Of a dynamic Dixon scan's four sets, contrast agent shows in that of water."""
        is_water = outline(reader.sidecars[found[0]])[0].contrast == "Water"
        return sum(sizes[file] for file in found) * (4 if is_water else 1)

    return max(sets, key=weight, default=[])
