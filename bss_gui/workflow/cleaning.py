"""The data with some of its sources taken out, such as a recording without its blinks."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from os import PathLike
from pathlib import Path

import numpy as np

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset, Origin
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.core.progress import Progress, reporting_to, tracked
from bss_gui.core.result import Result
from bss_gui.core.settings import build
from bss_gui.core.words import counted
from bss_gui.io.atomic import staging
from bss_gui.io.formats.outputs import output_for, outputs_for, refuse_inputs
from bss_gui.io.formats.recordings import RECORDING_FORMATS, tables_beside, write_recording

CLEANED = "cleaned"  # The stem of the files in an export.
NOT_INVERTIBLE = (
    "A nonlinear model cannot be inverted, so its sources cannot be removed from the channels. "
    "Choose a linear model among the candidates, or separate with linear MCCA."
)


def without_sources(
    result: Result,
    sources: Iterable[int] | int,
    *,
    keep_filters: bool = False,
    progress: Progress | None = None,
) -> Dataset:
    """The data less the part that some of its sources make.

    All else stays, also what no source explains. The channels keep their names, units and events.
    Removing nothing gives back the input. Otherwise they are filtered or lined up as they were
    for the separation, and those left out of it are unchanged.

    Args:
        result: That of `separate`. A nonlinear model cannot be inverted, and is refused.
        sources: Those to remove, counted from 0.
        keep_filters: Give the filtered channels even if no source is removed.
        progress: Called with the share done and the step under way.

    Example:
        >>> result = separate(example("perfusion"), n_sources=3)
        >>> without_sources(result, [0]).grid
        (160, 160)
    """
    with reporting_to(progress):
        removed = _checked(sources, len(result.sources))
        data, corrections = result.data, result.corrections
        if removed and result.mixing is None:
            raise BssError(NOT_INVERTIBLE)
        kept = result.kept_channels
        if not removed:
            sections = corrections.filter_sections if keep_filters else None
            corrections = replace(corrections, motion=None, filter_sections=sections)
        start = _in_own_units(result, corrections)
        mixing = np.zeros((len(kept), 0)) if result.mixing is None else result.mixing[:, removed]
        if corrections.gains is not None:
            mixing = mixing / corrections.gains[:, None]
        dtype = np.result_type(data.stored.dtype, np.float32)
        values = np.empty((data.n_channels, data.n_samples), dtype)
        maps, left_out = (
            result.sources.reshape(len(result.sources), -1),
            len(kept) < data.n_channels,
        )
        for chunk in tracked(list(data.chunks()), "Removing the sources"):
            if left_out:
                values[:, chunk] = data.samples(chunk, dtype)
            taken = mixing.astype(dtype) @ maps[removed, chunk]
            values[kept, chunk] = start.samples(chunk, dtype) - taken
        stored = values.reshape(data.stored.shape)
        # With its origin, a project would read the data from the first files again.
        return replace(
            data, stored=stored, slopes=None, intercepts=None, origin=Origin(), truth=None
        )


def write_cleaned(
    result: Result, sources: Iterable[int], folder: Path, format: str | None = None
) -> None:
    """Write the data without these sources into an export's folder, in the export's format.

    A recording is written as EDF unless it has no rate, or the format is CSV or WAV.
    """
    data = result.data
    if data.is_signal:
        usual = "edf" if data.sample_rate else "csv"
        suffix = f".{format if format in RECORDING_FORMATS else usual}"
    else:
        output = output_for(data, format)
        suffix = (output_for(data) if output.many_files else output).suffix
    cleaned = without_sources(result, sources)
    _write(cleaned, data, folder / f"{CLEANED}{suffix}")


def save_cleaned(
    result: Result,
    sources: Iterable[int] | int,
    path: str | PathLike[str],
    *,
    keep_filters: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> list[Path]:
    """Write `without_sources` to a file, and return it and any tables that were written beside it.

    Args:
        result: That of `separate`.
        sources: Those to remove, counted from 0.
        keep_filters: Give the filtered channels even if no source is removed.
        path: Its suffix gives the format: .edf, .csv or .wav for a recording, and .nii.gz, .nrrd,
            .tif, .npz or .mat for images.
        overwrite: Replace the file and its tables if they are there. The input is never replaced.
        progress: Called with the share done and the step under way.

    Example:
        >>> save_cleaned(separate(example("perfusion")), [0], "cleaned.tif")[0].name
        'cleaned.tif'
    """
    with reporting_to(progress):
        path = Path(path).expanduser()
        files = cleaned_files(result.data, path)
        refuse_inputs(files, result.data)
        if not overwrite and (present := [file for file in files if file.exists()]):
            raise BssError(f"{present[0]} is there already. Choose another name.")
        cleaned = without_sources(result, sources, keep_filters=keep_filters)
        with staging(path.parent) as stage:
            _write(cleaned, result.data, stage / path.name)
        return files


def cleaned_suffixes(data: Dataset) -> dict[str, str]:
    """The formats that suit the data, as the suffix under each one's label, the best first."""
    if data.is_signal:
        keys = RECORDING_FORMATS if data.sample_rate else ["csv"]
        return {RECORDING_FORMATS[key]: f".{key}" for key in keys}
    outputs = [output_for(data), *outputs_for(data)]
    return {output.label: output.suffix for output in outputs if not output.many_files}


def cleaned_files(data: Dataset, path: Path) -> list[Path]:
    """All that `save_cleaned` would write."""
    suffixes = tuple(cleaned_suffixes(data).values())
    if not path.name.lower().endswith(suffixes):
        cause = "With no sampling rate, this" if suffixes == (".csv",) else "This"
        raise BssError(f"{cause} data can be saved as {', '.join(suffixes)}, and not {path.name}.")
    return [path, *tables_beside(data, path).values()] if data.is_signal else [path]


def cleaning_sentence(result: Result, sources: Iterable[int]) -> str:
    """For a paper's methods paragraph."""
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


def _in_own_units(result: Result, wanted: Corrections) -> Dataset:
    """The kept channels with these corrections, but for those that change their levels."""
    from bss_gui.methods.preparation.steps import prepare

    done = result.corrections
    is_same = wanted.motion is done.motion and wanted.filter_sections is done.filter_sections
    if is_same and done.keeps_units and done.dark_levels is None:
        return result.prepared
    wanted = replace(wanted, dark_levels=None, gains=None, baseline_frames=0)
    preparation = build(Preparation, {"leave_out": result.settings["leave_out"]})
    return prepare(result.data, preparation, wanted).corrected


def _checked(sources: Iterable[int] | int, count: int) -> list[int]:
    given = list(sources) if isinstance(sources, Iterable) else [sources]
    for source in given:
        if isinstance(source, bool) or not isinstance(source, Integral) or not 0 <= source < count:
            raise BssError(
                f"There is no source {source!r} to remove. This result has {count}, counted from "
                f"0 to {count - 1}."
            )
    return sorted({int(source) for source in given})
