"""Tabulate a measurement for CSV files, the report and the window."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from bss_gui.core.axis import AXIS_LABELS
from bss_gui.core.formatting import format_number
from bss_gui.core.settings import Setting
from bss_gui.methods.quantities.constants import typical_constants
from bss_gui.workflow.measure.curve_fits import CurveFit, Number
from bss_gui.workflow.measure.curves import Cell, Table, cells
from bss_gui.workflow.measure.measurement import Measurement, MeasureSetup
from bss_gui.workflow.measure.numbers import Numbers
from bss_gui.workflow.measure.request import CONSTANTS, SEQUENCE_PARAMETERS

DASH = "–"
SCAN_WARNINGS = "Scan warnings"
_AIF_ORIGINS = {
    "sources": "the source with the strongest first pass",
    "parker": "Parker’s population curve",
    "region": "a region",
    "curve": "a given curve",
}


def number_text(number: Number) -> str:
    """Format a value and its standard error, rounded to that error and to four digits at most."""
    value, error = number.value, number.error
    if value is None:
        return DASH
    exponent = math.floor(math.log10(max(abs(value), error or 0) or 1))
    # The error keeps two digits if it starts below 2.5, and one otherwise. `last_digit` is the
    # power of ten of the last digit that is shown.
    last_digit = max(math.floor(math.log10(error / 2.5)), exponent - 3) if error else exponent - 2
    if exponent >= 4:
        unit = 10**last_digit
        parts = (value,) if error is None else (value, max(error, unit))
        return " ± ".join(f"{round(part / unit) * unit:,}" for part in parts).replace("-", "−")
    decimals = int(np.clip(-last_digit, 0, 7))
    text = f"{value:z.{decimals}f}".replace("-", "−")
    return text if error is None else f"{text} ± {max(error, 10.0**-decimals):.{decimals}f}"


def blank_reasons(row: Numbers) -> list[str]:
    """Each reason for a blank value, after the quantities it applies to unless that is all."""
    labels = defaultdict(list)
    for quantity in row.quantities:
        if reason := row.numbers[quantity.name].blank:
            labels[reason].append(quantity.label)
    return [
        reason if len(names) == len(row.quantities) else f"{', '.join(names)}: {reason}"
        for reason, names in labels.items()
    ]


def remarks(row: Numbers) -> str:
    """Why any of a row's values are blank or may be unreliable."""
    warnings = [f"may be unreliable: {row.warning}"] if row.warning else []
    return "; ".join(blank_reasons(row) + warnings)


def fit_label(measurement: Measurement, fit: CurveFit) -> str:
    """The name of a fitted curve in a legend."""
    if not measurement.setup.model.is_parametric:
        return "Smoothed"
    return "Fit" if fit.r_squared is None else f"Fit, R² {fit.r_squared:.3f}"


def fit_summary(measurement: Measurement, fit: CurveFit) -> str:
    """One line with the values of a fit, and the reasons for those that are blank."""
    quantities = measurement.fitter.quantities
    values = [
        f"{q.label} {format_number(value, 3)} {q.unit.removeprefix('1')}".strip()
        for q in quantities
        if (value := fit.numbers[q.name].value) is not None
    ]
    reasons = blank_reasons(Numbers("", "", quantities, fit.numbers))
    if not values:
        return f"No number: {'; '.join(reasons)}."
    # No-break spaces keep a value with its name and unit when the line wraps.
    return " · ".join([value.replace(" ", "\xa0") for value in values] + reasons)


def numbers_table(rows: Sequence[Numbers]) -> Table:
    """A table for further analysis, with unrounded values and uncertainties in separate columns."""
    quantities = rows[0].quantities if rows else ()
    header = [title for q in quantities for title in (q.title, f"{q.label} uncertainty")]
    body: list[list[Cell]] = []
    for row in rows:
        numbers = [row.numbers[quantity.name] for quantity in quantities]
        body.append([row.name, *(x for n in numbers for x in (n.value, n.error))])
        body[-1] += [remarks(row), row.scan_warnings]
    return ["Name", *header, "Remarks", SCAN_WARNINGS], body


def readable_table(rows: Sequence[Numbers]) -> Table:
    """A table for reading, with each rounded value and its uncertainty in one cell."""
    quantities = rows[0].quantities if rows else ()
    header = ["Name", *(quantity.title for quantity in quantities), "Remarks"]
    return header, [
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
        counts = Counter(measurement.blanks[name]).most_common()
        blank = "; ".join(f"{reason.reason} ({count:,})" for reason, count in counts)
        rows.append([quantity.title, *cells(quartiles), len(known), blank])
    return ["Map", "Median", "Lower quartile", "Upper quartile", "Voxels", "Blank voxels"], rows


def with_scan_warnings(table: Table, measurement: Measurement) -> Table:
    """Add the measurement's warnings to each row, so that they stay with the numbers in a file."""
    header, rows = table
    return [*header, SCAN_WARNINGS], [[*row, measurement.warnings] for row in rows]


def constants_table(measurement: Measurement) -> Table:
    """Every constant and input that the fit used, and where it came from."""
    setup, request = measurement.setup, measurement.request
    rows: list[list[Cell]] = [["Model", measurement.label, "given"]]
    in_use = setup.model.keywords_in_use(setup.context(measurement.data))
    if request.t10_map is not None:
        in_use.discard("t10")
    for constant in (constant for name, constant in CONSTANTS.items() if name in in_use):
        value = getattr(setup.constants, constant.name)
        value_text = constant.shown(value)
        if (table := setup.parameter_tables.get(constant.name)) is not None:
            value_text = f"{table.min():.10g} to {table.max():.10g}"
        if value is not None and (value is not False or constant.optional):
            rows.append([constant.label, value_text, _origin_of(constant, setup)])
    if setup.axis_kind in setup.parameter_tables:
        rows.append([AXIS_LABELS[setup.axis_kind], "separate for each slice", "from the files"])
    for label, values in (("Tissue T1 (ms)", request.t10_map), ("B1", request.b1_map)):
        if values is not None:
            rows.append([label, f"a map with median {np.nanmedian(values):.4g}", "given"])
    if setup.aif:
        origin = "given"
        if request.searches_for_aif:
            origin = "assumed" if setup.aif_origin == "parker" else "found in the data"
        rows.append(["AIF", aif_description(measurement), origin])
    return ["Constant", "Value", "Origin"], rows


def aif_description(measurement: Measurement) -> str:
    request = measurement.request
    if request.aif_source is not None:
        return f"the strongest voxels of source {request.aif_source + 1}"
    return request.aif_region_name or _AIF_ORIGINS[measurement.setup.aif_origin]


def _origin_of(constant: Setting, setup: MeasureSetup) -> str:
    if setup.request.constants.get(constant.name) is not None:
        return "given"
    if constant.name in (*SEQUENCE_PARAMETERS, "sequence", "echo_type", "field_strength"):
        return "from the files"
    if (tesla := setup.constants.field_strength) and constant.name in typical_constants(tesla):
        return f"typical at {tesla:g} T"
    return "found in the data" if constant.default is None else "assumed"


def aif_title(measurement: Measurement) -> str:
    contrast = measurement.setup.model.contrast
    return "Plasma (mM)" if contrast and contrast.is_absolute else "AIF (relative)"


def aif_table(measurement: Measurement) -> Table | None:
    """The arterial input function (AIF), in a form that `artery=` can read again."""
    if (aif := measurement.setup.aif) is None:
        return None
    return ["Time (s)", aif_title(measurement)], np.c_[aif.seconds, aif.plasma].tolist()
