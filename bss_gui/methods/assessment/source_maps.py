"""Checks on the finished maps of any method: noise, split sources, certainty and coherence."""

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Fit
from bss_gui.methods.assessment import list_sources
from bss_gui.methods.assessment.given_model import ABSENT_TOPIC, absence_checks
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.even import spread_positions

# The checks read about this many values over all channels, within these limits on the samples.
CHECKED_VALUES, CHECKED_SAMPLES = 200_000, (2000, 10_000)
# With this fraction of noise in its variance, a map correlates at 0.88 with its noise-free self.
MAX_NOISE_FRACTION = 0.22
# A small source, such as a lesion, has little variance. It is still clear if its peak is this many
# times the noise's standard deviation.
MIN_CLEAR_PEAK = 15
# Distinct tissues in real exams have a mean membership of 0.5 to 0.9 within their own class.
MIN_CERTAINTY = 0.4
# The map of a tissue that a subject lacks is a faint haze, whose self-weighted mean is below this.
MAX_HAZE_LEVEL = 1 / 3
# A tissue of a given model is absent if it is the most probable one in fewer of the voxels.
MIN_PRESENT_FRACTION = 0.001
# In simulations, signals that share more of their power correlate with the truth at under 0.95.
MAX_SHARED_POWER = 0.15
MAX_SPECTRUM_SAMPLES = 16_384
BAND_BINS = 24  # Coherence is measured in bands of this many Fourier coefficients.
MIN_COSPECTRUM_Z = 3.0  # The significance, in standard errors, of the cospectrum in one band.
# In simulations, the detail of correctly separated maps correlates at up to 0.35.
MAX_DETAIL_CORRELATION = 0.45
DETAIL_LAG = 2  # Pixels. Interpolation correlates the noise of nearer ones.
MIN_SHARED_SAMPLES = 100  # A correlation from fewer samples could be this high by chance.
MIN_PRESENT_LEVEL = 0.05  # A source is present where it exceeds this fraction of its peak.


