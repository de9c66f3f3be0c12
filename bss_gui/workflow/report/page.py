"""Writes the report, a self-contained web page that holds no paths, dates or patient details."""

import hashlib
from html import escape
from os import PathLike
from pathlib import Path
from string import Template

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import Progress, reporting_to
from bss_gui.core.resources import resource_folder
from bss_gui.core.settings import declared
from bss_gui.core.summary import describe_acquisition
from bss_gui.io.atomic import replacing
from bss_gui.io.export_folder import REPORT_NAME, generated_report_text
from bss_gui.methods.preparation.description import correction_sentences
from bss_gui.methods.registry import METHODS
from bss_gui.methods.scoring import correlation_score
from bss_gui.workflow.cleaning import cleaning_sentence
from bss_gui.workflow.measure.measurement import methods_text as measurement_text
from bss_gui.workflow.regions.wording import regions_methods
from bss_gui.workflow.report import wording
from bss_gui.workflow.report.markup import LEVELS, check_row, definitions, elements
from bss_gui.workflow.storage.fingerprint import hash_of, shareable_options
from bss_gui.workflow.storage.saved_files import versions
from bss_gui.workflow.workspace import Work, Workspace, as_workspace

_HASHED_VALUES = 100_000  # Hashing a sample of each map keeps large exports fast.


def write_report(
    workspace: Work, path: str | PathLike[str], *, progress: Progress | None = None
) -> None:
    """Write a web page with the maps, numbers, checks and a methods paragraph.

    Args:
        workspace: The result of `separate` or `quantify`, or a project.
        path: The .html file, which is replaced if it exists.
        progress: Called with the fraction done and the name of the current step.

    Example:
        >>> write_report(separate(example("perfusion")), "report.html")
    """
    with reporting_to(progress):
        work, path = as_workspace(workspace), Path(path).expanduser()
        if not (work.run or work.measurements or work.regions or work.classes):
            raise BssError(
                "There is nothing to report yet. Separate the data first, or measure it."
            )
        with replacing(path, inputs=work.data) as temporary:
            temporary.write_text(_page(work), "utf-8", errors="replace")


def has_outdated_report(folder: Path, workspace: Workspace) -> bool:
    """Whether the folder holds a report that this program wrote about other results."""
    page = generated_report_text(folder)
    return bool(page) and f'<meta name="result" content="{_result_digest(workspace)}">' not in page


def _result_digest(workspace: Workspace) -> str:
    """A hash that changes with the maps, their names and the regions."""
    arrays = [region.voxels for region in workspace.regions]
    arrays += [values for fitted in workspace.measurements for values in fitted.maps.values()]
    digest = hashlib.sha256()
    if run := workspace.run:
        arrays.append(run.result.sources)
        digest.update(ascii(run.result.names).encode())
    for array in arrays:
        # The stride is odd, so that it does not keep hitting the same column of an image.
        digest.update(array.reshape(-1)[:: array.size // _HASHED_VALUES | 1].tobytes())
    return digest.hexdigest()[:16]


def _page(workspace: Workspace) -> str:
    from bss_gui.workflow.report.sections import report_sections

    data, result = workspace.data, workspace.run.result if workspace.run else None
    checks = sorted(workspace.all_checks(), key=lambda check: list(LEVELS).index(check.level))
    badge, is_clear = _badge(workspace)
    methods, citations = _methods(workspace)
    return Template((resource_folder("resources") / REPORT_NAME).read_text("utf-8")).substitute(
        title=escape(_title(workspace)),
        identity=_result_digest(workspace),
        subtitle=escape(f"{describe_acquisition(data)}; {wording.grid_text(data)}"),
        verdict=escape(badge),
        verdict_level="good" if is_clear else "warning",
        sections="\n".join(report_sections(workspace)),
        checks="".join(map(check_row, checks)),
        score=_score(workspace),
        methods=elements("p", methods),
        citations=elements("li", citations),
        settings=definitions(wording.setting_facts(result) if result else [("Separation", "none")]),
        data=definitions(_data_facts(data)),
        versions=definitions(versions().items()),
    )


def _title(workspace: Workspace) -> str:
    if workspace.run is None:
        return ", ".join(measurement.label for measurement in workspace.measurements) or "Regions"
    return wording.result_title(workspace.run.result)


def _badge(workspace: Workspace) -> tuple[str, bool]:
    """The text of the badge beside the title, and whether the report is free of warnings."""
    warnings = sum(check.level == "warning" for check in workspace.all_checks())
    if workspace.run is None:
        return counted(warnings, "warning") if warnings else "No warnings", not warnings
    state = workspace.run.result.verdict.state
    if warnings and state == "reliable":
        return f"Sources reliable, {counted(warnings, 'other warning')}", False
    return state.capitalize(), not warnings


def _methods(workspace: Workspace) -> tuple[list[str], list[str]]:
    """The paragraphs of the methods section, and its references in order of first citation."""
    run, paragraphs = workspace.run, []
    references = list(METHODS[run.result.method].citations) if run else []

    def cite(reference: str) -> int:
        if reference not in references:
            references.append(reference)
        return references.index(reference) + 1

    if run:
        paragraphs.append(wording.methods_paragraph(run.result))
        paragraphs.append(cleaning_sentence(run.result, run.removed) if run.removed else "")
    else:
        paragraphs.append(" ".join(correction_sentences(workspace.inputs)))
    paragraphs += [measurement_text(measurement, cite) for measurement in workspace.measurements]
    paragraphs.append(regions_methods(workspace, cite))
    return list(filter(None, paragraphs)), references


def _score(workspace: Workspace) -> str:
    """A paragraph that compares the sources with the reference sources, if there are any."""
    if workspace.reference is None or workspace.run is None:
        return ""
    result = workspace.run.result
    score = correlation_score(workspace.reference, result.sources, result.mask)
    return f"<p>The mean correlation with the reference sources is {score:.4f}.</p>"


def _data_facts(data: Dataset) -> wording.Facts:
    facts, options = wording.data_facts(data), shareable_options(data)
    for item in declared(LoadOptions):
        if (value := getattr(options, item.name)) is not None and item.name != "channel_times":
            facts.append((item.label, item.shown(value)))
    return [*facts, ("Hash of the values", hash_of(data))]
