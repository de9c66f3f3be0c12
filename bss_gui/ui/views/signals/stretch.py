"""The visible range of a recording or of its power spectrum."""

import math
from dataclasses import dataclass, replace

from bss_gui.core.dataset import Dataset
from bss_gui.ui.views.signals.power import segment_length

Span = tuple[float, float]
NARROWEST = 8
# The number of samples shown at first. With more, single waves would merge into a band.
OPENING_SAMPLES = 2000
# From this rate up, data is taken as audio, which is read by its envelope and so is shown whole.
SLOWEST_AUDIO = 8000


@dataclass(frozen=True)
class Stretch:
    """A pannable range, in samples and frequency bins so that it is independent of the rate."""

    n_samples: int = 1
    samples: Span = (0, 1)
    bins: Span = (0, math.inf)
    spectrum: bool = False

    @classmethod
    def opening(cls, data: Dataset) -> "Stretch":
        waves = 0 < (data.sample_rate or 0) < SLOWEST_AUDIO
        brief = waves and data.n_samples > 2.5 * OPENING_SAMPLES
        return cls(data.n_samples).showing(0, OPENING_SAMPLES if brief else math.inf)

    @property
    def end(self) -> int:
        """The index of the last sample or frequency bin."""
        return max(segment_length(self.n_samples) // 2 if self.spectrum else self.n_samples - 1, 1)

    @property
    def span(self) -> Span:
        start, stop = self.bins if self.spectrum else self.samples
        return start, min(stop, self.end)

    @property
    def width(self) -> float:
        return self.span[1] - self.span[0]

    def positions(self, count: int) -> range:
        """Return the indices, out of `count`, that are needed to draw the visible range."""
        return range(math.floor(self.span[0]), min(math.ceil(self.span[1]) + 1, count))

    def showing(self, start: float, width: float) -> "Stretch":
        width = self._allowed(width)
        start = min(max(start, 0), self.end - width)
        span = (start, start + width)
        return replace(self, bins=span) if self.spectrum else replace(self, samples=span)

    def moved(self, widths: float) -> "Stretch":
        return self.showing(self.span[0] + widths * self.width, self.width)

    def zoomed(self, factor: float, about: float = 0.5) -> "Stretch":
        """Scale the width by `factor`, keeping fixed the point at the fraction `about` of the
        width.
        """
        width = self._allowed(self.width * factor)
        return self.showing(self.span[0] + about * (self.width - width), width)

    def whole(self) -> "Stretch":
        return self.showing(0, self.end)

    def _allowed(self, width: float) -> float:
        return min(max(width, NARROWEST), self.end)