def check_maps(
    data: Dataset, fit: Fit, sources: np.ndarray, *, is_given: bool
) -> tuple[Check, ...]:
    """Check the maps (n, *grid). `is_given` says that the model was not fitted to this data."""
    model, rows = fit.model, sources.reshape(len(sources), -1)
    if model.mixing is None:
        return ()
    count = int(np.clip(CHECKED_VALUES // data.n_channels, *CHECKED_SAMPLES))
    positions = spread_positions(fit.foreground, data.n_samples, count)
    if model.gives_memberships:
        return _certainty_checks(rows[:, positions], is_given)
    checks = _noise_checks(data, fit, rows, positions[positions < data.n_samples - 1])
    # If the residual is only noise, similar maps may be right, as in a mixture of aligned faces.
    if model.gives_abundances and fit.patterned_residual and not data.is_signal:
        checks += _split_source_checks(rows, positions[positions < data.n_samples - DETAIL_LAG])
    if data.is_signal and not model.gives_abundances:
        checks += _coherence_checks(rows[:, :MAX_SPECTRUM_SAMPLES])
    return checks


def _noise_checks(
    data: Dataset, fit: Fit, maps: np.ndarray, positions: np.ndarray
) -> tuple[Check, ...]:
    """Warn about maps that the unmixing has filled with amplified noise.

    Two estimates of a map's noise are both upper bounds, so the smaller is used. One propagates the
    residual through the unmixing, and ignores any denoising. The other is the variation between
    neighbours in the map, which includes real texture.
    """
    mixing, weights = fit.model.mixing, np.ones(data.n_channels)
    assert mixing is not None
    if isinstance(fit.model, NonNegativeModel) and fit.model.weights is not None:
        weights = fit.model.weights
    used = mixing.any(1)
    weighted = (mixing * weights[:, None])[used]
    steps = (data.samples(positions + 1, float) - data.samples(positions, float))[used]
    steps = steps[:, np.isfinite(steps).all(0)] * weights[used, None]
    spare_channels = len(weighted) - len(maps)
    if spare_channels < 1 or not steps.size:
        return ()
    unmixing = np.linalg.pinv(weighted)
    residual = steps - weighted @ (unmixing @ steps)
    propagated = (unmixing**2).sum(1) * (residual**2).sum(0).mean() / (2 * spare_channels)
    values, next_values = (maps[:, i].astype(float) for i in (positions, positions + 1))
    noise = np.minimum(propagated, ((next_values - values) ** 2).mean(1) / 2)
    fractions = noise / np.maximum(values.var(1), np.finfo(float).tiny)
    absent = {i for check in fit.checks if check.topic == ABSENT_TOPIC for i in check.sources}
    noisy = tuple(
        i
        for i in np.flatnonzero(fractions > MAX_NOISE_FRACTION).tolist()
        if i not in absent and np.abs(maps[i]).max() < MIN_CLEAR_PEAK * np.sqrt(noise[i])
    )
    if not noisy:
        return ()
    finding = f"Much of the variation in {list_sources(noisy, fractions.clip(0, 1))} is noise."
    advice = "Denoise the sources, or rely only on their averages over large regions."
    return (Check("Noise", "warning", finding, advice, noisy, {"denoise": True}),)


def _detail_correlations(maps: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """(n, n): the correlation of two maps' local differences, where both sources are present."""
    values, next_values = (maps[:, i].astype(float) for i in (positions, positions + DETAIL_LAG))
    levels = MIN_PRESENT_LEVEL * values.max(1, keepdims=True, initial=0)
    is_present = (np.minimum(values, next_values) > levels).astype(float)
    detail = (next_values - values) * is_present
    energies = detail**2 @ is_present.T
    correlations = detail @ detail.T / np.maximum(np.sqrt(energies * energies.T), 1e-300)
    return np.triu(correlations * (is_present @ is_present.T >= MIN_SHARED_SAMPLES), 1)


def _split_source_checks(maps: np.ndarray, positions: np.ndarray) -> tuple[Check, ...]:
    """Warn about pairs of abundance maps that have the same fine detail.

    Unrelated sources have unrelated detail, and tissues that compete for space have opposite
    detail. The parts of one source whose signature varies across the image rise and fall together.
    """
    pairs = np.argwhere(_detail_correlations(maps, positions) > MAX_DETAIL_CORRELATION)
    if not (sources := tuple(np.unique(pairs).tolist())):
        return ()
    finding = (
        f"The same fine detail appears in {list_sources(sources)}. One tissue may be split between "
        "these maps, unless the sources truly have the same shape."
    )
    advice = "Look at the maps together. If they show the same structure, try fewer sources."
    return (Check("Shared detail", "warning", finding, advice, sources),)


def _certainty_checks(memberships: np.ndarray, is_given: bool) -> tuple[Check, ...]:
    """Warn about classes whose mean membership in their own voxels is low."""
    totals = memberships.sum(1, dtype=float)
    is_sampled = totals >= 1  # A class that is too small to be in the sample cannot be assessed.
    labels = np.where(memberships.any(0), memberships.argmax(0), -1)
    in_class = [row[labels == index] for index, row in enumerate(memberships)]
    sizes = np.array(list(map(len, in_class)))
    # A map that is nowhere the largest has no class, and is judged by its peak.
    pairs = zip(in_class, memberships, strict=True)
    certainty = np.array([own.mean() if own.size else row.max(initial=0) for own, row in pairs])
    is_haze = is_sampled & ((memberships**2).sum(1) < MAX_HAZE_LEVEL * totals)
    is_absent = is_haze & is_given & (sizes < MIN_PRESENT_FRACTION * sizes.sum())
    checks = absence_checks(is_absent)
    is_uncertain = is_sampled & (certainty < MIN_CERTAINTY) & ~is_absent
    if uncertain := tuple(np.flatnonzero(is_uncertain).tolist()):
        finding = (
            "The membership is low even in the voxels that belong most to "
            f"{list_sources(uncertain, certainty, '.2f')}; the number is its average there, out "
            "of 1. Such a tissue shares its voxels with a similar one, so its volume is uncertain."
        )
        advice = "If it matters to you, click on it with Add tissue in the Regions tab."
        checks += (Check("Certainty", "warning", finding, advice, uncertain),)
    return checks


def _coherence_checks(signals: np.ndarray) -> tuple[Check, ...]:
    """Warn about signals that contain the same activity in phase, as unseparated mixtures do.

    Such signals are uncorrelated overall, but correlated with opposite signs in different bands.
    """
    n, length = signals.shape
    n_bands = length // 2 // BAND_BINS
    if n < 2 or n_bands < 4:
        return ()
    spectra = np.fft.rfft(signals)[:, 1 : n_bands * BAND_BINS + 1]
    spectra /= np.maximum(np.linalg.norm(spectra, axis=1, keepdims=True), 1e-30)
    bands = spectra.reshape(n, n_bands, BAND_BINS).swapaxes(0, 1)
    cospectra = np.abs((bands @ bands.conj().swapaxes(1, 2)).real)
    # The variance comes from each bin's power, so that one spectral line is never significant.
    powers = np.abs(bands) ** 2
    is_significant = cospectra**2 > MIN_COSPECTRUM_Z**2 * (powers @ powers.swapaxes(1, 2)) / 2
    shared = ((cospectra * is_significant).sum(0) * (1 - np.eye(n))).max(1)
    if not (coherent := tuple(np.flatnonzero(shared > MAX_SHARED_POWER).tolist())):
        return ()
    finding = (
        f"Part of the activity in {list_sources(coherent, shared)} also appears in another source. "
        "They may still be mixed, or have a common cause."
    )
    advice = "Inspect them together, and compare with another method."
    return (Check("Coherence", "warning", finding, advice, coherent),)
