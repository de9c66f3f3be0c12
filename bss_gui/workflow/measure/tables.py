"""A measurement's numbers as tables, for files, the report and the window."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from bss_gui.methods.quantities.estimates import Blank
from bss_gui.workflow.measure.assumptions import FROM_FILES, constants_in_use
from bss_gui.workflow.measure.curves import Cell, Table, cells
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import Number, Numbers

DASH = "–"
_ARTERIES = {
    "sources": "by its first pass",
    "parker": "Parker’s population curve",
    "region": "a region",
    "curve": "a given curve",
}


def number_text(number: Number) -> str:
    """Rounded to where the uncertainty starts, and to four digits at most."""
    value, error = number.value, number.error
    if value is None:
        return DASH
    size = math.floor(math.log10(max(abs(value), error or 0) or 1))
    last = max(math.floor(math.log10(error / 2.5)), size - 3) if error else size - 2
    decimals = int(np.clip(-last, 0, 7))
    text = f"{value:z.{decimals}f}".replace("-", "−")
    return text if error is None else f"{text} ± {max(error, 10.0**-decimals):.{decimals}f}"


def blank_reasons(row: Numbers) -> list[str]:
    labels = defaultdict(list)
    for quantity in row.quantities:
        if reason := row.numbers[quantity.name].blank:
            labels[reason].append(quantity.label)
    return [
        reason if len(some) == len(row.quantities) else f"{', '.join(some)}: {reason}"
        for reason, some in labels.items()
    ]


def remarks(row: Numbers) -> str:
    """Why values are blank or doubtful."""
    return "; ".join(blank_reasons(row) + [f"doubtful: {row.doubt}"] * bool(row.doubt))


def numbers_table(rows: Sequence[Numbers]) -> Table:
    """Unrounded, with a column for each value and one for its uncertainty."""
    quantities = rows[0].quantities if rows else ()
    header = [title for q in quantities for title in (q.title, f"{q.label} uncertainty")]
    body: list[list[Cell]] = []
    for row in rows:
        numbers = [row.numbers[quantity.name] for quantity in quantities]
        body.append([row.name, *(x for n in numbers for x in (n.value, n.error)), remarks(row)])
    return ["Name", *header, "Remarks"], body


def readable_table(rows: Sequence[Numbers]) -> Table:
    """As a paper would print it."""
    quantities = rows[0].quantities if rows else ()
    return ["Name", *(quantity.title for quantity in quantities), "Remarks"], [
        [row.name, *(number_text(row.numbers[q.name]) for q in quantities), remarks(row)]
        for row in rows
    ]


def maps_table(measurement: Measurement) -> Table:
    """For each map, its quartiles, and how many voxels are blank for which reason."""
    rows: list[list[Cell]] = []
    for name, quantity in measurement.quantities.items():
        values = measurement.maps[name]
        known = values[np.isfinite(values)]
        quartiles = np.percentile(known, [50, 25, 75]) if len(known) else np.full(3, np.nan)
        counts: list[tuple[Blank, int]] = sorted(
            measurement.blanks[name].items(), key=lambda item: -item[1]
        )
        blank = "; ".join(f"{reason.reason} ({count:,})" for reason, count in counts)
        rows.append([quantity.title, *cells(quartiles), len(known), blank])
    return ["Map", "Median", "Lower quartile", "Upper quartile", "Voxels", "Blank voxels"], rows


def constants_table(measurement: Measurement) -> Table:
    """Everything that the numbers rest on, and where it came from."""
    setup, request = measurement.setup, measurement.request
    rows: list[list[Cell]] = [["Model", measurement.label, "given"]]
    for item in constants_in_use(request, setup.axis_kind):
        value = getattr(setup.constants, item.name)
        if request.constants.get(item.name) is not None:
            origin = "given"
        elif item.name in FROM_FILES:
            origin = "from the files"
        else:
            origin = "found in the data" if item.default is None else "assumed"
        if value is not False:
            rows.append([item.label, item.shown(value), origin])
    for label, values in (("Tissue T1 (ms)", request.t10_map), ("B1", request.b1_map)):
        if values is not None:
            rows.append([label, f"a map with median {np.nanmedian(values):.4g}", "given"])
    if setup.input_function:
        origin = "found in the data" if request.artery == "sources" else "given"
        rows.append(["Artery", request.artery_name or _ARTERIES[setup.artery_origin], origin])
    return ["Constant", "Value", "Origin"], rows


def artery_table(measurement: Measurement) -> Table | None:
    """The input function, in a form that can be given as the artery again."""
    function = measurement.setup.input_function
    if function is None:
        return None
    title = "Artery (relative)" if measurement.request.model == "dsc" else "Plasma (mM)"
    return ["Time (s)", title], np.c_[function.seconds, function.plasma].tolist()
