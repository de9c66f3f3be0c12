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
from bss_gui.io.channels.roles import Selection, offer
from bss_gui.io.discovery.reference_grid import MAX_CHANNELS_PER_SCAN
from bss_gui.io.formats.dicom.aliases import aliases_of, descriptions_in
from bss_gui.io.formats.dicom.exam import default_exam
from bss_gui.io.formats.dicom.series import Series, related_series
from bss_gui.io.formats.dicom.volume import thumbnail


def aliases(series: Sequence[Series]) -> dict[str, str]:
    return aliases_of({member.key: member.tags.description for member in series})


def find_series(series: Sequence[Series], keys: Sequence[str]) -> list[Series]:
    """Look up series by their numbers or their aliases."""
    by_key = {member.key: member for member in series}
    by_key |= {alias: by_key[key] for key, alias in aliases(series).items()}
    if unknown := [key for key in keys if key not in by_key]:
        if descriptions_in(unknown):
            raise MissingSeries(
                "The recipe's series cannot be identified: none has its description, or a "
                "different number of series share it. "
                f"Choose with --series:{_format_series_list(series)}"
            )
        raise BssError(f"There is no series {unknown[0]}.")
    return [by_key[key] for key in dict.fromkeys(keys)]


def likely_sets(series: Sequence[Series], options: LoadOptions) -> list[list[Series]]:
    """The groups of series that could be opened as one dataset, the one with most frames first."""
    wanted = "magnitude" if options.component in (None, "all") else options.component
    candidates = [member for member in series if wanted in member.components] or list(series)
    if len(candidates) == 1:
        return [candidates]
    sets = sorted(
        related_series(candidates), key=lambda group: -sum(len(member.frames) for member in group)
    )
    exam = [] if options.exam is False or options.component else default_exam(series)
    # A real series, such as a dynamic scan, is more likely to be what the user wants to separate.
    lengths = [sum(member.n_channels for member in group) for group in sets if {*group} - {*exam}]
    return [exam] if exam and max(lengths, default=0) < MAX_CHANNELS_PER_SCAN else sets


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
    return Selection([], skipped, offer([*shared, "all"], wanted))


def series_choice(series: Sequence[Series], selected: Sequence[Series]) -> Choice:
    """The question that offers every series, each with a thumbnail of its middle slice."""
    alternatives = []
    for member in tracked(series, "Drawing the series"):
        middle = member.slices[len(member.slices) // 2]
        label = f"{member.title}\n{member.summary}"
        alternatives.append(Alternative((member.key,), label, thumbnail(middle[0])))
    question = "Which series? Several become the channels of one set."
    return Choice(
        "series", question, tuple(alternatives), tuple(member.key for member in selected) or None
    )


def ambiguity_error(cause: str, series: Sequence[Series], choice: Choice) -> AmbiguousInput:
    """An error that gives the cause, lists the series and says how to choose among them."""
    listing = _format_series_list(series)
    example = ",".join(choice.chosen or [series[0].key])
    return AmbiguousInput(
        f"{cause}\nChoose one or more series with --series, such as --series {example}:{listing}",
        (choice,),
    )


def _format_series_list(series: Sequence[Series]) -> str:
    return "".join(f"\n  {member.title}: {member.summary}" for member in series)
