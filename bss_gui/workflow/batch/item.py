"""One data set of a batch, from its files to its results and its row of the summary."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bss_gui.core.progress import Progress, part
from bss_gui.core.result import Result
from bss_gui.io.formats.outputs import REPORT_NAME, output_for
from bss_gui.workflow.batch.plan import BatchOptions, Item, matching_file
from bss_gui.workflow.checks import checks_of
from bss_gui.workflow.export import export
from bss_gui.workflow.given_masks import given_masks
from bss_gui.workflow.measure.curves import Cell, cells, numbers_table, source_curves
from bss_gui.workflow.recipe.file import Recipe
from bss_gui.workflow.recipe.loading import load_for
from bss_gui.workflow.recipe.matching import matches
from bss_gui.workflow.recipe.running import run_recipe
from bss_gui.workflow.report.page import write_report
from bss_gui.workflow.shares import shares_of


@dataclass(frozen=True)
class ItemJob:
    item: Item
    recipe: Recipe
    options: BatchOptions
    out: Path

    def __call__(self, progress: Progress) -> dict[str, Cell]:
        """The batch has made sure that any results in the way may be replaced."""
        result = self._separated(part(progress, 0, 0.75))
        folder, options = self.out / self.item.name, self.options
        row = _row(self.recipe, result, options.fixed)
        step = part(progress, 0.75, 0.95)
        export(
            result,
            folder,
            format=options.format,
            shares=options.shares,
            overwrite=True,
            progress=step,
        )
        if options.report:
            write_report(result, folder / REPORT_NAME, progress=part(progress, 0.95, 1))
        else:
            (folder / REPORT_NAME).unlink(missing_ok=True)  # It would describe the old results.
        return row

    def _separated(self, progress: Progress) -> Result:
        options, path = self.options, self.item.path
        files = [
            matching_file(text, path) if text else None for text in (options.mask, options.fit_mask)
        ]
        data = load_for(
            self.recipe, [path], progress=part(progress, 0, 0.4), **options.load_options
        )
        output_for(data, options.format)
        return run_recipe(
            self.recipe,
            data,
            fixed=options.fixed,
            reuse_masks=options.reuse_masks,
            progress=part(progress, 0.4, 1),
            **given_masks(data, files[0], files[1], options.fit_range),
        )


def _row(recipe: Recipe, result: Result, fixed: bool) -> dict[str, Cell]:
    warnings = [check.finding for check in checks_of(result) if check.level == "warning"]
    found = None if fixed else matches(recipe, result)
    row: dict[str, Cell] = {"warnings": len(warnings), "message": " ".join(warnings)}
    if notes := result.data.origin.notes:
        row["import notes"] = " ".join(notes)
    if not fixed:
        row["match"] = "good" if found and not any(match.poor for match in found) else "poor"
    if not fixed and found is None:
        return row  # Its numbers would stand under the names of other sources.
    columns = _amounts(result) | _curve_numbers(result)
    if found:
        columns = {"similarity": [match.similarity for match in found], **columns}
    for i, name in enumerate(_distinct(result.names)):
        for title, values in columns.items():
            value = values[i]
            row[f"{name} {title}"] = float(f"{value:.6g}") if isinstance(value, float) else value
    return row


def _amounts(result: Result) -> dict[str, list[Cell]]:
    """Over the pixels that were fitted on. Sources that swing both ways have no amount."""
    if not result.fit.model.gives_amounts:
        return {}
    where = result.subject
    means = np.array(
        [m.mean(dtype=float, where=True if where is None else where) for m in result.sources]
    )
    shares = shares_of(means[:, None], result.mixing)[:, 0]
    return {"mean": cells(means), "share (%)": cells(100 * shares)}


def _curve_numbers(result: Result) -> dict[str, list[Cell]]:
    """Those of the measured curves, which differ between data sets even if signatures are fixed."""
    curves = source_curves(result)
    table = curves and numbers_table(result, curves)
    if not table:
        return {}
    header, rows = table
    return {title: [row[i] for row in rows[1::2]] for i, title in enumerate(header) if i >= 2}


def _distinct(names: tuple[str, ...]) -> list[str]:
    return [f"{name} ({i + 1})" if names.count(name) > 1 else name for i, name in enumerate(names)]
