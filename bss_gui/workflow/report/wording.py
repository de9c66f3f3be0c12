"""Descriptions of the data, the settings and the method, for the report and the command line."""

from bss_gui import __version__
from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import counted, size_text
from bss_gui.core.planes import matrix_axes
from bss_gui.core.result import Result
from bss_gui.core.settings import declared
from bss_gui.methods.preparation.description import methods_sentences
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.settings import groups_of

Facts = list[tuple[str, str]]


def grid_text(data: Dataset) -> str:
    if data.is_signal:
        return counted(data.n_samples, "sample")
    return f"{size_text(data.grid[axis] for axis in matrix_axes(data))} {_unit(data)}"


def data_facts(data: Dataset) -> Facts:
    """Labelled facts about the data, leaving out anything that could identify a patient."""
    axes = {1: "", 2: " (width × height)", 3: " (width × height × slices)"}[len(data.grid)]
    facts = [("Channels", str(data.n_channels)), ("Size", grid_text(data) + axes)]
    if data.origin.format:
        facts.insert(
            0, ("Format", f"{data.origin.format}, {counted(len(data.origin.files), 'file')}")
        )
    if data.spacing:
        spacing = size_text((data.spacing[axis] for axis in matrix_axes(data)), ".4g")
        facts.append(("Spacing", f"{spacing} mm"))
    if rate := data.sample_rate:
        facts.append(("Sampling", f"{rate:.6g} Hz, {data.n_samples / rate:.6g} s"))
    elif axis := data.positions:
        first, last = axis.at([0, data.n_samples - 1])
        facts.append((axis.label, f"{first:.6g} to {last:.6g}"))
    if data.axis:
        facts.append((data.axis.label, shortened([f"{value:.5g}" for value in data.axis.values])))
    return facts


def shortened(items: list[str] | tuple[str, ...], max_items: int = 12) -> str:
    return ", ".join(items if len(items) <= max_items else [*items[:4], "…", *items[-2:]])


def result_title(result: Result) -> str:
    """A title such as "3 sources by CAMNS, adjusted"."""
    title = f"{_counted_sources(result)} by {METHODS[result.method].label_for(result.fit)}"
    if result.fit.model.gives_memberships:
        title = counted(len(result.sources), "tissue map")
    return f"{title}, adjusted" if result.adjusted else title


def _counted_sources(result: Result) -> str:
    noun = "tissue" if result.fit.model.gives_memberships else "source"
    return counted(len(result.sources), noun)


def setting_facts(result: Result) -> Facts:
    items = [item for group in groups_of(result.method) for item in declared(group)]
    kind = result.data.is_signal, METHODS[result.method].gives_abundances
    items = [item for item in items if item.applies(*kind)]
    if result.fit.model.gives_memberships:  # Memberships cannot be denoised.
        items = [item for item in items if item.name != "denoise"]
    facts = [(item.label, item.shown(result.settings[item.name])) for item in items]
    for label, mask in (("Mask", result.mask), ("Fitted on", result.fit_mask)):
        if mask is not None:
            facts.append((label, f"{int(mask.sum()):,} of {mask.size:,} {_unit(result.data)}"))
    return [("Method", METHODS[result.method].label_for(result.fit)), *facts]


def methods_paragraph(result: Result) -> str:
    """A paragraph for a paper's methods section, which describes only what the run really did."""
    data, settings = result.data, result.settings
    program = f"BSS GUI {__version__}"
    sentences = [
        f"The data ({counted(data.n_channels, 'channel')} of {grid_text(data)}) were separated "
        f"into {_counted_sources(result)} with {program}, by a method based on "
        f"{METHODS[result.method].description_for(result.fit)}.",
        *methods_sentences(result),
    ]
    if result.adjusted:
        sentences.append("The model was chosen by hand or taken from a recipe.")
    else:
        count_origin = "given" if settings["n_sources"] else "estimated from the data"
        sentences.append(
            f"The number of sources was {count_origin}, and the model was "
            f"fitted on {_fitted_on(result)} with random seed {settings['seed']}."
        )
        sentences.append(result.fit.description)
    if settings["denoise"]:
        sentences.append("Noise was reduced by total variation.")
    sentences.append(METHODS[result.method].maps_description)
    if not result.adjusted:
        sentences.append(METHODS[result.method].scaling)
    if result.mask is not None:
        sentences.append("Sources were set to zero outside a mask.")
    sentences.append(f"The program's checks rated the result {result.verdict}.")
    return " ".join(filter(None, sentences))


def _fitted_on(result: Result) -> str:
    if result.fit_mask is not None:
        return "a chosen part of the recording" if result.data.is_signal else "a chosen region"
    foreground = result.fit.foreground
    whole = foreground is None or foreground.all()
    where = f"{_unit(result.data)} drawn from {'all the data' if whole else 'the foreground'}"
    return where if result.mask is None else f"{_unit(result.data)} drawn from within the mask"


def _unit(data: Dataset) -> str:
    return ("samples", "pixels", "voxels")[len(data.grid) - 1]
