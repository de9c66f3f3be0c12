"""The subjects' source curves on common channels, with their mean and spread."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_gui.methods.joint.channels import interpolate_curves
from bss_gui.workflow.batch.overview import Overview


@dataclass(frozen=True, eq=False)
class StudyCurves:
    """Each source's curve in each subject, interpolated to the most common channels."""

    x: np.ndarray  # (channels,), in increasing order.
    x_label: str
    x_names: tuple[str, ...]  # The channel names, if the channels have no axis.
    values: np.ndarray  # (subjects, channels, sources), with NaN where a subject has no value.
    mean: np.ndarray  # (channels, sources). This and the standard deviation exclude the outliers.
    deviation: np.ndarray

    y_label = "Signal (peak = 1)"
    key = "Thick line and band: mean ± SD. Thin lines: subjects. Dashes: left out of the mean."

    def joined(self, subjects: np.ndarray, source: int) -> tuple[np.ndarray, np.ndarray]:
        """Join the subjects' curves into one line with NaN gaps, which is much faster to draw."""
        y = np.pad(self.values[subjects, :, source], [(0, 0), (0, 1)], constant_values=np.nan)
        return np.tile(np.r_[self.x, self.x[-1]], len(y)), y.ravel()


def align_curves(
    overviews: Sequence[Overview | None], typical: Overview, included: np.ndarray
) -> StudyCurves | None:
    """Interpolate the curves to the typical subject's channels. A nonlinear model has none."""
    if typical.curves is None:
        return None
    channels, axis = typical.profile.channels, typical.profile.channels.axis
    values = np.full((len(overviews), *typical.curves.shape), np.nan)
    for row, overview in zip(values, overviews, strict=True):
        if overview and overview.match.is_ordered and overview.names == typical.names:
            curves, scanned = overview.curves, overview.profile.channels
            if curves is not None and (covered := scanned.cover(channels)).any():
                row[covered] = interpolate_curves(curves, scanned, channels)[covered]
    # The sign of a zero-mean source is arbitrary, so it is matched to the typical subject's.
    values *= np.where(np.nansum(values * typical.curves, 1, keepdims=True) < 0, -1, 1)
    x = np.array(axis.values, float) if axis else np.arange(1, channels.count + 1)
    order = np.argsort(x, kind="stable")
    values = values[:, order]
    # A longer scan may reach a higher peak, so peaks are taken where all have a value.
    has_value = np.isfinite(values[included]).any(2)
    shared = has_value[has_value.any(1)].all(0)
    peaks = np.abs(np.nan_to_num(values[:, shared])).max(1, keepdims=True, initial=0)
    values /= np.where(peaks > 0, peaks, 1)
    masked = np.ma.masked_invalid(values[included])
    mean, deviation = masked.mean(0).filled(np.nan), masked.std(0, ddof=1).filled(0)
    label, names = (axis.label, ()) if axis else ("Channel", typical.channel_names)
    return StudyCurves(x[order], label, names, values, mean, deviation)
