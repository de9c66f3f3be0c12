"""Tracer kinetics of dynamic contrast-enhanced (DCE) MRI: C = Ktrans (Cp ∗ exp(-kep t)) + vp Cp.

Cp is the arterial input function (AIF). The full equation is the extended Tofts model. The Tofts
model sets vp to 0, and the Patlak model sets kep to 0.
"""

from dataclasses import dataclass

import numpy as np

from bss_gui.core.check import Check
from bss_gui.methods.quantities.concentration import Contrast
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.dynamic import (
    DynamicModel,
    aif_text,
    baseline_text,
    calibration_concentrations,
)
from bss_gui.methods.quantities.estimates import (
    MAX_RELATIVE_ERROR,
    Blank,
    Estimates,
    Fitter,
    Quantity,
    VoxelParameters,
    is_insignificant,
    r_squared,
    total_sum_of_squares,
)
from bss_gui.methods.quantities.input_function import PARKER_REFERENCE, InputFunction
from bss_gui.methods.quantities.models.variable_flip_angle import b1_text, spgr_signal
from bss_gui.methods.quantities.rate_table import RateTable, log_rates
from bss_gui.methods.quantities.signal_model import Cite, FitContext, FitOptions

TOFTS_REFERENCE = (
    "P. S. Tofts et al. Estimating kinetic parameters from dynamic contrast-enhanced T1-weighted "
    "MRI of a diffusable tracer: standardized quantities and symbols. Journal of Magnetic "
    "Resonance Imaging 10(3), 223–232, 1999."
)
PATLAK_REFERENCE = (
    "C. S. Patlak, R. G. Blasberg and J. D. Fenstermacher. Graphical evaluation of blood-to-brain "
    "transfer constants from multiple-time uptake data. Journal of Cerebral Blood Flow and "
    "Metabolism 3(1), 1–7, 1983."
)
KEP_RANGE = (0.005, 50.0)  # 1/min
# Ktrans can be 0, so a standard error this small (1/min) is accepted whatever its value.
KTRANS_TOLERANCE = 0.02
MAX_VP = 1.05  # A voxel of pure plasma has 1, and noise can add a little.
MAX_FRAME_INTERVAL = 7.5  # Seconds. Frames that are further apart miss the first pass.
# The delays that are tried, in seconds. Some are negative because the AIF may be measured in a
# vessel that the bolus reaches after the tissue.
DELAYS = np.arange(-12, 32.1, 0.5)
DELAY_STRIDE = 8
# A delay for the whole scan is used only if it reduces the residual by this fraction, and is at
# least this many seconds. Shorter ones arise from interpolating the AIF between the frames.
MIN_DELAY_IMPROVEMENT, MIN_DELAY = 0.02, 1.0
MAX_FRAMES_FOR_DELAY = 200  # Longer series are subsampled to find that delay, which is faster.


@dataclass(frozen=True)
class SpgrConversion:
    """The spoiled gradient echo (SPGR) equation with R1 = 1 / T10 + r1 C.

    Times are in ms, the flip angle is in degrees, r1 is in 1/mM/s and C is in mM.
    """

    repetition_time: float
    flip_angle: float
    t10: float
    relaxivity: float

    @classmethod
    def from_constants(cls, constants: Constants, t10: float) -> "SpgrConversion":
        assert constants.repetition_time and constants.flip_angle
        return cls(constants.repetition_time, constants.flip_angle, t10, constants.relaxivity)

    def concentration(self, ratios: np.ndarray, voxels: VoxelParameters) -> np.ndarray:
        r10, radians = self._r10_and_flip_angle(voxels)
        e10, cosine = np.exp(-self.repetition_time * r10), np.cos(radians)
        # This is the signal as a fraction of its limit for a T1 of 0, so it must be below 1.
        u = ratios * ((1 - e10) / (1 - cosine * e10))
        tr_times_r1_change = np.log(np.where(u < 1, e10 * (1 - cosine * u) / (1 - u), np.nan))
        return tr_times_r1_change * (1000 / (self.repetition_time * self.relaxivity))

    def ratios(self, concentration: np.ndarray, voxels: VoxelParameters) -> np.ndarray:
        r10, radians = self._r10_and_flip_angle(voxels)
        r1 = r10 + self.relaxivity * concentration / 1000
        enhanced = spgr_signal(r1, radians, self.repetition_time)
        return enhanced / spgr_signal(r10, radians, self.repetition_time)

    def _r10_and_flip_angle(self, voxels: VoxelParameters) -> tuple[np.ndarray, np.ndarray]:
        t10 = np.asarray(self.t10) if voxels.t10 is None else voxels.t10
        return 1 / t10, np.radians(self.flip_angle) * (1 if voxels.b1 is None else voxels.b1)


