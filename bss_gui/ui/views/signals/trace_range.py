"""The visible range of a recording or of its power spectrum."""

import math
from dataclasses import dataclass, replace

from bss_gui.core.dataset import Dataset
from bss_gui.ui.views.signals.power import segment_length

Span = tuple[float, float]
MIN_WIDTH = 8  # In samples or frequency bins.
# The number of samples shown at first. With more, single waves would merge into a band.
INITIAL_SAMPLES = 2000
# From this rate up, data is taken as audio, which is read by its envelope and so is shown whole.
MIN_AUDIO_RATE = 8000


@dataclass(frozen=True)
class TraceRange:
    """A pannable range, in samples and frequency bins so that it is independent of the rate."""

    n_samples: int = 1
    samples: Span = (0, 1)  # Both spans are kept, so that switching back restores the range.
    bins: Span = (0, math.inf)
    spectrum: bool = False  # Whether the power spectrum is shown, so that `bins` applies.

    @classmethod
    def initial(cls, data: Dataset) -> "TraceRange":
        is_waveform = 0 < (data.sample_rate or 0) < MIN_AUDIO_RATE
        is_long = is_waveform and data.n_samples > 2.5 * INITIAL_SAMPLES
        return cls(data.n_samples).with_span(0, INITIAL_SAMPLES if is_long else math.inf)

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

    def with_span(self, start: float, width: float) -> "TraceRange":
        width = self._clamp_width(width)
        start = min(max(start, 0), self.end - width)
        span = (start, start + width)
        return replace(self, bins=span) if self.spectrum else replace(self, samples=span)

    def panned_by(self, widths: float) -> "TraceRange":
        return self.with_span(self.span[0] + widths * self.width, self.width)

    def zoomed_by(self, factor: float, anchor: float = 0.5) -> "TraceRange":
        """Scale the width by `factor` around the point at the fraction `anchor` of the width."""
        width = self._clamp_width(self.width * factor)
        return self.with_span(self.span[0] + anchor * (self.width - width), width)

    def whole(self) -> "TraceRange":
        return self.with_span(0, self.end)

    def _clamp_width(self, width: float) -> float:
        return min(max(width, MIN_WIDTH), self.end)
