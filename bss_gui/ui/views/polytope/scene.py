"""What both pictures of the polytope show: one run, seen through one projection."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bss_gui.core.model import Model
from bss_gui.core.result import Result
from bss_gui.methods.polytope.alpha_space import AlphaSpace
from bss_gui.methods.polytope.projection import Projection
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True, eq=False)
class Target:
    """A measured curve that a corner can be pinned to."""

    name: str
    colour: str
    curve: np.ndarray


@dataclass(frozen=True, eq=False)
class Scene:
    result: Result
    space: AlphaSpace
    projection: Projection

    @property
    def mixing(self) -> np.ndarray:
        assert self.result.mixing is not None
        return self.result.mixing

    def model_with(self, mixing: np.ndarray) -> Model:
        """The run's model with other signatures. What it knows of noise and saturation stays."""
        return self.result.fit.model.with_mixing(mixing)

    @property
    def is_interval(self) -> bool:
        return self.space.n_sources == 2

    @property
    def noun(self) -> str:
        return "sample" if self.result.data.is_signal else "pixel"

    @cached_property
    def pixel_spots(self) -> np.ndarray:
        return self._spots(self.space.pixels)

    @cached_property
    def pixel_weights(self) -> np.ndarray:
        """Noise scatters dim pixels widely, so they count for less."""
        return self.space.brightness(self.space.pixels).clip(0.25, 1) ** 2

    def spots_of(self, samples: np.ndarray) -> np.ndarray:
        """Where samples (channels, k) are in the scatter, as (k, 2). NaN is nowhere."""
        with np.errstate(invalid="ignore", over="ignore"):
            return self._spots(self.space.unmixing @ samples)

    def is_foreground(self, samples: np.ndarray) -> np.ndarray:
        """Which samples are as bright as those in the scatter. Air lands anywhere in it."""
        with np.errstate(invalid="ignore", over="ignore"):
            return self.space.brightness(self.space.unmixing @ samples) >= self._brightness_range[0]

    @cached_property
    def _brightness_range(self) -> tuple[float, float]:
        dim, bright = np.quantile(self.space.brightness(self.space.pixels), [0.002, 0.995])
        return 0.9 * dim, max(bright, 1e-9)

    def _spots(self, sources: np.ndarray) -> np.ndarray:
        spots = self.projection.flat(self.space.scatter(sources))
        if self.is_interval:  # The spare direction spreads the pixels out by brightness.
            spots[:, 1] = self.space.brightness(sources) / self._brightness_range[1]
        return spots


def fitted_signatures(workspace: Workspace) -> np.ndarray | None:
    """Those of the fit that the run on show was adjusted from, if that is still listed."""
    run = workspace.run
    if run is None or not run.result.adjusted:
        return None
    fitted = [
        other.result.mixing
        for other in workspace.runs
        if other.number < run.number
        and not other.result.adjusted
        and other.result.settings is run.result.settings
    ]
    return fitted[-1] if fitted else None
