"""The figure panel that shows a curve's data points, its fitted model and the AIF that was used.

A panel's layer is "<model>/cursor", "<model>/source/<index>" or "<model>/region/<name>".
"""

import numpy as np
from matplotlib.ticker import MaxNLocator

from bss_gui.core.axis import AXIS_LABELS
from bss_gui.core.errors import BssError
from bss_gui.workflow.figure.canvas import FigureCanvas, Rect, draw_legend, legend_height
from bss_gui.workflow.figure.layout import FigurePanel
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curve_fits import CurveFit, fit_region, fit_voxel
from bss_gui.workflow.measure.curves import signal_title
from bss_gui.workflow.measure.measurement import Measurement
from bss_gui.workflow.measure.numbers import source_numbers
from bss_gui.workflow.workspace import Workspace

FIT_COLOUR, AIF_COLOUR = "#2f7ed8", "#e5484d"
PLOT_HEIGHT = 15  # In multiples of the font size.


class FitPanel:
    def __init__(self, workspace: Workspace, panel: FigurePanel) -> None:
        model, _, subject = panel.layer.partition("/")
        self._measurement = next(m for m in workspace.measurements if m.request.model == model)
        self._fit, self._remark = _find_fit(workspace, self._measurement, subject)

    def height(self, canvas: FigureCanvas, width: float) -> float:
        em = canvas.font_size
        return PLOT_HEIGHT * em + legend_height(canvas, self._legend(canvas), width - em)

    def draw(self, canvas: FigureCanvas, area: Rect) -> None:
        em, fit, setup = canvas.font_size, self._fit, self._measurement.setup
        if fit is None:
            canvas.write(area.left + em, area.top + em, canvas.elide(self._remark, area.width - em))
            return
        legend, aif = self._legend(canvas), setup.aif
        draw_legend(canvas, area.inset(left=em), legend)
        top = legend_height(canvas, legend, area.width - em) + 1.8 * em
        canvas.write(
            area.left + em, area.top + top - 0.7 * em, canvas.elide(self._remark, area.width - em)
        )
        area = area.inset(top=top, left=4.6 * em, right=(3.6 if aif else 1) * em, bottom=2.9 * em)
        axes = canvas.axes(area)
        axes.plot(fit.x, fit.data, "o", color=canvas.foreground, markersize=2.2, zorder=3)
        if fit.fitted is not None:
            axes.plot(fit.x, fit.fitted, color=FIT_COLOUR, zorder=4)
        axes.update_datalim([(fit.x[0], 0)])
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.set(xlabel=AXIS_LABELS[setup.axis_kind], ylabel=signal_title(self._measurement.frames))
        if aif:
            right = axes.twinx()
            seconds = np.union1d(fit.x, aif.seconds.clip(fit.x[0], fit.x[-1]))
            right.plot(seconds, aif.at(seconds), color=AIF_COLOUR, linewidth=0.7)
            right.spines["right"].set_visible(True)
            right.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            right.set_ylabel(tables.aif_title(self._measurement), color=AIF_COLOUR)

    def _legend(self, canvas: FigureCanvas) -> list[tuple[str, str]]:
        legend = [("Data", canvas.foreground)]
        if self._fit and self._fit.fitted is not None:
            legend.append((tables.fit_label(self._measurement, self._fit), FIT_COLOUR))
        if self._measurement.setup.aif:
            legend.append(("AIF", AIF_COLOUR))
        return legend


def _find_fit(
    workspace: Workspace, measurement: Measurement, subject: str
) -> tuple[CurveFit | None, str]:
    """The subject's fit, and a line with its values or the reason why it has none."""
    kind, _, name = subject.partition("/")
    fit: CurveFit | None
    if kind == "region":
        fit = fit_region(measurement, next(r for r in workspace.regions if r.name == name).voxels)
    elif kind == "source" and workspace.run:
        row = source_numbers(workspace.run.result, measurement)[int(name)]
        if (fit := row.fit) is None:
            return None, f"No fit: {tables.remarks(row)}."
    elif position := workspace.display.position:
        fit = fit_voxel(measurement, position)
    else:
        raise BssError(f"This data has no {subject} for the figure.")
    return fit, tables.fit_summary(measurement, fit)
