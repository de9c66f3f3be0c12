"""Choosing the DICOM series and image component to open, and offering the alternatives."""

from collections.abc import Sequence

from bss_gui.core.errors import BssError
from bss_gui.core.load_options import (
    COMPONENTS,
    Alternative,
    AmbiguousInput,
    Choice,
    LoadOptions,
    MissingSeries,
)
from bss_gui.core.progress import tracked
from bss_gui.io.channels.roles import Selection, component_offers
from bss_gui.io.discovery.exam_scans import outranks_exam
from bss_gui.io.formats.dicom.aliases import aliases_of, description_hashes
from bss_gui.io.formats.dicom.exam import contrasts_of, default_exams
from bss_gui.io.formats.dicom.series import Series, related_series
from bss_gui.io.formats.dicom.volume import thumbnail


def aliases(series: Sequence[Series]) -> dict[str, str]:
    return aliases_of({member.key: member.tags.description for member in series})


def find_series(series: Sequence[Series], keys: Sequence[str]) -> list[Series]:
    """Look up series by their numbers or their aliases."""
    by_key = {member.key: member for member in series}
    by_key |= {alias: by_key[key] for key, alias in aliases(series).items()}
    if unknown := [key for key in keys if key not in by_key]:
        if description_hashes(unknown):
            raise MissingSeries(
                "The recipe's series cannot be identified: none has its description, or a "
                "different number of series share it. "
                f"Choose with --series:{_format_series_list(series)}"
            )
        raise BssError(f"There is no series {unknown[0]}.")
    return [by_key[key] for key in dict.fromkeys(keys)]


def default_series(
    study: Sequence[Series], options: LoadOptions
) -> tuple[list[Series], list[Series]]:
    """The series to open if the user names none, and any exam that was passed over for them.

    An exam is a set of contrasts from one visit, such as T1w, T2w and FLAIR. It opens by default,
    unless there is exactly one better candidate, such as a dynamic or multi-echo acquisition.

    Raises:
        AmbiguousInput: If several groups of series are equally likely.
    """
    wanted = "magnitude" if options.component in (None, "all") else options.component
    candidates = [member for member in study if wanted in member.components] or list(study)
    if len(candidates) == 1:
        return candidates, []
    groups = related_series(candidates)
    groups.sort(key=lambda group: -sum(len(member.frames) for member in group))
    exams = [] if options.exam is False or options.component else default_exams(study)
    if not exams:
        if len(groups) != 1:
            largest = groups[0] if groups else []
            raise ambiguity_error(f"There are {len(study)} series.", study, largest)
        return groups[0], []
    exam = exams[0]
    if len(exams) > 1 or len({member.tags.patient for member in study if member.has_position}) > 1:
        cause = "The series are of different patients or come from different visits."
        raise ambiguity_error(cause, study, exam)
    better_than_exam = [
        group
        for group in groups
        if group[0].has_position
        and group[0].components[0] != "derived"
        and outranks_exam({*group}, [f.parameters for m in group for f in m.slices[0]], {*exam})
    ]
    return (better_than_exam[0], exam) if len(better_than_exam) == 1 else (exam, [])


def wanted_component(series: Series, options: LoadOptions) -> str:
    """The component to open, such as "magnitude". It is an error if the series lacks it."""
    if options.component not in (None, "all", *series.components):
        raise BssError(
            f"Series {series.key} has no {options.component} images. Choose "
            f"{' or '.join(series.components)} with --component."
        )
    return options.component or series.components[0]


def other_components(selected: Sequence[Series], options: LoadOptions) -> Selection:
    """The components, such as phase, that all chosen series have but that are not opened."""
    shared = [name for name in COMPONENTS if all(name in member.components for member in selected)]
    if len(shared) < 2:
        return Selection([])
    wanted = options.component or shared[0]
    skipped = tuple(name for name in shared if wanted not in (name, "all"))
    return Selection([], skipped, component_offers([*shared, "all"], wanted))


def series_choice(study: Sequence[Series], selected: Sequence[Series]) -> Choice:
    """The question that offers every series, each with a thumbnail of its middle slice."""
    summaries, alternatives = _summaries(study), []
    for member in tracked(study, "Drawing the series"):
        middle = member.slices[len(member.slices) // 2]
        label = f"{member.title}\n{summaries[member]}"
        alternatives.append(Alternative((member.key,), label, thumbnail(middle[0])))
    question = "Which series? Several become the channels of one set."
    keys = tuple(member.key for member in selected)
    return Choice("series", question, tuple(alternatives), keys or None)


def ambiguity_error(
    cause: str, study: Sequence[Series], likely: Sequence[Series]
) -> AmbiguousInput:
    """An error that gives the cause, lists the series and says how to choose among them."""
    example = ",".join(member.key for member in likely or study[:1])
    return AmbiguousInput(
        f"{cause}\nChoose one or more series with --series, such as --series {example}:"
        f"{_format_series_list(study)}",
        (series_choice(study, likely),),
    )


def _summaries(study: Sequence[Series]) -> dict[Series, str]:
    """The contrast and size of each series. Visits are numbered, since dates identify patients."""
    contrasts, visits = contrasts_of(study), sorted({member.visit for member in study})
    summaries = {}
    for member in study:
        visit = f"visit {visits.index(member.visit) + 1}" if len(visits) > 1 else ""
        # The title of a localiser and the summary of a fitted map already say what they are.
        is_described = member.is_localiser or member.frames[0].fitted_map
        contrast = "" if is_described else contrasts.get(member)
        summaries[member] = ", ".join(filter(None, [visit, contrast, member.summary]))
    return summaries


def _format_series_list(study: Sequence[Series]) -> str:
    return "".join(f"\n  {member.title}: {text}" for member, text in _summaries(study).items())