T1_CONTRAST = Contrast(SpgrConversion.from_constants, is_absolute=True, darkens=False)


@dataclass(kw_only=True)
class DceModel(DynamicModel):
    name: str
    label: str
    help: str
    min_axis_values: int
    has_backflux: bool  # Whether kep is fitted.
    has_plasma_term: bool  # Whether vp is fitted.
    name_in_text: str
    reference: str
    contrast: Contrast | None = T1_CONTRAST

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        used = {"artery", "fit_delay", "is_concentration"}
        if not options.constants.is_concentration:
            used |= {"repetition_time", "flip_angle", "b1", "t10", "relaxivity", "baseline_frames"}
            if options.aif_is_in_images:
                used.add("blood_t1")
        if options.aif_origin != "curve":
            used |= {"haematocrit", "dose"}
        if not options.constants.fit_delay:
            used.add("delay")
        return used

    def checks(self, context: FitContext) -> list[Check]:
        interval = float(np.median(np.diff(context.axis)))
        if interval <= MAX_FRAME_INTERVAL:
            return []
        finding = (
            f"Frames {interval:.3g} s apart miss the first pass, so Ktrans may be 20 to 50% off."
        )
        return [Check("Frames", "note", finding)]

    def calibrate_with_aif(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        if context.constants.delay is not None or context.constants.fit_delay:
            return context
        assert context.aif
        conversion = T1_CONTRAST.tissue_conversion(context.constants)
        concentrations = calibration_concentrations(context, conversion, curves, voxels)
        frames = slice(None, None, len(curves) // MAX_FRAMES_FOR_DELAY + 1)
        fitter = DceFitter(self, context.axis[frames], context.aif, delay=None)
        return context.with_constants(delay=fitter.common_delay(concentrations[frames]))

    def fitter(self, context: FitContext) -> Fitter:
        assert context.aif
        delay = None if context.constants.fit_delay else context.constants.delay
        fitter = DceFitter(self, context.axis, context.aif, delay)
        return T1_CONTRAST.signal_fitter(fitter, context.constants)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        constants = context.constants
        sentences = [
            _conversion_text(context),
            f"The arterial input function was {_aif_text(context, cite)}.",
            f"The {self.name_in_text} model [{cite(self.reference)}] was fitted by non-negative "
            "least squares.",
        ]
        if not constants.is_concentration:
            sentences.append(b1_text(context))
        if constants.fit_delay:
            sentences.append("An arterial delay was fitted in each voxel.")
        else:
            sentences.append(f"The arterial delay was {constants.delay:.3g} s in all voxels.")
        return " ".join(sentences)


TOFTS = DceModel(
    name="tofts",
    label="Tofts",
    help="Ktrans, kep and ve, for tissue with few vessels.",
    min_axis_values=5,
    has_backflux=True,
    has_plasma_term=False,
    name_in_text="Tofts",
    reference=TOFTS_REFERENCE,
)
EXTENDED_TOFTS = DceModel(
    name="extended-tofts",
    label="Extended Tofts",
    help="Ktrans, kep, ve and vp, for most tumours.",
    min_axis_values=6,
    has_backflux=True,
    has_plasma_term=True,
    name_in_text="extended Tofts",
    reference=TOFTS_REFERENCE,
)
PATLAK = DceModel(
    name="patlak",
    label="Patlak",
    help="Ktrans and vp, for tissue with low permeability.",
    min_axis_values=5,
    has_backflux=False,
    has_plasma_term=True,
    name_in_text="Patlak",
    reference=PATLAK_REFERENCE,
)


class DceFitter:
    """Fits concentration curves. If `delay` is None, a delay is fitted for each curve."""

    def __init__(
        self, model: DceModel, seconds: np.ndarray, aif: InputFunction, delay: float | None
    ) -> None:
        is_fitted = {
            Quantity("ktrans", "Ktrans", "1/min"): True,
            Quantity("kep", "kep", "1/min"): model.has_backflux,
            Quantity("ve", "ve"): model.has_backflux,
            Quantity("vp", "vp"): model.has_plasma_term,
            Quantity("delay", "Delay", "s"): delay is None,
        }
        self.quantities = tuple(quantity for quantity, used in is_fitted.items() if used)
        # ve is Ktrans / kep, so it is not a parameter of its own.
        self._parameter_count = len(self.quantities) - model.has_backflux
        self._has_backflux, self._duration_minutes = model.has_backflux, np.ptp(seconds) / 60
        self._delays = DELAYS if delay is None else np.array([delay])
        rates = log_rates(*KEP_RANGE) if model.has_backflux else np.zeros(1)
        convolved = aif.convolved(rates)

        def terms(variant: int) -> tuple[np.ndarray, np.ndarray | None]:
            times = seconds - self._delays[variant]
            return convolved(times), aif.at(times) if model.has_plasma_term else None

        self._table = RateTable(rates, terms, len(self._delays))

    def fit(self, curves: np.ndarray, voxels: VoxelParameters) -> Estimates:
        table, fits_delay = self._table, len(self._delays) > 1
        fit = table.fit_best_variant(curves, DELAY_STRIDE) if fits_delay else table.fit(curves)
        ktrans, kep, vp, delay = fit.a, table.rate(fit), fit.b, self._delays[fit.variant]
        values = {"ktrans": ktrans, "kep": kep, "ve": ktrans / kep, "vp": vp, "delay": delay}
        tss = total_sum_of_squares(curves)
        noise = np.sqrt(fit.rss / (len(curves) - self._parameter_count))
        estimates = Estimates(
            lambda: table.curves(fit),
            **{quantity.name: values[quantity.name] for quantity in self.quantities},
            quality=r_squared(fit.rss, tss),
        )
        estimates.blank(is_insignificant(fit.rss, tss, noise), Blank.NO_CHANGE)
        uncertain = noise * fit.a_error > np.maximum(MAX_RELATIVE_ERROR * ktrans, KTRANS_TOLERANCE)
        estimates.blank(uncertain, Blank.UNCERTAIN, "ktrans", "kep", "ve")
        estimates.blank(vp > MAX_VP, Blank.IMPOSSIBLE)
        if self._has_backflux:
            # Ktrans is still valid if the backflux is too slow to measure. If it is too fast, the
            # tissue cannot be told apart from plasma, and nothing is valid.
            estimates.blank(table.on_bound(fit), Blank.ON_BOUND, "kep", "ve")
            estimates.blank(table.on_bound(fit) & (fit.index > 0), Blank.ON_BOUND)
            # An error in the baseline mimics a slow backflux, and about doubles its uncertainty.
            kep_error = table.rate_error(fit, noise) * (1 + np.exp(-kep * self._duration_minutes))
            estimates.blank(kep_error > MAX_RELATIVE_ERROR, Blank.UNCERTAIN, "kep", "ve")
            estimates.blank(values["ve"] > 1, Blank.IMPOSSIBLE, "ve")
        if fits_delay:
            estimates.blank(np.isin(delay, DELAYS[[0, -1]]), Blank.ON_BOUND)
        return estimates

    def common_delay(self, curves: np.ndarray) -> float:
        """The median delay of the well-fitted curves, or 0 if no delay fits about as well."""
        fit = self._table.fit_best_variant(curves, DELAY_STRIDE)
        well_fitted = fit.rss < 0.5 * total_sum_of_squares(curves)
        if not well_fitted.any():
            return 0.0
        median, zero = int(np.median(fit.variant[well_fitted])), int(np.abs(DELAYS).argmin())
        delayed, undelayed = (
            self._table.fit(curves[:, well_fitted], v).rss for v in (median, zero)
        )
        is_better = np.median(delayed / undelayed) < 1 - MIN_DELAY_IMPROVEMENT
        delay = float(DELAYS[median])
        return delay if is_better and abs(delay) >= MIN_DELAY else 0.0


def _conversion_text(context: FitContext) -> str:
    constants = context.constants
    if constants.is_concentration:
        return "The data were taken as concentration."
    t1 = "a T1 map" if context.has_t10_map else f"a tissue T1 of {constants.t10:.4g} ms"
    return (
        "Signal was converted to concentration with the spoiled gradient echo equation, TR "
        f"{constants.repetition_time:.4g} ms, a flip angle of {constants.flip_angle:.4g}°, {t1}, a "
        f"relaxivity of {constants.relaxivity:.3g} /mM/s and a baseline of "
        f"{baseline_text(context)}."
    )


def _aif_text(context: FitContext, cite: Cite) -> str:
    constants, text = (
        context.constants,
        aif_text(context, "strongest voxels of the arterial source"),
    )
    if context.aif_origin == "curve":
        return text
    if not context.aif_voxel_count:
        text = (
            f"Parker's population curve [{cite(PARKER_REFERENCE)}] for {constants.dose:.3g} "
            "mmol/kg, shifted to the arrival of the bolus"
        )
        if context.aif_origin == "sources":
            text += " (the one measured in the images peaked too low)"
    text += f", with a haematocrit of {constants.haematocrit:.3g}"
    if context.aif_voxel_count and not constants.is_concentration:
        text += f" and a blood T1 of {constants.blood_t1:.4g} ms"
    return text
