"""One self-contained page about a run. It holds no paths, dates or details of the patient."""

from collections.abc import Iterable, Sequence
from html import escape
from os import PathLike
from pathlib import Path
from string import Template

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import LoadOptions
from bss_gui.core.progress import Progress, nth_part, part, silent
from bss_gui.core.resources import shipped
from bss_gui.core.result import Result
from bss_gui.core.settings import declared
from bss_gui.core.words import counted
from bss_gui.io.atomic import replacing
from bss_gui.io.formats.outputs import REPORT_NAME, refuse_inputs
from bss_gui.methods.registry import METHODS
from bss_gui.methods.scoring import correlation_score
from bss_gui.workflow.checks import checks_of
from bss_gui.workflow.measure import region_table
from bss_gui.workflow.measure.curves import Cell, Table, numbers_table, source_curves
from bss_gui.workflow.report import wording
from bss_gui.workflow.report.charts import ChartLine, chart
from bss_gui.workflow.report.identity import identity_of
from bss_gui.workflow.report.pictures import map_figures, trace_figures
from bss_gui.workflow.storage.fingerprint import fingerprint, shareable_options
from bss_gui.workflow.storage.saved_files import versions
from bss_gui.workflow.workspace import Run, Workspace

LEVELS = {"warning": "Warning", "note": "Note", "good": "Good"}
MOST_NAMED_CHARACTERS = 100  # Of channel names along an axis.


def write_report(
    workspace: Workspace | Result, path: str | PathLike[str], *, progress: Progress = silent
) -> None:
    """Write the page for a result, or for the run on show with the workspace's regions."""
    if isinstance(workspace, Result):
        result = workspace
        workspace = Workspace(result.data, mask=result.mask, runs=(Run(1, result),), current=1)
    if workspace.run is None:
        raise BssError("There is nothing to report yet. Separate the data first.")
    path = Path(path).expanduser()
    refuse_inputs([path], workspace.data)
    page = _page(workspace, workspace.run, progress)
    with replacing(path) as temporary:
        temporary.write_text(page, "utf-8", errors="replace")


def _page(workspace: Workspace, run: Run, progress: Progress) -> str:
    result, data = run.result, run.result.data
    draw = trace_figures if data.is_signal else map_figures
    checks = checks_of(result)
    warnings = sum(check.level == "warning" for check in checks)
    method = METHODS[result.method].label + (", adjusted" if result.adjusted else "")
    return Template((shipped("resources") / REPORT_NAME).read_text("utf-8")).substitute(
        title=f"{counted(len(result.sources), 'source')} by {method}",
        identity=identity_of(workspace),
        subtitle=f"From {counted(data.n_channels, 'channel')} of {wording.grid_text(data)}",
        verdict=counted(warnings, "warning") if warnings else "No warnings",
        verdict_level="warning" if warnings else "good",
        sources=draw(result, run.shown, part(progress, 0, 0.4)),
        signatures=_signatures(result, run.shown),
        checks="".join(map(_check, checks)),
        score=_score(workspace.reference, result),
        regions=_regions(workspace, result, part(progress, 0.5, 0.8)),
        methods=escape(wording.methods_paragraph(result)),
        citations=_each("li", METHODS[result.method].citations),
        settings=_facts(wording.setting_facts(result)),
        data=_facts(_data_facts(result, part(progress, 0.8, 1))),
        versions=_facts(versions().items()),
    )


def _signatures(result: Result, shown: list[int]) -> str:
    curves = source_curves(result)
    if curves is None:
        return '<p class="note">The model is not linear, so the sources have no signatures.</p>'
    spread, lines = result.repeatability, []
    for i in shown:
        band = (
            (spread.low[:, i], spread.high[:, i])
            if spread and spread.low is not None and spread.high is not None
            else None
        )
        lines.append(ChartLine(curves.signatures[:, i], result.colours[i], band=band))
    note = "Lines are signatures."
    if result.fit.model.gives_amounts:
        lines += [ChartLine(curves.measured_to_scale[:, i], result.colours[i], True) for i in shown]
        note += " Dots are the mean measured curve where that source dominates, scaled to match."
    if spread:
        note += " Bands show how far a signature moves when the pixels and the mask are varied."
    numbers = numbers_table(result, curves, shown)
    return (
        _key([(result.names[i], result.colours[i]) for i in shown])
        + _channel_chart(result.prepared, lines, "Signature")
        + f'<p class="note">{note}</p>'
        + (_table(numbers) if numbers else "")
    )


