"""The horizontal axis of a curve plot, labelled with acquisition values, names or numbers."""

import math
import re
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QFont, QFontMetrics

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import strip_common_words
from bss_gui.ui.widgets.plot_items import Axis

MAX_NAMED_CHANNELS = 64  # With more channels, the ticks show numbers instead of names.
MIN_NAME_WIDTH = 40  # Pixels. If long names would have less room, only some of them are shown.


class ChannelTicks(Axis):
    def __init__(self, font: QFont) -> None:
        super().__init__("bottom")
        self._metrics = QFontMetrics(font)
        self._names: Sequence[str] = ()
        self._shows_channel_numbers = False
        self._label_width = 0

    def set_channels(self, data: Dataset) -> str:
        """Label the ticks for a dataset's channels, and return the title for the axis."""
        self._shows_channel_numbers = data.axis is None
        # Names such as "Channel 1" and "Channel 2" say no more than the numbers do.
        names_are_numbers = all(
            re.fullmatch(rf"\D*0*{i}", name) for i, name in enumerate(data.channel_names, 1)
        )
        shows_names = not (data.axis or names_are_numbers) and data.n_channels <= MAX_NAMED_CHANNELS
        self._names = data.channel_names if shows_names else ()
        self.invalidate()
        if data.axis:
            return data.axis.label
        return "" if shows_names else "Channel"

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if not self._names:
            levels = super().tickValues(low, high, size)
            if not self._shows_channel_numbers:
                return list(levels)
            # Channel numbers are integers that start at 1.
            return [
                (spacing, [tick for tick in ticks if tick >= 1 and tick % 1 == 0])
                for spacing, ticks in levels
            ]
        channel_width = max(size, 1) / (high - low)
        words = " ".join(strip_common_words(self._names)).split(" ")
        word_width = float(np.quantile([self._width([word]) for word in words], 0.9))
        step = math.ceil((min(word_width, MIN_NAME_WIDTH) + 2) / channel_width)
        self._label_width = int(step * channel_width - 2)
        return [(step, list(range(1, len(self._names) + 1, step)))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if not self._names:
            return [f"{value:.10g}" for value in values]
        # If the full names do not fit, the words that they all share are dropped.
        for names in (self._names, strip_common_words(self._names)):
            lines = [self._wrap(names[int(value) - 1]) for value in values]
            if all(self._width(name) <= self._label_width for name in lines):
                break
        elide, middle = self._metrics.elidedText, Qt.TextElideMode.ElideMiddle
        return [
            "\n".join(elide(line, middle, self._label_width + 1) for line in name) for name in lines
        ]

    def _wrap(self, name: str) -> list[str]:
        """Keep a name on one line if it fits, and otherwise split it into two of similar width."""
        if self._width([name]) <= self._label_width:
            return [name]
        breaks = (separator.end() for separator in re.finditer("[ _/-]", name))
        return min([[name], *([name[:i].rstrip(), name[i:]] for i in breaks)], key=self._width)

    def _width(self, lines: list[str]) -> int:
        return max(map(self._metrics.horizontalAdvance, lines))
