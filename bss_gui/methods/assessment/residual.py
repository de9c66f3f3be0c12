"""Checks on a linear model's residual: its size, and whether it hides a source or a bias field."""

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.methods.arrays import first_component, subsample
from bss_gui.methods.assessment.spectrum import (
    MAX_NOISE_STRUCTURE,
    MIN_RELATIVE_AMPLITUDE,
    SpectrumAnalysis,
    marchenko_pastur_edge,
    spatial_structure,
)
from bss_gui.methods.sampling.samples import Samples

# If less of the variance is explained and the rest is noise, the maps look grainy.
MIN_EXPLAINED_VARIANCE = 0.9
# A smoothed residual component stands out if its variance is this many times the Marchenko–Pastur
# edge of the noise.
MIN_FAINT_VARIANCE = 1.3
# That test uses this many components beyond the sources, whose median gives the noise level.
MIN_SPARE_COMPONENTS, MAX_SPARE_COMPONENTS = 3, 12
# Interpolation and magnitude noise leave systematic residuals of up to this relative amplitude.
MIN_FAINT_AMPLITUDE = 0.002
# A bias field is reported if a spatial gradient explains this fraction of the residual. Real scans
# without one reach about a third.
MIN_BIAS_FRACTION = 0.45


def residual_checks(
    explained: float,
    n: int,
    samples: Samples,
    analysis: SpectrumAnalysis,
    *,
    is_patterned: bool,
    lacks_source: bool,
) -> list[Check]:
    """The checks on the fraction of variance that n sources explain, and on what they leave."""
    topic, finding = "Variance explained", f"The sources explain {explained:.1%} of the variance."
    if lacks_source:
        finding += " Much of the rest has structure and is not noise, so a source may be missing."
        advice, remedy = "Try a mask around the part that matters.", {}
        if n < analysis.unweighted.rank:
            advice = "Try one more source, or a mask around the part that matters."
            remedy = {"n_sources": n + 1}
        variance = Check(topic, "warning", finding, advice, remedy=remedy)
    elif n >= len(samples.channels):
        finding = (
            "With as many sources as channels, nearly any data can be fitted, so a close fit does "
            "not show that the sources are right."
        )
        return [Check("Residual", "note", finding)]
    elif explained < MIN_EXPLAINED_VARIANCE:
        advice = "If the maps look grainy, denoise them."
        variance = Check(topic, "note", finding, advice, remedy={"denoise": True})
    else:
        variance = Check(topic, "good", finding)

    subject = "The residual (the signal that the sources do not explain)"
    count = analysis.count
    has_more_components = analysis.count_is_known and count > n
    if has_more_components and analysis.equalised.spectrum[n] > MIN_RELATIVE_AMPLITUDE:
        finding = f"{subject} is more than noise, so a source is missing."
        advice = f"Try {count} sources."
        residual = Check("Residual", "warning", finding, advice, remedy={"n_sources": count})
    elif is_patterned:
        finding = f"{subject} has a pattern. That is usual for real data."
        advice = "Look at the residual map for anatomy that matters."
        residual = Check("Residual", "note", finding, advice)
    else:
        residual = Check("Residual", "good", f"{subject} looks like noise.")
    return [variance, residual]


def pattern_energy(residual: np.ndarray, squared_norms: np.ndarray, samples: Samples) -> float:
    """The energy of the residual's first principal component, or 0 if that is only noise."""
    stride = len(squared_norms) // 4000 + 1
    sampled = residual[:, ::stride]
    scores = first_component(sampled, sampled[:, np.argmax(squared_norms[::stride])], 10) @ residual
    is_noise = spatial_structure(scores, samples) <= MAX_NOISE_STRUCTURE
    return 0.0 if is_noise else float(scores @ scores)


def structured_energy(residual: np.ndarray, samples: Samples) -> float:
    """The energy of the residual (channels, k) beyond that of the white noise in it."""
    detail = samples.tiles.detail(residual)
    if not detail.size:
        return 0.0
    return float(np.vdot(residual, residual) - samples.count * (detail**2).sum(0).mean())


def faint_source_checks(
    sources: np.ndarray, samples: Samples, analysis: SpectrumAnalysis
) -> list[Check]:
    """Warn if smoothing reveals exactly one more component, in data that otherwise fits the model.

    This happens when two signatures are so alike that their difference is under the noise. Real
    tissue leaves many structured components, which say nothing about the number of sources.
    """
    n, rank = len(sources), analysis.equalised.rank
    if not analysis.has_flat_tail or rank - n < MIN_SPARE_COMPONENTS:
        return []
    spare_components = slice(n, min(rank, n + MAX_SPARE_COMPONENTS))
    leftover = analysis.equalised.scores(samples.values, spare_components)
    leftover = (
        samples.tiles.smoothed(leftover - leftover.mean(1, keepdims=True))
        / samples.tiles.noise_gain
    )
    variances, directions = np.linalg.eigh(leftover @ leftover.T)
    independent_samples = float((samples.tiles.noise_gain**2).sum())
    edge = np.median(variances[:-1]) * marchenko_pastur_edge(len(leftover), independent_samples)
    if np.count_nonzero(variances > MIN_FAINT_VARIANCE * edge) != 1:
        return []
    excess = (variances[-1] - np.median(variances[:-1])) * independent_samples / samples.count**2
    if excess < MIN_FAINT_AMPLITUDE**2 * analysis.equalised.variances[0]:
        return []
    # The source that absorbed the faint one is strong where the leftover component is.
    energy = (directions[:, -1] @ leftover) ** 2
    host = int(np.argmax(sources @ (energy - energy.mean()) / (sources.std(1) + 1e-300)))
    finding = (
        f"{source_name(host)} may be two sources with similar signatures, because smoothing "
        "reveals one more faint pattern within it."
    )
    advice = f"Try {n + 1} sources, with denoising."
    remedy = {"n_sources": n + 1, "denoise": True}
    return [Check("Faint source", "warning", finding, advice, (host,), remedy)]


def bias_field_checks(residual: np.ndarray, samples: Samples, weights: np.ndarray) -> list[Check]:
    """Warn if the residual (channels, k) is largely the signal times a linear spatial gradient."""
    data = samples.data
    if data.is_signal:
        return []
    residual, values, positions = (
        subsample(rows, 4000) for rows in (residual, samples.measured, samples.tiles.positions)
    )
    values = values * weights[:, None]
    coordinates = np.array(np.unravel_index(positions, data.grid), float)
    coordinates -= coordinates.mean(1, keepdims=True)
    scores = np.linalg.eigh(values @ values.T)[1][:, -3:].T @ values
    regressors = (scores[:, None] * coordinates).reshape(-1, len(positions))
    fitted = np.linalg.lstsq(regressors.T, residual.T)[0].T @ regressors
    if (fitted**2).sum() < MIN_BIAS_FRACTION * (residual**2).sum():
        return []
    finding = (
        "The channels seem to have different bias fields (smooth changes in brightness across the "
        "image), so one source may be split between maps."
    )
    # Bias correction cannot help if it is on already, or in a series, where it removes the same
    # field from every channel.
    if data.acquisition.is_series or samples.corrections.bias_fields:
        return [Check("Bias field", "warning", finding, "Mask a smaller part of the image.")]
    advice = "Set “Correct bias fields” to On, or mask a smaller part of the image."
    return [Check("Bias field", "warning", finding, advice, remedy={"correct_bias": True})]