def _regions(workspace: Workspace, result: Result, progress: Progress) -> str:
    regions, data = region_table.regions_of(workspace), result.data
    if not regions:
        return ""
    names, count = [region.name for region in regions], len(regions)
    values = [
        region_table.measure_region(region.voxels, data, result, nth_part(progress, i, count))
        for i, region in enumerate(regions)
    ]
    header, rows = region_table.region_table(names, values, data, result)
    # Three columns a source would run off the page, so each source gets a row.
    first = len(header) - 3 * len(result.names)
    long: list[list[Cell]] = [
        [*(row[:first] if i == 0 else [""] * first), name, *row[first + 3 * i : first + 3 * i + 3]]
        for row in rows
        for i, name in enumerate(result.names)
    ]
    parts = [_table(([*header[:first], "Source", "Mean", "SD", "Share (%)"], long))]
    if not data.is_signal:
        lines = [
            ChartLine(v.curve, region.colour) for v, region in zip(values, regions, strict=True)
        ]
        parts.append(_key([(region.name, region.colour) for region in regions]))
        parts.append(_channel_chart(region_table.curve_data(data, result), lines, "Mean signal"))
    return f"<section><h2>Regions</h2>{''.join(parts)}</section>"


def _channel_chart(data: Dataset, lines: Sequence[ChartLine], y_label: str) -> str:
    if data.axis:
        return chart(np.array(data.axis.values, float), lines, data.axis.label, y_label)
    names = data.channel_names
    fit = data.n_channels * (max(map(len, names)) + 2) < MOST_NAMED_CHARACTERS
    return chart(
        np.arange(data.n_channels) + 1, lines, "Channel", y_label, x_names=names if fit else ()
    )


def _score(reference: np.ndarray | None, result: Result) -> str:
    if reference is None:
        return ""
    score = correlation_score(reference, result.sources, result.mask)
    return f"<p>The mean correlation with the reference sources is {score:.4f}.</p>"


def _data_facts(result: Result, progress: Progress) -> wording.Facts:
    facts, found = wording.data_facts(result.data), fingerprint(result.data, progress)
    options = shareable_options(result.data)
    for item in declared(LoadOptions):
        if (value := getattr(options, item.name)) is not None and item.name != "channel_times":
            facts.append((item.label, item.shown(value)))
    return [*facts, ("Hash of the values", found.sha256)]


def _check(check: Check) -> str:
    return (
        f'<tr><td><span class="badge {check.level}">{LEVELS[check.level]}</span></td>'
        f"<th>{escape(check.topic)}</th><td>{escape(check.finding)} "
        f'<span class="note">{escape(check.advice)}</span></td></tr>'
    )


def _key(entries: Iterable[tuple[str, str]]) -> str:
    items = (
        f'<li><i style="background:{colour}"></i>{escape(name)}</li>' for name, colour in entries
    )
    return f'<ul class="key">{"".join(items)}</ul>'


def _facts(facts: Iterable[tuple[str, str]]) -> str:
    return "".join(f"<dt>{escape(label)}</dt><dd>{escape(text)}</dd>" for label, text in facts)


def _table(table: Table) -> str:
    header, rows = table
    aligned = [
        " class=number" * any(not isinstance(row[i], str) for row in rows)
        for i in range(len(header))
    ]

    def line(tag: str, cells: Sequence[Cell]) -> str:
        pairs = zip(aligned, map(_cell_text, cells), strict=True)
        return f"<tr>{''.join(f'<{tag}{side}>{escape(text)}</{tag}>' for side, text in pairs)}</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def _cell_text(cell: Cell) -> str:
    if isinstance(cell, float) and abs(cell) < 1000:
        return f"{cell:.4g}"
    return "–" if cell is None else cell if isinstance(cell, str) else f"{cell:,.0f}"


def _each(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts)
