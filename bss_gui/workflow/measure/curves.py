"""Each source's signature, the curve measured where it dominates, and the numbers of both."""

import math
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.result import Result
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.workflow.measure.curve_numbers import baseline_of, relaxation_time, uptake
from bss_gui.workflow.shares import shares_of

Cell = str | int | float | None
Table = tuple[list[str], list[list[Cell]]]
"""A header and rows. None is a number that cannot be given."""

SAMPLE_PIXELS = 40_000
SAMPLE_VALUES = 1_000_000
UPTAKE_COLUMNS = ["Time to peak (s)", "Wash-in (%/min)", "Wash-out (%/min)", "Enhancement (%)"]


@dataclass(frozen=True, eq=False)
class SourceCurves:
    """Curves over the channels of `result.prepared`, each as (channels, n)."""

    signatures: np.ndarray
    measured: np.ndarray  # In the data's units. NaN if signed, or if it dominates nowhere.

    @property
    def measured_to_scale(self) -> np.ndarray:
        """The measured curves, each scaled to lie as close to its signature as it can."""
        known = np.nan_to_num(self.measured)
        power = (known**2).sum(0)
        return self.measured * ((known * self.signatures).sum(0) / np.where(power > 0, power, 1))


def source_curves(result: Result) -> SourceCurves | None:
    """The curves of a run, from an even sample of its pixels. None if its model is nonlinear."""
    data, mixing = result.prepared, result.mixing
    if mixing is None:
        return None
    where = result.subject
    limit = max(min(SAMPLE_PIXELS, SAMPLE_VALUES // data.n_channels), 1000)
    even = spread_positions(where, data.n_samples, limit)
    # The purest pixels stand in for a source that is too small for the sample to meet.
    purest = [pixels[:100] for pixels in result.fit.defining_samples]
    values = data.samples(np.concatenate([even, *purest]).astype(np.intp))
    sources, finite = result.fit.model.apply(values), np.isfinite(values)
    # Sources that swing both ways would average to the data's mean, whatever their signature.
    dominated = (shares_of(sources, mixing) > 0.5) & (not (sources < 0).any())
    dominated[dominated[:, : len(even)].any(1), len(even) :] = False
    weights = dominated.T.astype(np.float32)
    counts = finite.astype(np.float32) @ weights
    sums = (np.where(finite, values, 0) @ weights).astype(float)
    return SourceCurves(mixing, sums / np.where(counts > 0, counts, np.nan))


def channel_places(data: Dataset) -> np.ndarray:
    """Where each channel stands on the axis."""
    return np.array(data.axis.values if data.axis else range(1, data.n_channels + 1), float)


def signal_title(data: Dataset) -> str:
    units = set(data.channel_units)
    return f"Signal ({units.pop()})" if len(units) == 1 and all(units) else "Signal"


def has_baseline(data: Dataset) -> bool:
    """Whether the channels may be frames in time, so that the first are a baseline."""
    return data.axis.kind == "time" if data.axis else not data.is_signal


def baselines(curves: np.ndarray) -> np.ndarray:
    """The level (n,) at which each of (channels, n) starts. Subtract it to see the change."""
    return np.array([baseline_of(curve) for curve in curves.T])


def numbers_table(
    result: Result, curves: SourceCurves, sources: Sequence[int] | None = None
) -> Table | None:
    """Two rows a source, or None if the channels are neither echoes nor frames in time."""
    axis, settings = result.prepared.axis, result.settings
    if axis is None or settings["equalise_gains"]:
        return None
    if axis.kind == "echo_time" and not settings["baseline_frames"]:
        columns = ["T2 or T2* (ms)"]
    elif axis.kind == "time":
        # What is left of a subtracted baseline is noise, and nothing to take a percentage of.
        columns = UPTAKE_COLUMNS[: 3 if settings["baseline_frames"] else 4]
    else:
        return None
    times = np.array(axis.values, float)

    def numbers(curve: np.ndarray) -> tuple[Cell, ...]:
        if axis.kind == "time":
            return astuple(uptake(times, curve))[: len(columns)]
        return (relaxation_time(times, curve),)

    return ["Source", "Curve", *columns], [
        [result.names[i], kind, *numbers(both[:, i])]
        for i in (range(len(result.names)) if sources is None else sources)
        for kind, both in (("Signature", curves.signatures), ("Measured", curves.measured))
    ]


def curves_table(data: Dataset, titles: Sequence[str], curves: np.ndarray) -> Table:
    """One row for each channel of the data, and one column for each of (channels, n)."""
    header = ["Channel", *([data.axis.label] if data.axis else []), *titles]
    return header, [
        [name, *([data.axis.values[i]] if data.axis else []), *cells(curves[i])]
        for i, name in enumerate(data.channel_names)
    ]


def cells(values: np.ndarray) -> list[Cell]:
    return [value if math.isfinite(value) else None for value in values.tolist()]
