"""T2 or T2* from a multi-echo scan: S = sqrt((S0 exp(-TE / T2))² + floor²).

The floor is the mean noise of a magnitude image, which would otherwise lengthen a short T2. In a
spin-echo train with stimulated echoes, the extended phase graph replaces the exponential.
"""

from functools import partial
from typing import Any

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.errors import BssError
from bss_gui.methods.quantities import phase_graph
from bss_gui.methods.quantities.estimates import (
    Estimates,
    Quantity,
    VoxelParameters,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.exponential import (
    ExponentialModel,
    blank_decays_below_noise,
    decay_rates,
    validated_estimates,
)
from bss_gui.methods.quantities.rate_table import RateFit, RateTable
from bss_gui.methods.quantities.signal_model import Cite, FitContext, FitOptions

# The floors that are tried, as fractions of the first echo. A higher plateau is fluid, not noise.
NOISE_FLOORS = np.r_[0, np.geomspace(0.002, 0.25, 48)]
# Each floor is tabulated for each refocusing angle, so there are fewer in order to save memory.
TRAIN_NOISE_FLOORS = np.r_[0, np.geomspace(0.008, 0.25, 9)]
MIN_ECHOES_FOR_FLOOR = 5  # With fewer, a third parameter would only fit the noise.
MIN_FLOOR_F_STATISTIC = 4.0  # A floor is kept if it passes an F-test at about the 5% level.
# The search for a floor is slow. It can help only where the last echoes lie above the plain fit,
# so it is run only where their excess is at least this fraction of the residual's norm.
MIN_TAIL_EXCESS = 0.25
# From 180° to 78°, in equal steps of the fraction of the magnetisation that is not refocused.
REFOCUSING_ANGLES = 2 * np.arccos(np.sqrt(np.linspace(0, 0.6, 33)))
MIN_ECHOES_FOR_TRAIN = 4
VARIANT_STRIDE = 8  # The search for a floor or an angle starts with every 8th one.
# The logarithm of any sum of exponentials is convex. So if the first echo lies this fraction below
# the line through the next two, the train has stimulated echoes. A refocusing angle of about 170°
# gives this much.
MIN_FIRST_ECHO_DEFICIT = 0.02
# In ms. Closer echoes of an unknown sequence are gradient echoes, which fat can make alternate.
MIN_SPIN_ECHO_SPACING = 4.0
_LABELS = {"spin": "T2", "gradient": "T2*"}


class T2Model(ExponentialModel):
    name = "t2"
    label = "T2 or T2*"
    help = "The time constant of the decay over the echoes, its rate, and the signal at TE 0."
    axis_kind = "echo_time"
    min_axis_values = 2

    def title(self, context: FitContext) -> str:
        return _LABELS.get(_echo_type(context), self.label)

    def constants_in_files(self, acquisition: Acquisition) -> dict[str, Any]:
        sequence = acquisition.constant("sequence")
        return {"echo_type": sequence.removesuffix(" echo")} if sequence else {}

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        is_gradient_echo = options.constants.echo_type == "gradient"
        return {"echo_type"} if is_gradient_echo else {"echo_type", "stimulated_echoes"}

    def count_unusable_leading_channels(
        self, context: FitContext, mean_curve: np.ndarray
    ) -> tuple[int, str]:
        """Leave out a low first echo, unless the phase graph accounts for it."""
        if len(mean_curve) < MIN_ECHOES_FOR_TRAIN or _uses_phase_graph(context, mean_curve):
            return 0, ""
        if mean_curve[0] < mean_curve[1] > mean_curve[2]:
            return 1, "The first echo is weaker than the second, and was left out."
        is_spin_echo = _echo_type(context) == "spin"
        is_low = is_spin_echo and _curvature(mean_curve)[0] < -MIN_FIRST_ECHO_DEFICIT
        return int(is_low), "The first echo lies below the decay of the others, and was left out."

    def calibrate(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        is_corrected = _uses_phase_graph(context, curves.mean(1))
        if is_corrected and not _is_train(context.axis):
            raise BssError(
                f"The stimulated-echo correction needs at least {MIN_ECHOES_FOR_TRAIN} echoes at "
                "multiples of one echo spacing. Turn it off (stimulated_echoes) for this scan."
            )
        context = context.with_constants(stimulated_echoes=is_corrected)
        return super().calibrate(context, curves, voxels)

    def fitter(self, context: FitContext) -> "T2Fitter":
        fitter_class = EchoTrainFitter if context.constants.stimulated_echoes else T2Fitter
        # A measurement that was saved before revision 2 has no R2 or S0 map.
        return fitter_class(context.axis, self.title(context), t2_only=context.revision < 2)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        count, decay = len(context.axis), "as a mono-exponential decay"
        if context.constants.stimulated_echoes:
            decay = (
                f"with the extended phase graph [{cite(phase_graph.REFERENCE)}], for a refocusing "
                f"angle fitted in each voxel and a T1 of {phase_graph.ASSUMED_T1:g} ms"
            )
        text = f"{self.title(context)} was fitted to {count} echoes {decay}"
        if count >= MIN_ECHOES_FOR_FLOOR:
            text += ", with a noise floor where the decay reached one"
        return f"{text}."


class T2Fitter:
    """Fits a mono-exponential decay. The variants of its `RateTable` are the noise floors."""

    _floors = NOISE_FLOORS
    _parameter_count = 2

    def __init__(self, echo_times: np.ndarray, label: str, t2_only: bool = False) -> None:
        self.quantities: tuple[Quantity, ...] = (Quantity("t2", label, "ms"),)
        if not t2_only:
            self.quantities += (
                Quantity("r2", label.replace("T2", "R2"), "1/s", is_derived=True),
                Quantity("s0", "S0", "a.u.", is_amplitude=True),
            )
        self._first_echo, self._times = echo_times[0], echo_times - echo_times[0]
        if len(set(echo_times)) < MIN_ECHOES_FOR_FLOOR + self._parameter_count - 2:
            self._floors = self._floors[:1]
        rates, floors = decay_rates(self._times), self._floors
        decays = self._decays(rates)

        def signals(variant: int) -> tuple[np.ndarray, None]:
            decay, floor = divmod(variant, len(floors))
            return np.hypot(decays[decay], floors[floor]), None

        self._table = RateTable(rates, signals, len(decays) * len(floors))

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        fit = self._fit_without_floor(curves)
        if len(self._floors) > 1:
            self._refit_with_floor(curves, fit)
        rate, tss = self._table.rate(fit), total_sum_of_squares(curves)
        parameters = {"t2": 1 / rate, "r2": 1000 * rate} | self._amplitudes(fit)
        values = {quantity.name: parameters[quantity.name] for quantity in self.quantities}
        degrees_of_freedom = len(curves) - self._parameter_count
        estimates = validated_estimates(self._table, fit, tss, degrees_of_freedom, voxels, **values)
        second_echo = fit.a * np.exp(-rate * self._times[self._times > 0][0])
        blank_decays_below_noise(estimates, second_echo, voxels)
        return estimates

    def _decays(self, rates: np.ndarray) -> np.ndarray:
        """The noise-free curves relative to their first echo, (shapes, rates, echoes)."""
        return np.exp(-np.outer(rates, self._times))[None]

    def _amplitudes(self, fit: RateFit) -> dict[str, np.ndarray]:
        return {"s0": fit.a * np.exp(self._first_echo * self._table.rate(fit))}

    def _fit_without_floor(self, curves: np.ndarray) -> RateFit:
        return self._table.fit(curves)

    def _fit_with_floor(self, curves: np.ndarray, variants: np.ndarray) -> RateFit:
        """Search the floors. A subclass starts from `variants`, those of the fits without one."""
        return self._table.fit_best_variant(curves, VARIANT_STRIDE)

    def _refit_with_floor(self, curves: np.ndarray, fit: RateFit) -> None:
        """Update `fit` in place for the curves that a noise floor fits significantly better."""
        table, tail = self._table, slice(-(len(curves) // 4 + 1), None)
        excess = (curves[tail] - table.curves(fit)[tail]).sum(0)
        ends_low = curves[-1] < 1.5 * self._floors[-1] * fit.a
        candidates = np.flatnonzero((excess > MIN_TAIL_EXCESS * np.sqrt(fit.rss)) & ends_low)
        if not len(candidates):
            return
        floor_fit = self._fit_with_floor(curves[:, candidates], fit.variant[candidates])
        # A floor that the decay never reaches would be fitting a second tissue, not the noise.
        floors = self._floors[floor_fit.variant % len(self._floors)]
        is_reached = np.exp(-self._times[-1] * table.rate(floor_fit)) < floors
        degrees_of_freedom = len(curves) - self._parameter_count - 1
        f_statistic = (fit.rss[candidates] - floor_fit.rss) * degrees_of_freedom / floor_fit.rss
        better = is_reached & (f_statistic > MIN_FLOOR_F_STATISTIC)
        fit.update(candidates[better], floor_fit, better)


class EchoTrainFitter(T2Fitter):
    """Fits a CPMG train. The table has a variant for each floor at each refocusing angle."""

    _floors = TRAIN_NOISE_FLOORS
    _parameter_count = 3

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        estimates = super().fit(curves, voxels)
        # The echoes hardly depend on the angle near 180°, so the table's steps are wide there.
        degrees = np.degrees(REFOCUSING_ANGLES[::-1])
        steps = np.interp(estimates.values["refocusing_angle"], degrees, np.gradient(degrees))
        estimates.resolutions["refocusing_angle"] = steps / 2
        return estimates

    def _decays(self, rates: np.ndarray) -> np.ndarray:
        numbers = phase_graph.echo_numbers(self._first_echo + self._times)
        assert numbers is not None
        spacing = (self._first_echo + self._times[-1]) / numbers[-1]
        train_at = partial(phase_graph.echo_train, rates, spacing=spacing, count=numbers[-1])
        trains = np.array([train_at(angle) for angle in REFOCUSING_ANGLES])[..., numbers - 1]
        # The first echo as a multiple of what a pure exponential would give, (angles, rates).
        self._first_echo_gains = trains[..., 0] * np.exp(self._first_echo * rates)
        decays = trains / trains[..., :1]
        self._by_angle = RateTable(rates, lambda angle: (decays[angle], None), len(decays))
        self.quantities += (Quantity("refocusing_angle", "Refocusing angle", "°"),)
        return decays

    def _amplitudes(self, fit: RateFit) -> dict[str, np.ndarray]:
        angles = fit.variant // len(self._floors)
        gains = self._first_echo_gains[angles, np.rint(fit.index).astype(np.intp)]
        return {
            "s0": super()._amplitudes(fit)["s0"] / gains,
            "refocusing_angle": np.degrees(REFOCUSING_ANGLES[angles]),
        }

    def _fit_without_floor(self, curves: np.ndarray) -> RateFit:
        fit = self._by_angle.fit_best_variant(curves, VARIANT_STRIDE)
        fit.variant *= len(self._floors)
        return fit

    def _fit_with_floor(self, curves: np.ndarray, variants: np.ndarray) -> RateFit:
        """Search the floors and then the angles, twice, as an unmodelled floor biases the angle."""
        # A variant's index is its angle's index times `count`, plus its floor's index.
        count = len(self._floors)
        fit = self._table.fit(curves, variants + count // 2)
        for _ in range(2):
            floorless = fit.variant - fit.variant % count
            self._table.try_neighbours(curves, fit, (2, 1), floorless + 1, floorless + count - 1)
            first = fit.variant % count
            last = first + self._table.variants - count
            self._table.try_neighbours(curves, fit, (4 * count, 2 * count, count), first, last)
        return fit


def _echo_type(context: FitContext) -> str:
    """Either "spin" or "gradient", or "" if it is unknown. Stimulated echoes imply "spin"."""
    stated = context.constants.echo_type or (context.sequence or "").removesuffix(" echo")
    return stated or ("spin" if context.constants.stimulated_echoes else "")


def _is_train(echo_times: np.ndarray) -> bool:
    is_long_enough = len(echo_times) >= MIN_ECHOES_FOR_TRAIN
    return is_long_enough and phase_graph.echo_numbers(echo_times) is not None


def _uses_phase_graph(context: FitContext, mean_curve: np.ndarray) -> bool:
    """The user's choice, or else whether the scan's mean curve shows stimulated echoes.

    They make the first echo low, and the next ones oscillate about the decay. The pulse
    sequence alone does not decide it, because spin echoes that were acquired separately have none.
    """
    if _echo_type(context) == "gradient":
        return False
    if context.constants.stimulated_echoes is not None:
        return context.constants.stimulated_echoes
    echo_times = context.axis
    if not _is_train(echo_times):
        return False
    # The curvature is meaningful only if none of the first four echoes is missing.
    if not np.allclose(echo_times[:4] / echo_times[0], [1, 2, 3, 4], rtol=0.05):
        return False
    if _echo_type(context) != "spin" and echo_times[0] < MIN_SPIN_ECHO_SPACING:
        return False
    first, *later = _curvature(mean_curve)
    oscillation = np.ptp(later) if len(later) > 1 else abs(later[0])
    return bool(first < -MIN_FIRST_ECHO_DEFICIT and oscillation > -0.1 * first)


def _curvature(curve: np.ndarray) -> np.ndarray:
    """The second differences of the logarithm, at the second to the sixth echo."""
    with np.errstate(all="ignore"):
        return np.diff(np.log(curve[:7]), 2)
