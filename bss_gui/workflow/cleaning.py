"""Removes sources from the data, such as eye blinks from an EEG, and saves what remains."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.progress import Progress, reporting_to, tracked
from bss_gui.core.result import Result
from bss_gui.io.atomic import staging
from bss_gui.io.formats.edf_writer import PREFILTERING_KEY, with_filters
from bss_gui.io.formats.outputs import output_for, outputs_for
from bss_gui.io.formats.recordings import (
    RECORDING_FORMATS,
    obsolete_tables,
    sidecar_paths,
    write_recording,
)
from bss_gui.io.inputs import refuse_inputs

CLEANED = "cleaned"  # The stem of the file name in an export.
NOT_INVERTIBLE = (
    "A nonlinear model cannot be inverted, so its sources cannot be removed from the channels. "
    "Choose a linear model among the candidates, or separate with linear MCCA."
)

Sources = Iterable[str | int] | str | int
"""One or more sources, each given by its name or its number."""


def without_sources(
    result: Result,
    sources: Sources,
    *,
    keep_filters: bool = False,
    progress: Progress | None = None,
) -> Dataset:
    """Subtract the contribution of some sources from the data.

    The sources are subtracted from the corrected data, so filters, motion correction and the dark
    level stay applied. The residual that no source explains is kept, as are the channels' names,
    units and events. Channels that were left out of the separation are unchanged.

    Args:
        result: The result of `separate`. A nonlinear model cannot be inverted, and is refused.
        sources: The sources to remove, by name or by index counted from 0.
        keep_filters: If no source is removed, return the corrected data instead of the input.
        progress: Called with the fraction done and the name of the current step.

    Example:
        >>> result = separate(example("perfusion"), n_sources=3)
        >>> without_sources(result, "Source 1").grid
        (160, 160)
    """
    with reporting_to(progress):
        removed = sorted(source_indices(sources, result.names, first=0))
        data, kept = result.data, result.kept_channels
        dtype = np.result_type(data.stored.dtype, np.float32)
        weights = channel_weights(result, removed).astype(dtype)
        maps = result.sources.reshape(len(result.sources), -1)
        is_corrected = bool(removed) or keep_filters
        values = np.empty((data.n_channels, data.n_samples), dtype)
        for chunk in tracked(list(data.chunks()), "Removing the sources"):
            if len(kept) < data.n_channels or not is_corrected:
                values[:, chunk] = data.samples(chunk, dtype)
            if is_corrected:
                corrected = result.inputs.corrected.samples(chunk, dtype)
                values[kept, chunk] = corrected - weights @ maps[removed, chunk]
        stored = values.reshape(data.stored.shape)
        # The files are forgotten, or a saved project would reload the uncleaned data from them.
        origin = Origin(header=_recording_header(result, is_corrected) if data.is_signal else {})
        return replace(data, stored=stored, slopes=None, intercepts=None, origin=origin, truth=None)


def _recording_header(result: Result, is_corrected: bool) -> dict[str, Any]:
    """The input's header, with the applied filters added to each channel's EDF prefiltering."""
    header, settings = dict(result.data.origin.header), result.inputs.settings
    if is_corrected and result.corrections.filter_sections is not None:
        prefiltering = header[PREFILTERING_KEY] = dict(header.get(PREFILTERING_KEY, {}))
        filters = settings.high_pass or 0, settings.low_pass or 0, settings.notch or ()
        for name in set(result.inputs.corrected.channel_names):
            prefiltering[name] = with_filters(prefiltering.get(name, ""), *filters)
    return header


def channel_weights(result: Result, sources: Sequence[int]) -> np.ndarray:
    """The mixing matrix (kept channels, given sources), in the units of the corrected data."""
    if not sources:
        return np.zeros((len(result.kept_channels), 0))
    if result.mixing is None:
        raise BssError(NOT_INVERTIBLE)
    weights, gains = result.mixing[:, list(sources)], result.corrections.gains
    return weights if gains is None else weights / gains[:, None]


def source_indices(sources: Sources, names: Sequence[str], *, first: int) -> list[int]:
    """Convert names, or numbers that start at `first`, to distinct indices that start at 0."""
    given = sources if isinstance(sources, Iterable) and not isinstance(sources, str) else [sources]
    numbers, indices = range(first, first + len(names)), []
    for source in given:
        if isinstance(source, str) and names.count(source) > 1:
            raise BssError(f"Several sources are named {source!r}. Rename one, or give its number.")
        if isinstance(source, str) and source in names:
            indices.append(names.index(source))
        elif isinstance(source, Integral) and not isinstance(source, bool) and source in numbers:
            indices.append(int(source) - first)
        else:
            raise BssError(
                f"There is no source {source!r}. Give one of the names {', '.join(names)}, or a "
                f"number from {numbers[0]} to {numbers[-1]}."
            )
    return list(dict.fromkeys(indices))


def write_cleaned(
    result: Result, sources: Iterable[int], folder: Path, format: str | None = None
) -> None:
    """Write the data without these sources into an export's folder, in the export's format."""
    cleaned = without_sources(result, sources)
    _write(cleaned, result.data, folder / cleaned_name(result.data, format))


def cleaned_name(data: Dataset, format: str | None) -> str:
    """The name of the cleaned data's file in an export of this format.

    A recording is written as EDF, unless it has no sampling rate or the format is CSV or WAV.
    """
    if data.is_signal:
        default = "edf" if data.sample_rate else "csv"
        return f"{CLEANED}.{format if format in RECORDING_FORMATS else default}"
    output = output_for(data, format)
    return CLEANED + (output_for(data) if output.many_files else output).suffix


def save_cleaned(
    result: Result,
    sources: Sources,
    path: str | PathLike[str],
    *,
    keep_filters: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write `without_sources` to a file, and return it and any tables that were written beside it.

    Args:
        result: The result of `separate`.
        sources: The sources to remove, by name or by index counted from 0.
        keep_filters: If no source is removed, write the corrected data instead of the input.
        path: Its suffix gives the format: .edf, .bdf, .csv or .wav for a recording, and .nii.gz,
            .nrrd, .tif, .npz or .mat for images.
        overwrite: Replace the file and its tables if they are there. The input is never replaced.
        progress: Called with the fraction done and the name of the current step.

    Example:
        >>> save_cleaned(separate(example("perfusion")), "Source 1", "cleaned.tif")[0].name
        'cleaned.tif'
    """
    with reporting_to(progress):
        path = Path(path).expanduser()
        files = cleaned_files(result.data, path)
        refuse_inputs(files, result.data)
        stale = obsolete_tables(result.data, path)
        if not overwrite and (present := [file for file in files + stale if file.exists()]):
            raise BssError(f"{present[0]} already exists. Choose another name.")
        cleaned = without_sources(result, sources, keep_filters=keep_filters)
        with staging(path.parent, inputs=result.data, stale=stale) as stage:
            _write(cleaned, result.data, stage / path.name)
        return files


