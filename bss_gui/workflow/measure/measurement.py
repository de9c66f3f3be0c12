"""A finished measurement, and everything that fixes its maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.prepared import Prepared
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.estimates import QUALITY, Blank, Estimates, Fitter, Local, Quantity
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.workflow.measure.request import ArteryOrigin, MeasureRequest


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasureSetup:
    """A request with all that was left open settled. With the data, it gives the same maps."""

    request: MeasureRequest
    constants: Constants  # With what the files said and what was counted or fitted.
    axis_kind: str
    channels: tuple[int, ...]  # Those that are fitted, counted from 0, in rising order of the axis.
    axis_values: tuple[float, ...]  # One for each of them. Times count from the first frame.
    kept_channels: tuple[int, ...]  # Those that the corrections are for.
    corrections: Corrections = field(default_factory=Corrections)  # MOVED to `Measurement.inputs`.
    mask: np.ndarray | None  # Boolean, on the grid. None is everywhere.
    input_function: InputFunction | None = None
    artery_voxels: np.ndarray | None = None
    noise: float = 0.0  # Of single voxels, if the curves are too short to show their own.
    bolus_sign: int = 0  # 1 if the bolus brightens the image, -1 if it darkens it, or unknown.
    checks: tuple[Check, ...] = ()

    @property
    def artery_origin(self) -> ArteryOrigin:
        """As asked, unless Parker's curve stands in for an implausible artery."""
        is_replaced = self.request.artery == "sources" and self.artery_voxels is None
        return "parker" if is_replaced else self.request.artery

    @cached_property
    def rows(self) -> np.ndarray:
        """Where the fitted channels are among the kept ones."""
        places = {channel: row for row, channel in enumerate(self.kept_channels)}
        return np.array([places[channel] for channel in self.channels])

    def local(self, positions: np.ndarray | slice) -> Local:
        """The user's maps at flat positions."""
        maps = self.request.t10_map, self.request.b1_map
        t10, b1 = (None if m is None else m.reshape(-1)[positions].astype(float) for m in maps)
        return Local(t10, b1, self.noise)


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement:
    """Maps are float32 on the grid, and NaN where the data supports no number."""

    setup: MeasureSetup
    inputs: Prepared
    fitter: Fitter
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)
    blanks: Mapping[str, Mapping[Blank, int]] = field(default_factory=dict)  # Voxels, by reason.
    sources: Mapping[str, np.ndarray] = field(default_factory=dict)  # If a result was given.

    def __repr__(self) -> str:
        return f"<Measurement: {', '.join(self.maps)} by {self.request.model} from {self.data!r}>"

    @property
    def data(self) -> Dataset:
        """The dataset as it was loaded."""
        return self.inputs.data

    @property
    def frames(self) -> Dataset:
        """The kept channels after the corrections, which is what was fitted."""
        return self.inputs.corrected

    @property
    def request(self) -> MeasureRequest:
        return self.setup.request

    @property
    def label(self) -> str:
        model, first = SIGNAL_MODELS[self.request.model], self.fitter.quantities[0]
        return first.label if first.name == self.request.model else model.label

    @property
    def quality(self) -> Quantity:
        """The share of each curve's variance that the fit explains."""
        return Quantity(f"{self.fitter.quantities[0].name}_{QUALITY}", f"{self.label} fit, R²")

    @property
    def quantities(self) -> dict[str, Quantity]:
        """The label and unit of each map."""
        return {quantity.name: quantity for quantity in (*self.fitter.quantities, self.quality)}

    @property
    def artery_voxels(self) -> np.ndarray | None:
        return self.setup.artery_voxels

    @property
    def checks(self) -> tuple[Check, ...]:
        """The gravest first."""
        name = self.fitter.quantities[0].name
        reasons, mask = self.blanks.get(name), self.setup.mask
        fitted = self.data.n_samples if mask is None else np.count_nonzero(mask)
        if not reasons or sum(reasons.values()) < fitted:
            return self.setup.checks
        finding = f"No voxel has a number: {max(reasons, key=reasons.__getitem__).reason}."
        advice = "Check the model, the constants and the channels' times."
        return (Check("Maps", "warning", finding, advice), *self.setup.checks)

    def curves_at(self, positions: np.ndarray | slice) -> np.ndarray:
        """The fitted channels at flat positions, as (channels, n)."""
        return self.frames.samples(positions, float)[self.setup.rows]

    def estimate(self, curves: np.ndarray, local: Local) -> Estimates:
        """Fit any curves over the fitted channels."""
        with np.errstate(all="ignore"):  # What overflows or has no solution ends up blank.
            missing = ~np.isfinite(curves.sum(0))
            found = self.fitter.fit(
                np.where(missing, 0, curves) if missing.any() else curves, local
            )
        found.withhold(missing, Blank.MISSING)
        return found


def with_measurement(others: Sequence[Measurement], new: Measurement) -> tuple[Measurement, ...]:
    """The new one replaces any that has a map of the same name, and comes last."""
    return (*(other for other in others if other.maps.keys().isdisjoint(new.maps)), new)
