"""Preview maps."""

import math
import time

import numpy as np

from bss_gui.core.model import Model
from bss_gui.core.planes import Plane
from bss_gui.core.result import Result

FRAME_SECONDS = 0.008
FIRST_PIXELS = 2500


class TrialMaps:
    def __init__(self) -> None:
        self._pixels = float(FIRST_PIXELS)

    def reset(self) -> None:
        self._pixels = FIRST_PIXELS

    def solve(self, model: Model, result: Result, plane: Plane, planes: int) -> np.ndarray:
        """Return the model's maps (n, rows, columns) of a slice, subsampled to keep the frame rate."""
        step = math.ceil(math.sqrt(planes * math.prod(plane.shape) / self._pixels))
        start = time.perf_counter()
        channels = plane.read(result.prepared, step=step)
        maps = model.apply(channels.reshape(len(channels), -1)).reshape(-1, *channels.shape[1:])
        affordable = channels[0].size * FRAME_SECONDS / (time.perf_counter() - start)
        self._pixels = max(math.sqrt(self._pixels * affordable), FIRST_PIXELS / 4)
        rows, columns = plane.shape
        maps = maps.repeat(step, 2).repeat(step, 1)[:, :rows, :columns]
        return maps if result.mask is None else maps * plane.cut(result.mask)
