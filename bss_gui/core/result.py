"""A finished separation: the source maps, the fit, and the inputs that produced them."""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit, Repeatability
from bss_gui.core.prepared import Prepared
from bss_gui.core.progress import tracked
from bss_gui.core.verdict import Verdict

# Okabe and Ito's colour-blind-safe palette, followed by three of Paul Tol's colours.
PALETTE = (
    "#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#d55e00",
    "#0072b2", "#c9bb26", "#aa4499", "#44aa99", "#999933",
)  # fmt: skip
_GOLDEN_ANGLE = 0.381966  # As a fraction of a turn.


def colour_of(index: int) -> str:
    """The default colour of a source. Beyond the palette, hues step by the golden angle."""
    if index < len(PALETTE):
        return PALETTE[index]
    hue, lightness = index * _GOLDEN_ANGLE % 1, (0.42, 0.62, 0.52)[index % 3]
    red_green_blue = colorsys.hls_to_rgb(hue, lightness, s=0.55)
    return "#" + bytes(round(255 * level) for level in red_green_blue).hex()


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """The outcome of one separation into n sources. Each source has a name and a colour."""

    sources: np.ndarray  # (n, *grid), float32
    fit: Fit
    inputs: Prepared  # The data as loaded and as corrected, and its mask.
    method: str
    settings: Mapping[str, Any]  # Every keyword of `separate` but the method and the masks.
    names: tuple[str, ...]
    colours: tuple[str, ...]
    checks: tuple[Check, ...] = ()
    fit_mask: np.ndarray | None = None  # Limits the samples that were fitted, but not the maps.
    adjusted: bool = False  # The model was chosen by hand or taken from a recipe.

    def __repr__(self) -> str:
        made = f"{len(self.sources)} sources by {self.method} from {self.data!r}"
        return f"<Result: {made}; {self.verdict}>"

    @property
    def verdict(self) -> Verdict:
        """Whether the result is reliable, partly reliable or unreliable, given all its checks."""
        return Verdict.from_checks(self.checks, self.names)

    @property
    def data(self) -> Dataset:
        """The dataset as it was loaded."""
        return self.inputs.data

    @property
    def prepared(self) -> Dataset:
        """The dataset that the model was applied to: the same grid, perhaps fewer channels."""
        return self.inputs.normalised

    @property
    def corrections(self) -> Corrections:
        """What was done to turn `data` into `prepared`."""
        return self.inputs.corrections

    @property
    def mask(self) -> np.ndarray | None:
        return self.inputs.mask

    @property
    def kept_channels(self) -> list[int]:
        """The channels of `data` that are in `prepared`."""
        return self.inputs.kept_channels

    @property
    def subject(self) -> np.ndarray | None:
        """The fit's foreground, or the mask if the method found none. None means the whole grid."""
        return self.mask if self.fit.foreground is None else self.fit.foreground

    @property
    def mixing(self) -> np.ndarray | None:
        """(channels, n), so that `mixing @ sources` is the fitted data. None if nonlinear."""
        return self.fit.model.mixing

    @property
    def repeatability(self) -> Repeatability | None:
        """The split-half reproducibility of each source, or None if the model was not fitted."""
        return self.fit.repeatability

    def reordered(self, order: Sequence[int]) -> "Result":
        """New source i is old source `order[i]`. The names and colours are not permuted."""
        order = list(order)
        sources = np.empty_like(self.sources, shape=(len(order), *self.sources.shape[1:]))
        # Large maps take seconds to copy, so they are copied one by one to let Cancel act.
        for new, old in enumerate(tracked(order, "Ordering the maps")):
            sources[new] = self.sources[old]
        return replace(
            self,
            sources=sources,
            fit=self.fit.reordered(order),
            checks=tuple(check.reordered(order) for check in self.checks),
        )


def checks_of(result: Result) -> list[Check]:
    """A result's checks for display: the most severe first, and with the current source names."""
    checks = sorted(result.checks, key=lambda check: ("warning", "note", "good").index(check.level))
    return [check.with_names(result.names) for check in checks]
