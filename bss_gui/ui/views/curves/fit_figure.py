"""A plot of one curve's data points, its fitted signal model and the arterial input function."""

import numpy as np

from bss_gui.ui.state.document import Document
from bss_gui.ui.views.curves.figure import CurveFigure
from bss_gui.ui.views.curves.legend import Curve
from bss_gui.ui.views.images.overlays import AIF_COLOUR
from bss_gui.workflow.measure import tables
from bss_gui.workflow.measure.curve_fits import CurveFit
from bss_gui.workflow.measure.curves import channel_positions, signal_title
from bss_gui.workflow.measure.measurement import Measurement


class FitFigure(CurveFigure):
    def __init__(self, name: str, document: Document) -> None:
        super().__init__(name, document)
        self.aif_axis = self.plot.getAxis("right")
        self.aif_axis.setTickFont(self.small_font)
        self.aif_axis.label.setFont(self.small_font)
        self.aif_axis.setStyle(maxTickLevel=0)

    def show_fit(
        self, measurement: Measurement, fit: CurveFit, name: str, data: np.ndarray | None = None
    ) -> None:
        """Plot a fit. `data` may give every channel that is not left out, fitted or not."""
        setup, kept = measurement.setup, measurement.inputs.kept_channels
        data = on_kept_channels(measurement, fit.data) if data is None else data
        curves = [Curve(name, self.theme.foreground, data, "dots")]
        if fit.fitted is not None:
            fitted = on_kept_channels(measurement, fit.fitted)
            curves.append(Curve(tables.fit_label(measurement, fit), self.theme.accent, fitted))
        if aif := setup.aif:
            # The AIF is drawn as high as the data, and its own axis undoes that scaling.
            plasma = aif.at(fit.x)
            factor = np.nan_to_num(data).max() / (plasma.max() or 1) or 1
            curves.append(Curve("AIF", AIF_COLOUR, on_kept_channels(measurement, factor * plasma)))
            self.aif_axis.setScale(1 / factor)
            self.aif_axis.setLabel(tables.aif_title(measurement), color=AIF_COLOUR)
        x = channel_positions(measurement.data)[kept]
        # If the axis differs between slices, as inversion times can, the fit has its own values.
        if setup.axis_kind in setup.parameter_tables and measurement.data.axis:
            x[setup.rows] = fit.x
        self.show_curves(curves, signal_title(measurement.frames), kept, x=x, right_axis=bool(aif))


def on_kept_channels(measurement: Measurement, values: np.ndarray) -> np.ndarray:
    """Spread the values of the fitted channels over all kept channels, with NaN in the others."""
    expanded = np.full(measurement.frames.n_channels, np.nan)
    expanded[measurement.setup.rows] = values
    return expanded