def cleaned_suffixes(data: Dataset) -> dict[str, str]:
    """The suffix of each format that can hold the data, by its label, with the default first."""
    if data.is_signal:
        keys = RECORDING_FORMATS if data.sample_rate else ["csv"]
        return {RECORDING_FORMATS[key]: f".{key}" for key in keys}
    outputs = [output_for(data), *outputs_for(data)]
    return {output.label: output.suffix for output in outputs if not output.many_files}


def cleaned_files(data: Dataset, path: Path) -> list[Path]:
    """The files that `save_cleaned` would write for this path."""
    suffixes = tuple(cleaned_suffixes(data).values())
    if not path.name.lower().endswith(suffixes):
        cause = "With no sampling rate, this" if suffixes == (".csv",) else "This"
        raise BssError(f"{cause} data can be saved as {', '.join(suffixes)}, and not {path.name}.")
    return [path, *sidecar_paths(data, path).values()] if data.is_signal else [path]


def cleaning_sentence(result: Result, sources: Iterable[int]) -> str:
    """Describe the cleaning for the report's methods paragraph."""
    names = [result.names[i] for i in sources]
    return (
        f"The data was cleaned by subtracting {counted(len(names), 'source')} "
        f"({', '.join(names)}), each multiplied by its weights on the channels."
    )


def _write(cleaned: Dataset, original: Dataset, path: Path) -> None:
    if cleaned.is_signal:
        write_recording(cleaned, path)
    else:
        output = next(o for o in outputs_for(cleaned) if path.name.lower().endswith(o.suffix))
        values = cleaned.values.astype(np.float32, copy=False)
        output.writer()(values, cleaned.channel_names, original, path)
