"""A table of each source's split-half reproducibility and whether it has pure samples."""

from html import escape

import numpy as np

from bss_gui.core.result import Result
from bss_gui.ui.widgets.theme import Theme


def evidence_table(result: Result, theme: Theme) -> str:
    """Return the table as HTML, or an empty string if the run has neither kind of evidence."""
    fit, refits = result.fit, result.repeatability
    columns: dict[str, list[str]] = {}
    if refits and refits.correlations is not None and refits.repeats is not None:
        columns["Repeats (correlation)"] = _cells(refits.repeats, refits.correlations, ".2f", theme)
    if fit.purities is not None and fit.has_pure_samples is not None:
        samples = ("samples", "pixels", "voxels")[len(result.data.grid) - 1]
        columns[f"Has pure {samples}"] = _cells(fit.has_pure_samples, fit.purities, ".0%", theme)
    if not columns:
        return ""
    names = [
        f'<span style="color:{colour}">■</span> {escape(name)}{" (known)" if i in fit.held else ""}'
        for i, (name, colour) in enumerate(zip(result.names, result.colours, strict=True))
    ]
    headings = [f'<span style="color:{theme.faint}">{text}</span>' for text in ("", *columns)]
    rows = (
        "".join(f'<td style="padding-right:18px">{cell}</td>' for cell in cells)
        for cells in (headings, *zip(names, *columns.values(), strict=True))
    )
    return f"<table>{''.join(f'<tr>{cells}</tr>' for cells in rows)}</table>"


def _cells(passes: np.ndarray, figures: np.ndarray, form: str, theme: Theme) -> list[str]:
    return [
        f'<span style="color:{theme.good if passed else theme.warning}">'
        f"{'Yes' if passed else 'No'}</span> ({figure:{form}})"
        for passed, figure in zip(passes, figures, strict=True)
    ]
