"""Reading one file or several as a data set, with what their sidecars and names add."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import Progress, nth_part, part, tracked
from bss_gui.io.arrays.components import one_component
from bss_gui.io.discovery.finding import natural_key
from bss_gui.io.discovery.mask_spotting import is_binary
from bss_gui.io.discovery.reading import noting, read_file
from bss_gui.io.discovery.sidecars import Sidecar, listed_axis, philips_factors, read_sidecar
from bss_gui.io.discovery.stacking import Stack, distinct_parts
from bss_gui.io.formats.registry import unnumbered

_SLICE_NUMBER = re.compile(r"(?<![a-z])z\d+", re.IGNORECASE)


def read_set(
    files: Sequence[Path],
    options: LoadOptions,
    progress: Progress,
    skipped: dict[Path, str],
    ready: dict[Path, Dataset],
) -> Dataset:
    """Files that turn out not to be channels join `skipped`. Those in `ready` are already read."""
    looking = tracked(files, part(progress, 0, 0), "Reading the sidecars")
    sidecars = {file: read_sidecar(file) for file in looking}
    wanted, choices = one_component({each.component for each in sidecars.values()}, options)
    for file, sidecar in sidecars.items():
        if sidecar.component != wanted:
            skipped[file] = f"the {sidecar.component} component"
    files = [file for file in files if sidecars[file].component == wanted]
    if len(files) == 1:
        data = ready.get(files[0]) or read_file(files[0], options, progress)
    else:
        files, depth = _ordered(files, sidecars)
        stack = _stacked(files, options, progress, skipped if depth == 1 else None, ready)
        files, data = stack.paths, stack.dataset()
        if depth > 1 and len(data.grid) == 2 and data.n_channels == len(files):
            data = _as_volumes(data, files, depth)
    used = [sidecars[file] for file in files]
    origin = replace(
        data.origin,
        files=data.origin.files + tuple(file for sidecar in used for file in sidecar.files),
        choices=choices + data.origin.choices,
    )
    data = replace(data, axis=listed_axis(used, data.n_channels) or data.axis, origin=origin)
    return _comparable(data, used)


def _ordered(files: list[Path], sidecars: dict[Path, Sidecar]) -> tuple[list[Path], int]:
    """The files in the order of their channels, and how many slices each channel has."""
    channel = {file: _SLICE_NUMBER.sub("", str(file.parent / file.name)) for file in files}
    depths = Counter(channel.values())
    if len(depths) > 1 and max(depths.values()) > 1:  # Microscopes save `…_z003_ch01.tif`.
        if len(set(depths.values())) > 1:
            short = Path(min(depths, key=lambda key: depths[key])).name
            raise BssError(f"Slices of the channel {short} are missing. Copy all the files again.")
        return sorted(files, key=lambda file: natural_key(channel[file])), max(depths.values())
    described = [file for file in files if sidecars[file].fields]
    axis = described and listed_axis([sidecars[file] for file in described], len(described))
    if not axis:
        return files, 1
    value = dict(zip(described, axis.values, strict=True))
    # One without a sidecar may be a mask, which leaves later. Otherwise only the names can order.
    in_order = iter(sorted(described, key=lambda file: value[file]))
    return [next(in_order) if file in value else file for file in files], 1


def _stacked(
    files: Sequence[Path],
    options: LoadOptions,
    progress: Progress,
    skipped: dict[Path, str] | None,
    ready: dict[Path, Dataset],
) -> Stack:
    """Files are masks if all that are named alike are binary, and `skipped` can list them."""
    stack, masks = Stack(len(files)), []
    for done, file in enumerate(files):
        if file in stack.files:  # OME-TIFF reads its other files itself.
            continue
        span = nth_part(progress, done, len(files))
        data = ready.pop(file, None) or read_file(file, options, part(span, 0, 0.9), True)
        if skipped is not None and not options.series and is_binary(data):
            masks.append(file)
        else:
            stack.add(file, data, part(span, 0.9, 1))
    channel_like = set(map(unnumbered, masks)) & set(map(unnumbered, stack.paths))
    if masks and (stack.n_channels < 2 or channel_like):
        del stack
        return _stacked(files, options, part(progress, 1, 1), None, {})
    if skipped is not None:
        skipped.update(dict.fromkeys(masks, "a mask"))
    return stack


def _as_volumes(data: Dataset, files: Sequence[Path], depth: int) -> Dataset:
    channels = [file.with_name(_SLICE_NUMBER.sub("", file.name)) for file in files[::depth]]
    return replace(
        data,
        stored=data.stored.reshape(-1, depth, *data.grid),
        spacing=data.spacing and (data.spacing[-1], *data.spacing),
        channel_names=tuple(distinct_parts(channels)),
        axis=None,
    )


def _comparable(data: Dataset, sidecars: Sequence[Sidecar]) -> Dataset:
    factors = philips_factors(sidecars, data.slopes)
    if factors is None or data.slopes is None:
        return data
    intercepts = None if data.intercepts is None else data.intercepts * factors
    return noting(
        replace(data, slopes=data.slopes * factors, intercepts=intercepts),
        "Philips scale slopes differ between the files, so floating-point values are used.",
    )
