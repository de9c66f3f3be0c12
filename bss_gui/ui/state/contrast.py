"""Window and level of every image: automatic until the user drags them."""

from collections.abc import Callable, Hashable
from weakref import WeakKeyDictionary

import numpy as np
from PySide6.QtCore import QObject, Signal

from bss_gui.core.dataset import Dataset
from bss_gui.core.rendering import LEVEL_SAMPLES, Levels, levels_of
from bss_gui.core.result import Result

Key = tuple[object, Hashable]
"""The data set or fit that an image belongs to, and which of its images it is."""


class Contrast(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._known: WeakKeyDictionary[object, dict[Hashable, Levels]] = WeakKeyDictionary()

    def levels(self, key: Key, values: Callable[[], np.ndarray]) -> Levels:
        """The levels of an image. `values` is called the first time only."""
        known = self._known.setdefault(key[0], {})
        if key[1] not in known:
            known[key[1]] = levels_of(values())
        return known[key[1]]

    def of_channel(self, data: Dataset, channel: int) -> tuple[Key, Levels]:
        """Channels along an axis share their levels, so that uptake and decay can be seen."""
        shared = data.axis is not None
        rows = slice(None) if shared else slice(channel, channel + 1)
        stride = data.n_samples * (data.n_channels if shared else 1) // LEVEL_SAMPLES | 1
        key = data, None if shared else channel

        def values() -> np.ndarray:
            return data.read(rows, *np.unravel_index(range(0, data.n_samples, stride), data.grid))

        return key, self.levels(key, values)

    def of_source(self, result: Result, source: int) -> tuple[Key, Levels]:
        key = result.fit, source
        return key, self.levels(key, lambda: result.sources[source])

    def set(self, key: Key, levels: Levels) -> None:
        self._known.setdefault(key[0], {})[key[1]] = levels
        self.changed.emit()

    def reset(self) -> None:
        self._known.clear()
        self.changed.emit()
