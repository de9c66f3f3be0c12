"""Recognising the contrasts of a DICOM study, and choosing the series that form its exam."""

from collections.abc import Sequence

from bss_gui.core.acquisition import ScanParameters
from bss_gui.core.errors import BssError
from bss_gui.io.channels.mri_contrasts import contrast_in, is_exam_protocol
from bss_gui.io.discovery.reference_grid import MAX_CHANNELS_PER_SCAN, default_scans
from bss_gui.io.formats.dicom.grid import grid_of
from bss_gui.io.formats.dicom.series import Series


def contrast_of(series: Series) -> str | None:
    """The contrast that the series' image type, description or sequence parameters indicate."""
    first, tags = series.slices[0][0], series.tags
    if first.fitted_map:
        return contrast_in(first.fitted_map.replace("_", " "))
    agent = " gadolinium" if tags.has_contrast_agent else ""
    if name := contrast_in(tags.description + agent):
        return name
    if any(frame.parameters.b_value for frame in series.slices[0]):
        return "DWI"
    return contrast_in(_weighting(first.parameters) + agent) if series.n_channels == 1 else None


def default_exam(series: Sequence[Series]) -> list[Series]:
    """The series to open as an exam if none are named, or an empty list if they form none."""
    affines, contrasts = {}, {}
    for member in filter(_may_be_contrast, series):
        try:
            grid = grid_of([frames[0] for frames in member.slices])
        except BssError:
            return []  # Slices are missing. Leaving the series out silently would hide that.
        if grid.oriented and (name := contrast_of(member)):
            affines[member], contrasts[member] = grid.lps, name
    candidates = list(affines)
    selected = [candidates[i] for i in default_scans([*contrasts.values()], [*affines.values()])]
    return selected if is_exam_protocol([contrasts[member] for member in selected]) else []


def check_one_patient(series: Sequence[Series]) -> None:
    for member in series[1:]:
        if member.tags.patient != series[0].tags.patient:
            raise BssError(
                f"Series {series[0].key} and {member.key} are of different patients, according to "
                "their names, IDs or dates of birth, so they cannot be channels of one set."
            )


def _may_be_contrast(series: Series) -> bool:
    """Whether the series can be one contrast of an exam.

    Localisers, long series, reformats, projections and exported maps cannot.
    """
    if series.is_localiser or series.tags.is_map or series.n_channels > MAX_CHANNELS_PER_SCAN:
        return False
    if contrast_of(series) in ("ADC", "DWI"):  # Scanners mark these as derived.
        return True
    is_reformat = {"MPR", "REFORMATTED"} & set(series.frames[0].image_type.split("\\"))
    return series.components[0] == "magnitude" and not is_reformat


def _weighting(scan: ScanParameters) -> str:
    """The conventional weighting of a spin echo with these times, which are in milliseconds."""
    echo, repetition = scan.echo_time, scan.repetition_time
    if scan.sequence != "spin echo" or not (echo and repetition):
        return ""
    if scan.inversion_time:
        return "FLAIR" if scan.inversion_time >= 1500 and echo >= 60 else ""
    if repetition >= 1500:
        return "T2w" if echo >= 60 else "PDw" if echo <= 35 else ""
    return "T1w" if repetition <= 900 and echo <= 35 else ""
