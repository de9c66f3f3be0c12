"""A finished measurement, and the setup from which its maps can be recomputed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.parallel import MAX_THREADS
from bss_gui.core.prepared import Prepared
from bss_gui.methods.quantities.baseline import changes_clearly
from bss_gui.methods.quantities.catalogue import model_for
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.estimates import (
    QUALITY,
    Blank,
    Estimates,
    Fitter,
    Quantity,
    VoxelParameters,
)
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.methods.quantities.signal_model import AifOrigin, Cite, FitContext, SignalModel
from bss_gui.methods.sampling.even import mean_curve
from bss_gui.workflow.measure.request import MeasureRequest

if TYPE_CHECKING:
    from nibabel import Nifti1Image

MAX_REGION_VALUES = 4_000_000  # The mean curve of a larger region is taken from an even sample.


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasureSetup:
    """A request together with everything that was estimated from the data. Projects store this.

    Attributes:
        request: What the user asked for.
        constants: The user's constants, completed from the files and from the data.
        axis_kind: The acquisition parameter that varies between the fitted channels.
        channels: The fitted channels, as indices into the loaded data, in ascending axis order.
        axis_values: The parameter's value in each. Times count from the first loaded frame.
        kept_channels: The channels of the prepared data, as indices into the loaded data.
        mask: The fitted voxels, as a boolean array on the grid. None stands for all voxels.
        aif: The arterial input function (AIF), for a model that has one.
        aif_voxels: The voxels whose mean gave the AIF, if it was measured in the images.
        noise: The standard deviation of the noise in one voxel, or 0 if it is unknown.
        bolus_sign: 1 if the bolus brightens the image, -1 if it darkens it, and 0 if unknown.
        checks: Notes and warnings for the user.
        parameter_tables: The axis and the constants that vary by channel or by slice, each shaped
            (slices or 1, fitted channels). `axis_values` is then the mean over the slices, and the
            constant the median.
        revision: The revision of the signal models that made the maps.
    """

    request: MeasureRequest
    constants: Constants
    axis_kind: str
    channels: tuple[int, ...]
    axis_values: tuple[float, ...]
    kept_channels: tuple[int, ...]
    mask: np.ndarray | None
    aif: InputFunction | None = None
    aif_voxels: np.ndarray | None = None
    noise: float = 0.0
    bolus_sign: int = 0
    checks: tuple[Check, ...] = ()
    parameter_tables: Mapping[str, np.ndarray] = field(default_factory=dict)
    revision: int = 1  # Projects that were saved before this field existed have revision 1.

    @property
    def model(self) -> SignalModel:
        return model_for(self.request.model, self.axis_kind)

    @property
    def aif_origin(self) -> AifOrigin:
        """The requested origin, unless Parker's AIF has replaced an implausible measured one."""
        is_replaced = self.request.aif_origin == "sources" and self.aif_voxels is None
        return "parker" if is_replaced else self.request.aif_origin

    @cached_property
    def rows(self) -> np.ndarray:
        """The index of each fitted channel in the prepared data."""
        row_of = {channel: row for row, channel in enumerate(self.kept_channels)}
        return np.array([row_of[channel] for channel in self.channels])

    @property
    def varies_by_slice(self) -> bool:
        return any(len(table) > 1 for table in self.parameter_tables.values())

    def in_slice(self, index: int) -> "MeasureSetup":
        """The setup with the axis and the constants of one slice."""
        if not self.varies_by_slice:
            return self
        rows = {name: table[index % len(table)] for name, table in self.parameter_tables.items()}
        axis = tuple(rows.pop(self.axis_kind, np.array(self.axis_values)).tolist())
        medians: dict[str, Any] = {name: float(np.median(row)) for name, row in rows.items()}
        return replace(
            self,
            axis_values=axis,
            constants=replace(self.constants, **medians),
            parameter_tables={name: row[None] for name, row in rows.items()},
        )

    def without_leading_channels(self, count: int) -> "MeasureSetup":
        tables = {name: table[:, count:] for name, table in self.parameter_tables.items()}
        channels, axis = self.channels[count:], self.axis_values[count:]
        return replace(self, channels=channels, axis_values=axis, parameter_tables=tables)

    def context(self, data: Dataset) -> FitContext:
        """The part of the setup that the signal model works with."""
        return FitContext(
            constants=self.constants,
            aif_origin=self.request.aif_origin,
            has_t10_map=self.request.t10_map is not None,
            has_b1_map=self.request.b1_map is not None,
            axis=np.array(self.axis_values),
            sequence=data.acquisition.constant("sequence"),
            noise=self.noise,
            bolus_sign=self.bolus_sign,
            aif=self.aif,
            aif_voxel_count=0 if self.aif_voxels is None else int(self.aif_voxels.sum()),
            channel_values={name: table.mean(0) for name, table in self.parameter_tables.items()},
            revision=self.revision,
        )

    def with_calibration(self, context: FitContext) -> "MeasureSetup":
        """Take over the values that the signal model has estimated."""
        return replace(
            self, constants=context.constants, noise=context.noise, bolus_sign=context.bolus_sign
        )

    def voxel_parameters(self, positions: np.ndarray | slice) -> VoxelParameters:
        """The values of the T1 and B1 maps at flat positions in the grid."""
        maps = self.request.t10_map, self.request.b1_map
        t10, b1 = (None if m is None else m.reshape(-1)[positions].astype(float) for m in maps)
        return VoxelParameters(t10, b1, self.noise)

    def median_parameters(self, positions: np.ndarray) -> VoxelParameters:
        """The medians of the T1 and B1 maps at flat positions, for fitting one mean curve.

        The noise is left unknown, because a mean curve is less noisy than a single voxel.
        """

        def median(values: np.ndarray | None) -> np.ndarray | None:
            if values is None:
                return None
            known = values[values > 0]
            return np.array([np.median(known) if len(known) else np.nan])

        parameters = self.voxel_parameters(positions)
        return VoxelParameters(median(parameters.t10), median(parameters.b1))

    def region_curve(self, frames: Dataset, voxels: np.ndarray) -> np.ndarray:
        """The mean of the prepared data over a boolean region, in the fitted channels."""
        return mean_curve(frames, voxels, max_values=MAX_REGION_VALUES)[self.rows]


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement:
    """The parameter maps of one signal model.

    Attributes:
        setup: Everything that determines the maps, apart from the data.
        inputs: The prepared data that was fitted.
        fitter: The fitter that made the maps. `estimate` applies it to other curves.
        maps: A float32 array on the grid for each of `quantities`. It is NaN outside the mask and
            wherever the data does not support a value.
        blanks: For each map, how many fitted voxels are NaN for each reason.
        sources: For each quantity, its value in each source, if a separation was given.
    """

    setup: MeasureSetup
    inputs: Prepared
    fitter: Fitter
    maps: Mapping[str, np.ndarray] = field(default_factory=dict)
    blanks: Mapping[str, Mapping[Blank, int]] = field(default_factory=dict)
    sources: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def without_maps(cls, setup: MeasureSetup, inputs: Prepared) -> "Measurement":
        """A measurement that can fit curves, but has not yet fitted any."""
        fitter = setup.model.fitter(setup.context(inputs.data))
        return cls(setup=setup, inputs=inputs, fitter=fitter)

    def __repr__(self) -> str:
        return f"<Measurement: {', '.join(self.maps)} by {self.request.model} from {self.data!r}>"

    def to_nibabel(self, name: str | None = None) -> "Nifti1Image":
        """One of `maps`, by default the first, as an image with the geometry of the data."""
        from bss_gui.io.formats.nifti import to_image

        name = name or next(iter(self.maps))
        if name not in self.maps:
            raise BssError(f"There is no map {name!r}. The maps are: {', '.join(self.maps)}.")
        quantity = self.quantities[name]
        return to_image(self.maps[name], self.data, [quantity.title], [quantity.unit])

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

    @cached_property
    def label(self) -> str:
        return self.setup.model.title(self.setup.context(self.data))

    @property
    def quality(self) -> Quantity:
        """The map of R², the fraction of each curve's variance that is fitted, or is not noise."""
        kind = "fit, R²" if self.setup.model.is_parametric else "quality"
        return Quantity(f"{self.fitter.quantities[0].name}_{QUALITY}", f"{self.label} {kind}")

    @property
    def quantities(self) -> dict[str, Quantity]:
        """The label and unit of each map."""
        return {quantity.name: quantity for quantity in (*self.fitter.quantities, self.quality)}

    @property
    def aif_voxels(self) -> np.ndarray | None:
        """The voxels whose mean gave the arterial input function, if it came from the images."""
        return self.setup.aif_voxels

    @property
    def checks(self) -> tuple[Check, ...]:
        """Notes and warnings for the user, with the most serious first."""
        blank_counts, mask = self.blanks.get(self.fitter.quantities[0].name), self.setup.mask
        n_fitted_voxels = self.data.n_samples if mask is None else np.count_nonzero(mask)
        if not blank_counts or sum(blank_counts.values()) < n_fitted_voxels:
            return self.setup.checks
        commonest = max(blank_counts, key=blank_counts.__getitem__)
        finding = f"No voxel has a number. The commonest reason is: {commonest.reason}."
        advice = "Check that the model suits the scan, and that the constants and times are right."
        return (Check("Maps", "warning", finding, advice), *self.setup.checks)

    @property
    def warnings(self) -> str:
        """The findings of all the checks as one text, which exported tables carry with them."""
        return " ".join(check.finding for check in self.checks)

    def in_slice(self, index: int) -> "Measurement":
        """A measurement that fits curves with the acquisition parameters of one slice."""
        return self._slice_measurement(index) if self.setup.varies_by_slice else self

    @cached_property
    def _slice_measurement(self) -> Callable[[int], "Measurement"]:
        setup, inputs = self.setup, self.inputs
        # Each thread visits its slices one after another, and a fitter's tables can be large.
        return lru_cache(MAX_THREADS)(
            lambda index: Measurement.without_maps(setup.in_slice(index), inputs)
        )

    def fit_voxels(self, positions: np.ndarray | slice) -> Estimates:
        """Fit the voxels at flat positions in the grid, exactly as for the maps.

        If the slices have different acquisition parameters, the voxels must lie in one slice.
        """
        first = positions.start if isinstance(positions, slice) else positions[0]
        # Slices are the first axis of the grid, so this converts a flat position to a slice.
        in_slice = self.in_slice(int(first) * self.data.grid[0] // self.data.n_samples)
        curves = self.frames.samples(positions, float)[self.setup.rows]
        return in_slice.estimate(curves, self.setup.voxel_parameters(positions))

    def estimate(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        """Fit any curves, shaped (fitted channels, n). They may have missing values."""
        # A value that overflows or has no solution ends up blank, so it needs no warning.
        with np.errstate(all="ignore"):
            missing = ~np.isfinite(curves.sum(0))
            finite_curves = np.where(missing, 0, curves) if missing.any() else curves
            estimates = self.fitter.fit(finite_curves, voxels)
            self._explain_poor_fits(estimates, finite_curves)
        estimates.blank_all(missing, Blank.MISSING)
        return estimates

    def _explain_poor_fits(self, estimates: Estimates, curves: np.ndarray) -> None:
        """Give `POOR_FIT` as the reason for blank curves that clearly do change.

        A fitter takes its residual for noise, so it reports a large misfit as `NO_CHANGE`.
        """
        is_unchanged = estimates.reasons[self.fitter.quantities[0].name] == Blank.NO_CHANGE
        if self.setup.model.is_parametric and is_unchanged.any():
            is_unchanged[is_unchanged] = changes_clearly(curves[:, is_unchanged], self.setup.noise)
            estimates.replace_no_change(is_unchanged, Blank.POOR_FIT)


def with_measurement(
    measurements: Sequence[Measurement], new: Measurement
) -> tuple[Measurement, ...]:
    """Append a measurement, and drop any earlier one that has a map of the same name."""
    return (*(other for other in measurements if other.maps.keys().isdisjoint(new.maps)), new)


def methods_text(measurement: Measurement, cite: Cite) -> str:
    """Describe a measurement in the style of a paper's methods section."""
    setup = measurement.setup
    text = setup.model.methods_text(setup.context(measurement.data), cite)
    if setup.varies_by_slice:
        text += " Each slice was fitted with its own acquisition parameters."
    return (
        f"{text} Voxels without a change above the noise, or whose fit was undetermined or on a "
        "bound, were left blank. A source's values are those of its signature and a region's those "
        "of its mean curve, each with one standard deviation from a parametric bootstrap."
    )
