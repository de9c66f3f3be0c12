"""A measurement in the words of a paper's methods paragraph."""

from collections.abc import Callable

from bss_gui.core.words import counted
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.workflow.measure.assumptions import takes_b1
from bss_gui.workflow.measure.measurement import Measurement, MeasureSetup

Cite = Callable[[str], int]
"""Takes a reference, and returns its number in the list."""

_REFERENCES = {
    "tofts": "P. S. Tofts et al. Estimating kinetic parameters from dynamic contrast-enhanced "
    "T1-weighted MRI of a diffusable tracer: standardized quantities and symbols. Journal of "
    "Magnetic Resonance Imaging 10(3), 223–232, 1999.",
    "patlak": "C. S. Patlak, R. G. Blasberg and J. D. Fenstermacher. Graphical evaluation of "
    "blood-to-brain transfer constants from multiple-time uptake data. Journal of Cerebral Blood "
    "Flow and Metabolism 3(1), 1–7, 1983.",
    "parker": "G. J. M. Parker et al. Experimentally-derived functional form for a "
    "population-averaged high-temporal-resolution arterial input function for dynamic "
    "contrast-enhanced MRI. Magnetic Resonance in Medicine 56(5), 993–1000, 2006.",
    "mouridsen": "K. Mouridsen et al. Bayesian estimation of cerebral perfusion using a "
    "physiological model of microvasculature. NeuroImage 33(2), 570–579, 2006.",
    "le_bihan": "D. Le Bihan et al. Separation of diffusion and perfusion in intravoxel "
    "incoherent motion MR imaging. Radiology 168(2), 497–505, 1988.",
    "barral": "J. K. Barral et al. A robust methodology for in vivo T1 mapping. Magnetic "
    "Resonance in Medicine 64(4), 1057–1067, 2010.",
    "deoni": "S. C. L. Deoni, B. K. Rutt and T. M. Peters. Rapid combined T1 and T2 mapping using "
    "gradient recalled acquisition in the steady state. Magnetic Resonance in Medicine 49(3), "
    "515–526, 2003.",
}
# What was done, by model or else by the kind of axis, and the reference that its "[]" stands for.
_FITS = {
    "t2": ("{label} was fitted to {n} echoes as a mono-exponential decay{floor}.", None),
    "inversion_time": (
        "T1 was fitted to {n} inversion times with three parameters and restored polarity [].",
        "barral",
    ),
    "flip_angle": (
        "T1 was fitted to spoiled gradient echoes at {n} flip angles [], with TR {tr:.4g} ms.",
        "deoni",
    ),
    "repetition_time": ("T1 was fitted to {n} repetition times as a saturation recovery.", None),
    "adc": (
        "ADC was fitted as a mono-exponential decay over {n} images with b up to {last:.4g} "
        "s/mm², after taking the geometric mean of those with equal b.",
        None,
    ),
    "ivim": (
        "D, f and D* were fitted together to {n} images with b up to {last:.4g} s/mm², with the "
        "intravoxel incoherent motion model [].",
        "le_bihan",
    ),
    "uptake": (
        "Arrival, time to peak, upslope, peak, wash-out and area were read off the first clear "
        "peak of each curve, with {baseline} as the baseline.",
        None,
    ),
    "tofts": ("The Tofts model [] was fitted by non-negative least squares.", "tofts"),
    "extended-tofts": (
        "The extended Tofts model [] was fitted by non-negative least squares.",
        "tofts",
    ),
    "patlak": ("The Patlak model [] was fitted by non-negative least squares.", "patlak"),
    "dsc": (
        "Relative blood volume, flow and mean transit time were fitted with a delay in each "
        "voxel and gamma-distributed transit times [] of shape {shape:g}, without leakage "
        "correction.",
        "mouridsen",
    ),
}


def methods_text(measurement: Measurement, cite: Cite) -> str:
    setup, request, constants = measurement.setup, measurement.request, measurement.setup.constants
    contrast = SIGNAL_MODELS[request.model].contrast
    sentences = [_conversion(setup), _artery(setup, cite)] if contrast else []
    text, reference = _FITS.get(request.model) or _FITS[setup.axis_kind]
    text = text.format(
        label=measurement.label,
        n=len(setup.channels),
        last=setup.axis_values[-1],
        tr=constants.repetition_time,
        baseline=counted(constants.baseline_frames or 1, "frame"),
        shape=constants.transit_shape,
        floor=", with a noise floor where the decay reached one" * (len(setup.channels) > 4),
    )
    sentences.append(text.replace("[]", f"[{cite(_REFERENCES[reference])}]") if reference else text)
    if setup.axis_kind == "inversion_time" and constants.look_locker:
        sentences.append("The Look-Locker correction was applied.")
    if takes_b1(request, setup.axis_kind):
        sentences.append(f"Flip angles were {'not ' * (request.b1_map is None)}corrected for B1.")
    if contrast == "t1" and constants.fit_delay:
        sentences.append("A delay from the artery was fitted in each voxel.")
    elif contrast == "t1":
        sentences.append(f"The delay from the artery was {constants.delay:.3g} s in all voxels.")
    sentences.append(
        "Voxels without a change above the noise, or whose fit was undetermined or on a bound, "
        "were left blank. A source's values are those of its signature and a region's those of "
        "its mean curve, each with one standard deviation from a parametric bootstrap."
    )
    return " ".join(filter(None, sentences))


def _conversion(setup: MeasureSetup) -> str:
    c, request = setup.constants, setup.request
    baseline = f"a baseline of {counted(c.baseline_frames or 1, 'frame')}"
    if c.is_concentration:
        return "The data were taken as concentration."
    if SIGNAL_MODELS[request.model].contrast == "susceptibility":
        echo = f" and TE {c.echo_time:.4g} ms" if c.echo_time else ""
        return f"Signal was converted to the change in R2*, with {baseline}{echo}."
    t1 = f"a tissue T1 of {c.t10:.4g} ms" if request.t10_map is None else "a T1 map"
    return (
        "Signal was converted to concentration with the spoiled gradient echo equation, TR "
        f"{c.repetition_time:.4g} ms, a flip angle of {c.flip_angle:.4g}°, {t1}, a relaxivity of "
        f"{c.relaxivity:.3g} /mM/s and {baseline}."
    )


def _artery(setup: MeasureSetup, cite: Cite) -> str:
    c, request = setup.constants, setup.request
    if request.artery == "curve":
        return "The arterial input function was a given curve."
    assumed = [f"a haematocrit of {c.haematocrit:.3g}"]
    if setup.artery_voxels is None:
        origin = (
            f"Parker's population curve [{cite(_REFERENCES['parker'])}] for {c.dose:.3g} mmol/kg, "
            "shifted to the arrival of the bolus"
        )
        origin += " (the artery in the images peaked too low)" * (request.artery == "sources")
    else:
        count = int(setup.artery_voxels.sum())
        origin = f"the mean of a region of {counted(count, 'voxel')}"
        if request.artery == "sources":
            origin = f"the mean of the {count} strongest voxels of the arterial source"
        if request.artery == "sources" and request.model == "dsc":
            origin = f"the mean of the {count} voxels with the strongest first pass"
        assumed += [f"a blood T1 of {c.blood_t1:.4g} ms"] * (not c.is_concentration)
    leaks = SIGNAL_MODELS[request.model].contrast == "t1"
    return f"The arterial input function was {origin}{(', with ' + ' and '.join(assumed)) * leaks}."
