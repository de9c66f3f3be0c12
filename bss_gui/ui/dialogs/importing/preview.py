"""The Import dialog's preview: the middle slice of a channel, or the start of the signals."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF

from bss_gui.core.dataset import Dataset
from bss_gui.core.planes import plane_of
from bss_gui.core.rendering import display_limits
from bss_gui.ui.widgets.plots import Figure, label_axes

_MAX_TRACES = 8
_MAX_SAMPLES = 2500
_MAX_SIDE = 1024
_MAX_NAME_LENGTH = 14


class Preview(Figure):
    def __init__(self) -> None:
        super().__init__("Preview")
        self.plot = self.add_plot()
        self.plot.invertY()
        self.image = pg.ImageItem(autoDownsample=True)
        self.setMinimumSize(280, 220)
        self.show_nothing()

    def show_nothing(self) -> None:
        self.plot.clear()
        self.image.clear()
        self.plot.showAxes(False)

    def show_channel(self, data: Dataset, channel: int) -> None:
        self.show_nothing()
        self.plot.invertX(data.sample_axis.step < 0)  # Wavenumbers, for example, decrease.
        self.plot.setAspectLocked(not data.is_signal)
        if data.is_signal:
            self._show_traces(data, channel)
        else:
            self._show_image(data, channel)

    def _show_image(self, data: Dataset, channel: int) -> None:
        plane = plane_of(data)
        step = math.ceil(max(plane.shape) / _MAX_SIDE)
        picture = plane.read(data, channel)[::step, ::step]
        height, width = np.multiply(plane.shape, plane.pixel_size)
        self.image.setImage(np.nan_to_num(picture), levels=display_limits(picture))
        self.image.setRect(area := QRectF(0, 0, width, height))
        self.plot.addItem(self.image)
        self.plot.setRange(area, padding=0)

    def _show_traces(self, data: Dataset, channel: int) -> None:
        first = channel - channel % _MAX_TRACES
        traces = data.read(slice(first, first + _MAX_TRACES), slice(_MAX_SAMPLES))
        axis = data.sample_axis
        x = axis.at(np.arange(traces.shape[1]))
        ticks = []
        for index, trace in enumerate(traces):
            finite = trace[np.isfinite(trace)]
            low, high = (finite.min(), finite.max()) if finite.size else (0, 0)
            # Each trace is centred on a whole number, and fills most of the gap to the next.
            y = index - 0.9 * (trace - (low + high) / 2) / ((high - low) or 1)
            pen = self.theme.accent if first + index == channel else self.theme.muted
            self.plot.plot(x, y, pen=pen, connect="finite")
            ticks.append((index, data.channel_names[first + index][:_MAX_NAME_LENGTH]))
        self.plot.showAxes((True, False, False, True))  # Left, top, right and bottom.
        self.plot.getAxis("left").setTicks([ticks])
        label_axes(self.plot, axis.label)
        self.plot.setRange(xRange=x[[0, -1]], yRange=(-0.5, len(traces) - 0.5), padding=0.01)
