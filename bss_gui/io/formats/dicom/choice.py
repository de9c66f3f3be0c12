"""Which series and which component to open, and the questions that let the user say otherwise."""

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
from bss_gui.io.formats.dicom.aliases import aliases_of, descriptions_in
from bss_gui.io.formats.dicom.series import Series, natural_sets
from bss_gui.io.formats.dicom.volume import thumbnail


def aliases(series: Sequence[Series]) -> dict[str, str]:
    return aliases_of({one.key: one.tags.description for one in series})


def named(series: Sequence[Series], keys: Sequence[str]) -> list[Series]:
    """By their numbers or their aliases."""
    by_key = {one.key: one for one in series}
    by_key |= {alias: by_key[key] for key, alias in aliases(series).items()}
    if unknown := [key for key in keys if key not in by_key]:
        if descriptions_in(unknown):
            raise MissingSeries(
                "The recipe's series cannot be told here: none has its description, or a different "
                f"number of series share it. Choose with --series:{_listing(series)}"
            )
        raise BssError(f"There is no series {unknown[0]}.")
    return [by_key[key] for key in dict.fromkeys(keys)]


def likely_sets(series: Sequence[Series], options: LoadOptions) -> list[list[Series]]:
    """The sets that the user may mean, the largest first."""
    wanted = "magnitude" if options.component in (None, "all") else options.component
    having = [one for one in series if wanted in one.components] or list(series)
    if len(having) == 1:
        return [having]
    return sorted(natural_sets(having), key=lambda found: -sum(len(one.frames) for one in found))


def wanted_component(series: Series, options: LoadOptions) -> str:
    if options.component not in (None, "all", *series.components):
        raise BssError(
            f"Series {series.key} has no {options.component} images. Choose "
            f"{' or '.join(series.components)} with --component."
        )
    return options.component or series.components[0]


def companions(chosen: Sequence[Series], options: LoadOptions) -> Selection:
    """What the chosen series hold besides the images that are opened."""
    shared = [name for name in COMPONENTS if all(name in one.components for one in chosen)]
    if len(shared) < 2:
        return Selection([])
    wanted = options.component or shared[0]
    set_aside = tuple(name for name in shared if wanted not in (name, "all"))
    return Selection([], set_aside, offer([*shared, "all"], wanted))


def series_choice(series: Sequence[Series], chosen: Sequence[Series]) -> Choice:
    alternatives = []
    for one in tracked(series, "Drawing the series"):
        middle = one.slices[len(one.slices) // 2]
        label = f"{one.title}\n{one.summary}"
        alternatives.append(Alternative((one.key,), label, thumbnail(middle[0])))
    question = "Which series? Several become the channels of one set."
    return Choice("series", question, tuple(alternatives), tuple(one.key for one in chosen) or None)


def ask(cause: str, series: Sequence[Series], choice: Choice) -> AmbiguousInput:
    listing = _listing(series)
    example = ",".join(choice.chosen or [series[0].key])
    return AmbiguousInput(
        f"{cause}\nChoose one or more series with --series, such as --series {example}:{listing}",
        (choice,),
    )


def _listing(series: Sequence[Series]) -> str:
    return "".join(f"\n  {one.title}: {one.summary}" for one in series)
