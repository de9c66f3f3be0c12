"""Tracer kinetics of dynamic contrast-enhanced (DCE) MRI: C = Ktrans (Cp ∗ exp(-kep t)) + vp Cp.

Cp is the arterial input function (AIF). The full equation is the extended Tofts model. The Tofts
model sets vp to 0, and the Patlak model sets kep to 0.
"""

from typing import Any

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.methods.quantities.baseline import temporal_noise
from bss_gui.methods.quantities.constants import SATURATION
from bss_gui.methods.quantities.dynamic import (
    PerfusionModel,
    aif_text,
    baseline_text,
    most_enhancing,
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
from bss_gui.methods.quantities.rate_table import RateTable, log_rates
from bss_gui.methods.quantities.signal_model import Cite, FitContext, FitOptions
from bss_gui.methods.quantities.t1_weighting import (
    T1Contrast,
    b1_text,
    excitation_tr,
    sequence_in_files,
    unsupported_sequence,
)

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
DELAY_STRIDE = 8  # The search starts with every 8th delay.
# A delay for the whole scan is used only if it reduces the residual by this fraction, and is at
# least this many seconds. Shorter ones arise from interpolating the AIF between the frames.
MIN_DELAY_IMPROVEMENT, MIN_DELAY = 0.02, 1.0
MAX_DELAY_RESIDUAL = 0.5  # Curves with more of their variance unexplained do not count towards it.
MAX_FRAMES_FOR_DELAY = 200  # Longer series are subsampled to find it, which is faster.
# The range of the highest tissue concentration as a fraction of the AIF's peak. Outside it, the two
# are in different units.
MIN_PEAK_RATIO, MAX_PEAK_RATIO = 1.2e-3, 5.0


class DceModel(PerfusionModel):
    contrast = T1Contrast()
    min_axis_values = 5
    has_backflux = True  # Whether kep is fitted.
    has_plasma_term = True  # Whether vp is fitted.
    reference = TOFTS_REFERENCE

    def constants_in_files(self, acquisition: Acquisition) -> dict[str, Any]:
        return sequence_in_files(acquisition) | {
            "repetition_time": excitation_tr(acquisition),
            "flip_angle": acquisition.constant("flip_angle"),
            "field_strength": acquisition.constant("field_strength"),
        }

    def check_sequence(self, acquisition: Acquisition, options: FitOptions) -> None:
        is_stated_by_user = options.constants.is_concentration or options.constants.sequence
        if not is_stated_by_user and (description := unsupported_sequence(acquisition)):
            raise BssError(
                f"The files describe {description}, and there is no signal model that converts "
                "this sequence to concentration. Measure Uptake instead or, if the scan is a "
                "spoiled gradient echo or a saturation recovery, choose that as the Sequence "
                "(sequence)."
            )

    def keywords_in_use(self, options: FitOptions) -> set[str]:
        used = {"artery", "fit_delay", "is_concentration"}
        if not options.constants.is_concentration:
            used |= {"sequence", "field_strength", "t10", "relaxivity", "baseline_frames"}
            if options.constants.sequence == SATURATION:
                used.add("saturation_delay")
            else:
                used |= {"repetition_time", "flip_angle", "b1"}
            if options.aif_is_in_images:
                used.add("blood_t1")
        if options.aif_origin != "curve":
            used |= {"haematocrit", "dose"}
        if not options.constants.fit_delay:
            used.add("delay")
        return used

    def checks(self, context: FitContext) -> list[Check]:
        checks, interval = [], float(np.median(np.diff(context.axis)))
        if interval > MAX_FRAME_INTERVAL:
            finding = (
                f"The frames are {interval:.3g} s apart, which is too slow to follow the first "
                "pass of the bolus. Ktrans may be off by 20 to 50%."
            )
            checks.append(Check("Frames", "note", finding))
        if not (context.constants.sequence or context.constants.is_concentration):
            finding = "The files do not state the sequence, so a spoiled gradient echo was assumed."
            advice = "For cardiac first-pass perfusion, choose saturation recovery."
            checks.append(Check("Sequence", "note", finding, advice))
        return checks

    def calibrate(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        if not context.constants.is_concentration and _darkens(curves):
            raise BssError(
                f"{self.label} needs a sequence in which the contrast agent brightens the image, "
                "but this one darkens. Choose DSC for a T2*-weighted series. There is no signal "
                "model for an inversion recovery."
            )
        return super().calibrate(context, curves, voxels)

    def calibrate_with_aif(
        self, context: FitContext, curves: np.ndarray, voxels: VoxelParameters
    ) -> FitContext:
        assert context.aif
        if context.constants.is_concentration:
            _check_same_unit(curves, context.aif)
        if context.constants.delay is not None or context.constants.fit_delay:
            return context
        concentrations = self.calibration_curves(context, curves, voxels)
        frames = slice(None, None, len(curves) // MAX_FRAMES_FOR_DELAY + 1)
        fitter = DceFitter(self, context.axis[frames], context.aif, delay=None)
        return context.with_constants(delay=fitter.common_delay(concentrations[frames]))

    def fitter(self, context: FitContext) -> Fitter:
        assert context.aif
        delay = None if context.constants.fit_delay else context.constants.delay
        fitter = DceFitter(self, context.axis, context.aif, delay)
        return self.contrast.signal_fitter(fitter, context.constants)

    def methods_text(self, context: FitContext, cite: Cite) -> str:
        constants, name = context.constants, self.label.replace("Extended", "extended")
        sentences = [
            _conversion_text(context),
            f"The arterial input function was {_aif_text(context, cite)}.",
            f"The {name} model [{cite(self.reference)}] was fitted by non-negative least squares.",
        ]
        if "b1" in self.keywords_in_use(context):
            sentences.append(b1_text(context))
        if constants.fit_delay:
            sentences.append("An arterial delay was fitted in each voxel.")
        else:
            sentences.append(f"The arterial delay was {constants.delay:.3g} s in all voxels.")
        return " ".join(sentences)


class ToftsModel(DceModel):
    name = "tofts"
    label = "Tofts"
    help = "Ktrans, kep and ve, for tissue with few vessels."
    has_plasma_term = False


class ExtendedToftsModel(DceModel):
    name = "extended-tofts"
    label = "Extended Tofts"
    help = "Ktrans, kep, ve and vp, for most tumours."
    min_axis_values = 6


class PatlakModel(DceModel):
    name = "patlak"
    label = "Patlak"
    help = "Ktrans and vp, for tissue with low permeability."
    has_backflux = False
    reference = PATLAK_REFERENCE


class DceFitter:
    """Fits concentration curves. If `delay` is None, a delay is fitted for each curve."""

    def __init__(
        self, model: DceModel, seconds: np.ndarray, aif: InputFunction, delay: float | None
    ) -> None:
        is_fitted = {
            Quantity("ktrans", "Ktrans", "1/min"): True,
            Quantity("kep", "kep", "1/min"): model.has_backflux,
            Quantity("ve", "ve", is_derived=True): model.has_backflux,
            Quantity("vp", "vp"): model.has_plasma_term,
            Quantity("delay", "Delay", "s"): delay is None,
        }
        self.quantities = tuple(quantity for quantity, used in is_fitted.items() if used)
        self._parameter_count = sum(not quantity.is_derived for quantity in self.quantities)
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
        well_fitted = fit.rss < MAX_DELAY_RESIDUAL * total_sum_of_squares(curves)
        if not well_fitted.any():
            return 0.0
        median_variant = int(np.median(fit.variant[well_fitted]))
        zero_delay_variant = int(np.abs(DELAYS).argmin())
        delayed_rss = self._table.fit(curves[:, well_fitted], median_variant).rss
        undelayed_rss = self._table.fit(curves[:, well_fitted], zero_delay_variant).rss
        is_better = np.median(delayed_rss / undelayed_rss) < 1 - MIN_DELAY_IMPROVEMENT
        delay = float(DELAYS[median_variant])
        return delay if is_better and abs(delay) >= MIN_DELAY else 0.0


def _darkens(curves: np.ndarray) -> bool:
    """Whether the mean of a scan's curves, (frames, n), falls clearly further than it rises."""
    mean = curves.mean(1)
    baseline = np.median(mean[:3])
    fall, rise = baseline - mean.min(), mean[2:].max() - baseline
    return bool(fall > max(2 * rise, 0.1 * abs(baseline), 10 * float(temporal_noise(mean))))


def _check_same_unit(concentrations: np.ndarray, aif: InputFunction) -> None:
    tissue_peak = most_enhancing(concentrations).mean(1).max()
    if tissue_peak > 0 and not MIN_PEAK_RATIO < tissue_peak / aif.plasma.max() < MAX_PEAK_RATIO:
        raise BssError(
            f"The tissue peaks at {tissue_peak:.3g} and the AIF at {aif.plasma.max():.3g}, so they "
            "seem to be in different units, such as µM and mM. Give both concentrations in mM."
        )


def _conversion_text(context: FitContext) -> str:
    constants = context.constants
    if constants.is_concentration:
        return "The data were taken as concentration."
    t1 = "a T1 map" if context.has_t10_map else f"a tissue T1 of {constants.t10:.4g} ms"
    if constants.sequence == SATURATION:
        equation = f"saturation recovery equation, a delay of {constants.saturation_delay:.4g} ms"
    else:
        equation = (
            f"spoiled gradient echo equation, TR {constants.repetition_time:.4g} ms, a flip angle "
            f"of {constants.flip_angle:.4g}°"
        )
    return (
        f"Signal was converted to concentration with the {equation}, {t1}, a "
        f"relaxivity of {constants.relaxivity:.3g} /mM/s and a baseline of "
        f"{baseline_text(context)}."
    )


def _aif_text(context: FitContext, cite: Cite) -> str:
    constants = context.constants
    text = aif_text(context, "strongest voxels of the arterial source")
    if context.aif_origin == "curve":
        return text
    if not context.aif_voxel_count:  # Parker's curve was chosen, or replaced a measured one.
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
