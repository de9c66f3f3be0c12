"""Descriptions of what the preparation did, for the status line, the checks and the report."""

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections, RegistrationOutcome, RigidRegistration
from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import counted
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.result import Result
from bss_gui.methods.preparation.filters import BUTTERWORTH_ORDER

MEDIAN_POSITION = "the frames' median position"


def steps_taken(corrections: Corrections, *, weighted: bool = True) -> list[str]:
    """A few words for each step, such as "motion corrected".

    Pass `weighted=False` for a fit that did not use the noise weights.
    """
    steps = {
        "contrasts registered": corrections.registration and corrections.registration.moved_any,
        "motion corrected": corrections.motion,
        "bias fields corrected": corrections.bias_fields,
        "dark level subtracted": corrections.dark_levels is not None,
        "channels equalised": corrections.gains is not None,
        "baseline subtracted": corrections.baseline_frames,
        "filtered": corrections.filter_sections is not None,
        "photon noise allowed for": weighted and corrections.photon_noise,
        "channels weighted": weighted
        and corrections.weights is not None
        and not corrections.photon_noise,
    }
    return [words for words, taken in steps.items() if taken]


def weighting_checks(corrections: Corrections, settings: Preparation) -> tuple[Check, ...]:
    """Checks that report automatic noise weights. They apply only if the fit used them."""
    if corrections.weights is None or settings.photon_noise:
        return ()
    if corrections.photon_noise:
        finding = (
            "The noise grows with the signal, so the fit weighted the channels by their noise."
        )
        return (Check("Photon noise", "good", finding),)
    finding = (
        "The channels seem to be in unequal units, so the fit weighted them by their noise. "
        "The signatures are in the data's own units."
    )
    return (Check("Units", "good", finding),)


def methods_sentences(result: Result) -> list[str]:
    """Sentences on the preparation of a run, for a paper's methods paragraph."""
    corrections, sentences = result.corrections, correction_sentences(result.inputs)
    if corrections.gains is not None:
        sentences.append("The channels were scaled to the same mean magnitude.")
    if corrections.baseline_frames:
        frames = counted(corrections.baseline_frames, "baseline frame")
        sentences.append(f"The mean of {frames} was subtracted.")
    if result.fit.used_noise_weights:
        if corrections.photon_noise:
            sentences.append("The noise variance was taken to be proportional to the signal.")
        sentences.append(
            "For the fit only, the channels were weighted to make their noise about equal."
        )
    return sentences


def correction_sentences(inputs: Prepared) -> list[str]:
    """Sentences on the steps that turned the loaded data into the corrected data."""
    corrections, data = inputs.corrections, inputs.corrected
    sentences = []
    if n_left_out := inputs.data.n_channels - data.n_channels:
        sentences.append(
            f"{counted(n_left_out, 'channel')} {'was' if n_left_out == 1 else 'were'} left out."
        )
    sentences += _alignment_sentences(inputs)
    if motion := corrections.motion:
        frame = f"frame {inputs.kept_channels[motion.reference] + 1}"
        sentences.append(
            f"Motion was corrected by {'rigid' if motion.rigid else 'non-rigid'} registration "
            "(Lucas–Kanade optical flow on locally standardised images) to "
            f"{frame if motion.rigid else MEDIAN_POSITION}, with displacements of up to "
            f"{format_distance(motion.largest_shift, data)}."
        )
    if corrections.dark_levels is not None:
        sentences.append(f"A dark level of {format_range(corrections.dark_levels)} was subtracted.")
    if corrections.bias_fields:
        has_field = corrections.bias_fields.limits.any(1)
        names = ", ".join(np.array(data.channel_names)[has_field])
        sentences.append(
            f"Bias fields were removed from {'all channels' if has_field.all() else names} by a "
            "robust fit of a polynomial to the log ratios of pairs of voxels."
        )
    if corrections.filter_sections is not None:
        sentences.append(_describe_filters(inputs.settings))
    if n_breaks := len(corrections.filter_breaks):
        restart_text = (
            "one discontinuity" if n_breaks == 1 else f"each of {n_breaks} discontinuities"
        )
        sentences.append(f"The filters were restarted at {restart_text}.")
    return sentences


def _alignment_sentences(inputs: Prepared) -> list[str]:
    loaded, registration = inputs.data, inputs.corrections.registration
    sentences = []
    reference = loaded.channel_names[loaded.reference_channel]
    if registration:
        outcomes = [
            f"{loaded.channel_names[channel]}: {describe_registration(outcome, loaded)}"
            for channel, outcome in zip(inputs.kept_channels, registration.channels, strict=True)
            if channel != registration.reference
        ]
        sentences.append(
            f"The contrasts were registered rigidly to {reference} by maximising normalised "
            f"mutual information ({'; '.join(outcomes)})."
        )
    if any(loaded.native_images) or (registration and registration.moved_any):
        sentences.append(
            f"The images were resampled onto the grid of {reference} by a single linear "
            "interpolation."
        )
    return sentences


def describe_registration(result: RigidRegistration, data: Dataset) -> str:
    """What became of one contrast, such as "moved by 2.4 mm and 1.3°" or "already aligned"."""
    if result.outcome is not RegistrationOutcome.MOVED:
        return result.outcome.value
    return f"moved by {format_distance(result.shift_mm, data)} and {result.rotation_degrees:.1f}°"


def _describe_filters(settings: Preparation) -> str:
    butterworth = f"Butterworth of order {BUTTERWORTH_ORDER}"
    filters = [
        (f"high-pass {butterworth}", settings.high_pass),
        (f"low-pass {butterworth}", settings.low_pass),
        *(("notch", hertz) for hertz in settings.notch or ()),
    ]
    listed = "; ".join(f"{name} at {hertz:g} Hz" for name, hertz in filters if hertz)
    return f"The recording was filtered forwards and backwards ({listed})."


def format_distance(length: float, data: Dataset) -> str:
    """A displacement in millimetres, or in pixels if the data has no spacing."""
    return f"{length:.1f} {'mm' if data.spacing else 'pixels'}"


def format_range(levels: np.ndarray) -> str:
    """The range of the values, such as "98 to 103", or one number if they are all equal."""
    ends = (f"{level:.4g}" for level in (levels.min(), levels.max()))
    return " to ".join(dict.fromkeys(ends))
