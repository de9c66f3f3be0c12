"""The channels along the foot of a plot: at their times, by name, or by number."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetrics

from bss_gui.core.dataset import Dataset
from bss_gui.core.words import distinct_parts

MOST_NAMES = 64
NARROWEST_NAME = 40  # With less room than this for long names, some are skipped.


class ChannelTicks(pg.AxisItem):
    def __init__(self, font: QFont) -> None:
        super().__init__("bottom")
        self._metrics = QFontMetrics(font)
        self._names: Sequence[str] = ()
        self._counted = False
        self._room = 0

    def describe(self, data: Dataset) -> str:
        """Take the ticks from the data, and say what title they need."""
        self._counted = data.axis is None
        numbered = all(
            re.fullmatch(rf"\D*0*{i}", name) for i, name in enumerate(data.channel_names, 1)
        )
        named = self._counted and not numbered and data.n_channels <= MOST_NAMES
        self._names = data.channel_names if named else ()
        self.picture = None
        self.update()
        return data.axis.label if data.axis else "" if named else "Channel"

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if not self._names:
            levels = super().tickValues(low, high, size)
            return [
                (spacing, [v for v in values if not self._counted or (v >= 1 and v % 1 == 0)])
                for spacing, values in levels
            ]
        each = max(size, 1) / (high - low)
        words = " ".join(distinct_parts(self._names)).split(" ")
        widest = float(np.quantile([self._width([word]) for word in words], 0.9))
        step = math.ceil((min(widest, NARROWEST_NAME) + 2) / each)
        self._room = int(step * each - 2)
        return [(step, list(range(1, len(self._names) + 1, step)))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if not self._names:
            return [f"{value:.10g}" for value in values]
        for names in (self._names, distinct_parts(self._names)):
            lines = [self._broken(names[int(value) - 1]) for value in values]
            if all(self._width(name) <= self._room for name in lines):
                break
        elide, middle = self._metrics.elidedText, Qt.TextElideMode.ElideMiddle
        return ["\n".join(elide(line, middle, self._room + 1) for line in name) for name in lines]

    def _broken(self, name: str) -> list[str]:
        """The name on one line if it fits, and else on the two that are most alike in width."""
        gaps = re.finditer(r"(?<=[ _/-])", name) if self._width([name]) > self._room else ()
        halves = [[name[: gap.start()].rstrip(), name[gap.start() :]] for gap in gaps]
        return min([[name], *halves], key=self._width)

    def _width(self, lines: list[str]) -> int:
        return max(map(self._metrics.horizontalAdvance, lines))
