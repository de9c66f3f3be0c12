"""The threshold editor."""

import math

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QLabel, QLineEdit, QWidget

from bss_gui.core.errors import BssError
from bss_gui.ui.views.histogram import Histogram
from bss_gui.ui.widgets.controls import column, configured, row
from bss_gui.workflow.regions.levels import Limits


class LimitsEditor(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._span = self._ends = (0.0, 1.0)
        self.edited = False  # Whether the user has changed the limits since `set_limits`.
        self.histogram = Histogram("Histogram of the map", compact=True)
        self.histogram.setFixedHeight(96)
        self.band = pg.LinearRegionItem(brush=pg.mkBrush(63, 138, 230, 50), swapMode="block")
        for line in self.band.lines:
            line.setPen(self.histogram.theme.accent, width=2)
        self.histogram.plot.addItem(self.band, ignoreBounds=True)
        self.low, self.high = (
            configured(QLineEdit(), placeholderText="no limit", accessibleName=name)
            for name in ("Lowest value", "Highest value")
        )
        self.setLayout(
            column(self.histogram, row(QLabel("From"), self.low, QLabel("to"), self.high))
        )
        self.band.sigRegionChanged.connect(self._dragged)
        for field in (self.low, self.high):
            field.textEdited.connect(self._typed)

    @property
    def limits(self) -> Limits:
        return _number(self.low.text()), _number(self.high.text())

    def show_values(self, sample: np.ndarray) -> None:
        self._span = self.histogram.show_samples([(sample, self.histogram.theme.faint)])
        self._place_band()

    def set_limits(self, limits: Limits) -> None:
        """Set the limits without emitting `changed`. They are rounded outwards to exclude no voxel."""
        step = 10.0 ** math.floor(math.log10((self._span[1] - self._span[0]) / 200))
        for field, limit, outwards in zip(
            (self.low, self.high), limits, (math.floor, math.ceil), strict=True
        ):
            field.setText("" if limit is None else f"{outwards(limit / step) * step:.9g}")
        self.edited = False
        self._place_band()

    def _place_band(self) -> None:
        try:
            limits = self.limits
        # The number is incomplete. The dialog reports this when it reads the limits.
        except BssError:
            return
        with QSignalBlocker(self.band):
            self.band.setBounds(self._span)
            ends = [end if at is None else at for at, end in zip(limits, self._span, strict=True)]
            self.band.setRegion(np.clip(ends, *self._span).tolist())
        self._ends = self.band.getRegion()

    def _typed(self) -> None:
        self.edited = True
        self._place_band()
        self.changed.emit()

    def _dragged(self) -> None:
        """Copy dragged edges to the fields. An edge at the end of the histogram means no limit."""
        digits = -math.floor(math.log10((self._span[1] - self._span[0]) / 200))
        now = self.band.getRegion()
        for field, at, was, end in zip(
            (self.low, self.high), now, self._ends, self._span, strict=True
        ):
            if at != was:
                field.setText("" if at == end else f"{round(at, digits):.9g}")
        self._ends, self.edited = now, True
        self.changed.emit()


def _number(text: str) -> float | None:
    if not text.strip():
        return None
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise BssError(f"“{text}” is not a number. Type one, or leave the limit empty.")
    return number
