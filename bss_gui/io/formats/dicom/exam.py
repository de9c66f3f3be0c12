"""Recognising the contrasts of a DICOM study, and choosing the series that form its exam.

An exam is a set of series of different contrasts from one visit, such as T1w, T2w and FLAIR.
"""

from collections import defaultdict
from collections.abc import Sequence

from bss_gui.core.errors import BssError
from bss_gui.io.channels.mri_contrasts import GADOLINIUM_T1, contrast_in, contrast_of_scan
from bss_gui.io.discovery.exam_scans import ExamScan, default_exam
from bss_gui.io.formats.dicom.grid import grid_between
from bss_gui.io.formats.dicom.series import Series


def contrasts_of(study: Sequence[Series]) -> dict[Series, str]:
    """The contrast of each series whose image type, description or parameters indicate one."""
    # Some scanners write the contrast agent into every series of a study, even before injection.
    # If all series have it and a description names the enhanced scan, the tag is ignored.
    is_agent_informative = not all(series.tags.has_contrast_agent for series in study) or all(
        contrast_in(series.tags.description) != GADOLINIUM_T1 for series in study
    )
    contrasts = {}
    for series in study:
        description = series.slices[0][0].fitted_map or series.tags.description
        if is_agent_informative and series.tags.has_contrast_agent:
            description = f"gadolinium {description}"
        if name := contrast_of_scan(description, [frame.parameters for frame in series.slices[0]]):
            contrasts[series] = name
    return contrasts


def exam_scan(series: Series, contrast: str) -> ExamScan:
    """Summarise a series for the rules that choose an exam."""
    # The spacing is not checked here, so that a missing slice matters only if the series is opened.
    grid = grid_between([frames[0] for frames in series.slices])
    channels = [frame.parameters for frame in series.slices[0]]
    description = f"{grid.first.fitted_map} {series.tags.description}"
    return ExamScan(contrast, description, channels, grid.shape, grid.lps, grid.first.clock or 0)


def default_exams(study: Sequence[Series]) -> list[list[Series]]:
    """The series that form the exam of each patient's visit, the latest visit first."""
    visits: dict[tuple[str, int], dict[Series, ExamScan]] = defaultdict(dict)
    for series, contrast in contrasts_of(study).items():
        if _may_be_in_exam(series, contrast):
            visits[series.visit][series] = exam_scan(series, contrast)
    exams = [default_exam(visits[visit]) for visit in sorted(visits, reverse=True)]
    return [exam for exam in exams if exam]


def check_one_patient(series: Sequence[Series]) -> None:
    for member in series[1:]:
        if member.tags.patient != series[0].tags.patient:
            raise BssError(
                f"Series {series[0].key} and {member.key} are of different patients, according to "
                "their names, IDs or dates of birth, so they cannot be channels of one set."
            )


def _may_be_in_exam(series: Series, contrast: str) -> bool:
    """False for localisers, screen captures, reformats, projections and Parametric Maps."""
    if series.is_localiser or series.tags.is_parametric_map or not series.has_position:
        return False
    image_type = set(series.frames[0].image_type.split("\\"))
    # Scanners mark these as derived. UNI is the T1w image of an MP2RAGE scan.
    if contrast in ("ADC", "DWI") or "UNI" in image_type:
        return True
    return series.components[0] == "magnitude" and not image_type & {"MPR", "REFORMATTED"}
