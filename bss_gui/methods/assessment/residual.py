"""Checks on the residual of a linear model: its size, and whether it hides a source."""

import numpy as np

from bss_gui.core.check import Check, source_name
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
# Interpolation and magnitude noise leave systematic residuals of up to this relative amplitude.
MIN_FAINT_AMPLITUDE = 0.002
# A bias field is reported if a spatial gradient explains this fraction of the residual. Real scans
# without one reach about a third.
MIN_BIAS_FRACTION = 0.45


def residual_checks(
    explained: float,
    is_patterned: bool,
    lacks_source: bool,
    n: int,
    samples: Samples,
    analysis: SpectrumAnalysis,
) -> list[Check]:
    """The checks on explained variance and on structure in the residual."""
    topic, finding = "Variance explained", f"The sources explain {explained:.1%} of the variance."
    more = {"n_sources": n + 1} if n < analysis.unweighted.rank else {}
    if lacks_source:
        advice = f"Try {'one more source, or ' * bool(more)}a mask around the part that matters."
        variance = Check(topic, "warning", finding, advice, remedy=more)
    elif n >= len(samples.channels):
        finding = (
            "With as many sources as channels, nearly anything can be fitted, so the residual "
            "does not test the result."
        )
        return [Check("Residual", "note", finding)]
    elif explained < MIN_EXPLAINED_VARIANCE:
        advice = "The residual has no dominant pattern. If the maps look grainy, denoise them."
        variance = Check(topic, "note", finding, advice, remedy={"denoise": True})
    else:
        variance = Check(topic, "good", finding)
    if (
        analysis.count_is_known
        and analysis.count > n
        and analysis.equalised.spectrum[n] > MIN_RELATIVE_AMPLITUDE
    ):
        finding = "The residual holds more than noise: a source is missing."
        advice, remedy = f"Try {analysis.count} sources.", {"n_sources": analysis.count}
        return [variance, Check("Residual", "warning", finding, advice, remedy=remedy)]
    if is_patterned:
        finding = (
            "The residual has a pattern, so the sources describe the data only roughly. That is "
            "usual for real data."
        )
        advice = "Look at the residual map for anatomy that matters."
        return [variance, Check("Residual", "note", finding, advice)]
    return [
        variance,
        Check("Residual", "good", "The residual has no pattern: it looks like noise."),
    ]


def pattern_energy(residual: np.ndarray, errors: np.ndarray, samples: Samples) -> float:
    """The energy of the residual's first principal component, or 0 if that is only noise."""
    stride = len(errors) // 4000 + 1
    some = residual[:, ::stride]
    direction = some[:, np.argmax(errors[::stride])]
    for _ in range(10):
        direction = some @ (direction @ some)
        direction /= np.linalg.norm(direction) or 1
    leading = direction @ residual
    return (
        float(leading @ leading)
        if spatial_structure(leading, samples) > MAX_NOISE_STRUCTURE
        else 0.0
    )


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
    if not analysis.has_flat_tail or rank - n < 3:
        return []
    rest = analysis.equalised.scores(samples.values, slice(n, min(rank, n + 12)))
    rest = samples.tiles.smoothed(rest - rest.mean(1, keepdims=True)) / samples.tiles.noise_gain
    variances, directions = np.linalg.eigh(rest @ rest.T)
    independent_samples = float((samples.tiles.noise_gain**2).sum())
    edge = np.median(variances[:-1]) * marchenko_pastur_edge(len(rest), independent_samples)
    if np.count_nonzero(variances > MIN_FAINT_VARIANCE * edge) != 1:
        return []
    excess = (variances[-1] - np.median(variances[:-1])) * independent_samples / samples.count**2
    if excess < MIN_FAINT_AMPLITUDE**2 * analysis.equalised.variances[0]:
        return []
    # The source that absorbed the faint one is strong where the leftover component is.
    energy = (directions[:, -1] @ rest) ** 2
    host = int(np.argmax(sources @ (energy - energy.mean()) / (sources.std(1) + 1e-300)))
    finding = (
        f"One more faint component stands out after smoothing, mostly within {source_name(host)}, "
        "which may be two sources with similar signatures."
    )
    advice = f"Try {n + 1} sources, with denoising."
    remedy = {"n_sources": n + 1, "denoise": True}
    return [Check("Faint source", "warning", finding, advice, (host,), remedy)]


def bias_field_checks(residual: np.ndarray, samples: Samples, weights: np.ndarray) -> list[Check]:
    """Warn if the residual (channels, k) is largely the signal times a linear spatial gradient."""
    some = slice(None, None, samples.count // 4000 | 1)
    residual, values = residual[:, some], samples.measured[:, some] * weights[:, None]
    places = np.array(np.unravel_index(samples.tiles.positions[some], samples.data.grid), float)
    places -= places.mean(1, keepdims=True)
    basis = np.linalg.eigh(values @ values.T)[1][:, -3:]
    terms = ((basis.T @ values)[:, None] * places).reshape(-1, values.shape[1])
    fitted = np.linalg.lstsq(terms.T, residual.T)[0].T @ terms
    fraction = (fitted**2).sum() / (residual**2).sum()
    if fraction < MIN_BIAS_FRACTION or samples.data.is_signal:
        return []
    finding = (
        "The channels have different bias fields (smooth changes in brightness across the image), "
        "so one source may be split between maps."
    )
    advice = "Correct each channel's bias field first, or mask a smaller part."
    return [Check("Bias field", "warning", finding, advice)]
