"""Which panels share a row, and how wide each is."""

import math
from collections.abc import Iterator

from bss_gui.workflow.figure.layout import MONTAGES, PICTURES, TRACES, FigureLayout, FigurePanel

GAP, NARROWEST_MAP, NARROWEST_CHART = 0.8, 11.5, 22  # In font sizes.
CURVES = ("curves", "regions")


def rows_of(layout: FigureLayout, width: float) -> Iterator[list[tuple[FigurePanel, float, float]]]:
    """Panels with their left edges and widths, in points. Curves widen to fill their row."""
    em, columns = layout.font_size, layout.columns or _best_columns(layout, width)
    pitch = (width + GAP * em) / columns
    chart = math.ceil(NARROWEST_CHART * em / pitch)
    spans = dict.fromkeys((*MONTAGES, *TRACES), columns) | dict.fromkeys(CURVES, chart)
    spans["polytope"] = math.ceil(chart / 2)
    rows: list[list[tuple[FigurePanel, int]]] = [[]]
    for panel in layout.panels:
        span = min(spans.get(panel.kind, 1), columns)
        if sum(taken for _, taken in rows[-1]) + span > columns:
            rows.append([])
        rows[-1].append((panel, span))
    for row in rows:
        spare, left, placed = columns - sum(span for _, span in row), 0.0, []
        for panel, span in row:
            if panel.kind in CURVES:
                span, spare = span + spare, 0
            placed.append((panel, left, span * pitch - GAP * em))
            left += span * pitch
        yield placed


def _best_columns(layout: FigureLayout, width: float) -> int:
    """The fewest rows of maps that are wide enough for their labels, filled evenly."""
    count = sum(panel.kind in PICTURES and panel.kind not in MONTAGES for panel in layout.panels)
    most = max(int(width / (NARROWEST_MAP * layout.font_size)), 1)
    if count == len(layout.panels) or count > 2:
        return math.ceil(count / math.ceil(count / most))
    return min(most, 4 if count == 2 else 3 if count else 2)
