"""Quality checks on multi-set canonical correlation analysis (MCCA), and notes on excluded data."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check, Level, source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Repeatability
from bss_gui.core.formatting import counted, truncated_list
from bss_gui.core.model import Model
from bss_gui.methods.assessment import list_sources
from bss_gui.methods.mcca.dependence import dependence_test
from bss_gui.methods.mcca.features import LINEAR
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.picking import MAX_NONLINEAR_SOURCES
from bss_gui.methods.mcca.selection import HIGH_DEPENDENCE, Trial
from bss_gui.methods.mcca.training_data import TrainingData
from bss_gui.methods.sampling.blocks import BlockLayout, semivariances

MIN_RELIABLE_SAMPLES = 2000  # With fewer, sampling error alone looks like dependence.
# A correct linear separation of a few sources leaves less dependence than a correct nonlinear one,
# or than the many components of a real recording, so it is held to a lower limit.
MAX_LINEAR_DEPENDENCE, FEW_SOURCES = 0.65, 3
N_GROUPS = 16  # The blocks are split into this many groups to estimate sampling variance.
MANY_SOURCES = 8  # Among this many sources of a recording, some are always alike.
# Two sources have different envelopes if the log ratio of their powers has this standard deviation
# across blocks.
MIN_ENVELOPE_DIFFERENCE = 1.0
# Two autocorrelations differ if their squared difference is this many times its sampling variance.
MIN_SEPARABILITY = 12.0
SUGGESTED_HIGH_PASS = 1.0  # Hertz.
MIN_RATE_FOR_HIGH_PASS = 20.0  # Hertz. That filter is not suggested at a lower sample rate.
MIN_KEPT_VARIANCE = 0.9  # If the sources keep less of the variance, the user is told in a note.
MAX_LISTED = 4  # A finding names this many pairs, channels or bursts, and counts the rest.


def source_count(
    data: Dataset, mixtures: Mixtures, n: int, above_noise: int, *, estimated: bool
) -> Iterator[Check]:
    """Warn if n exceeds the components above the noise, or report the variance that it keeps."""
    topic, rank = "Number of sources", mixtures.rank
    if n > above_noise:
        finding = (
            f"The channels contain only {above_noise} different signals, and the rest is sensor "
            f"noise or rounding error, as after an average reference. Some of the {n} sources are "
            "therefore noise."
        )
        advice, surplus = f"Ask for {above_noise} sources.", tuple(range(above_noise, n))
        yield Check(topic, "warning", finding, advice, surplus, {"n_sources": above_noise})
    elif n < rank:
        kept = (mixtures.spectrum[:n] ** 2).sum() / (mixtures.spectrum**2).sum()
        finding = f"The {n} sources keep {kept:.1%} of the variance of the channels."
        if estimated and n == above_noise:
            finding += " The rest is noise."
        elif estimated and not data.is_signal:
            finding += " Further sources would be faint or not reproducible."
        advice = "If a source is missing, ask for more."
        yield Check(topic, "good" if kept > MIN_KEPT_VARIANCE else "note", finding, advice)


def summarise_for_recording(agreement: Repeatability, data: Dataset) -> Repeatability:
    """For a recording with many sources, count the unstable ones and name only the first few."""
    assert agreement.is_reproducible is not None
    n = len(agreement.is_reproducible)
    check = with_recording_advice(agreement.check, n, data)
    if check is not agreement.check:
        unstable = np.flatnonzero(~agreement.is_reproducible).tolist()
        finding = (
            f"{len(unstable)} of the {n} sources are unstable when refitted on each half of the "
            f"recording: {list_sources(unstable)}."
        )
        check = replace(check, finding=finding, sources=tuple(unstable))
    return replace(agreement, check=check)


def with_recording_advice(check: Check, n: int, data: Dataset) -> Check:
    """Replace the advice of a warning that concerns only some of a recording's many sources."""
    concerns_some_of_many = n >= MANY_SOURCES and len(check.sources) < n
    if not (check.level == "warning" and data.is_signal and concerns_some_of_many):
        return check
    advice = (
        "This is usual for the background activity of a recording. Look at the trace and the "
        "channel weights of each source that you mean to use or remove."
    )
    return replace(check, advice=advice, remedy={})


def independence(
    sources: np.ndarray, mixtures: Mixtures, rng: np.random.Generator, *, is_linear: bool
) -> Iterator[Check]:
    """Warn about pairs of sources (n, samples) that are still statistically dependent."""
    n, n_samples = sources.shape
    if n < 2 or n_samples < MIN_RELIABLE_SAMPLES:
        return
    limit = MAX_LINEAR_DEPENDENCE if is_linear and n <= FEW_SOURCES else HIGH_DEPENDENCE
    scores = dependence_test(n, mixtures, rng).scores(sources)
    pair_names, involved_sources = _describe_pairs(scores > limit)
    if pair_names:
        finding = (
            f"{pair_names} still vary together, although this method assumes independent sources. "
            "They may share a cause, as the parts of a heartbeat do, or still be mixed."
        )
        other = "kernel MCCA, and compare its candidates" if is_linear else "linear MCCA"
        advice = f"Try {other}. For maps of tissue, use CAMNS."
        yield Check("Independence", "warning", finding, advice, involved_sources)


def distinct_spectra(sources: np.ndarray, layout: BlockLayout, *, refined: bool) -> Iterator[Check]:
    """Check that the sources' spectra differ, which second-order separation requires.

    A model that was `refined` by maximum likelihood can also separate sources whose power varies
    differently from block to block.
    """
    n_blocks = sources.shape[1] // layout.block_size
    if len(sources) < 2 or n_blocks < 4:
        return
    is_similar = _separability(sources, layout, min(N_GROUPS, n_blocks)) < MIN_SEPARABILITY
    if refined:
        log_powers = np.log(semivariances(sources, layout, layout.offsets()[0]) + 1e-6)
        is_similar &= (log_powers[:, None] - log_powers).std(2) < MIN_ENVELOPE_DIFFERENCE
    pair_names, involved_sources = _describe_pairs(is_similar)
    if pair_names:
        finding = (
            f"{pair_names} have nearly the same frequency spectrum. This method tells sources "
            "apart by their rhythm or texture, so these may still be mixed."
        )
        advice = (
            "Fit on more data or try other lags. If they look like noise, ask for fewer sources."
        )
        yield Check("Spectra", "warning", finding, advice, involved_sources)
    else:
        yield Check(
            "Spectra", "good", "The sources differ enough in rhythm or texture to be told apart."
        )


def _separability(sources: np.ndarray, layout: BlockLayout, n_groups: int) -> np.ndarray:
    """(n, n): the largest squared difference in autocorrelation over its sampling variance."""
    by_lag = np.array([semivariances(sources, layout, offset) for offset in layout.offsets()])
    powers = (sources.reshape(len(sources), -1, layout.block_size) ** 2).mean(2)
    starts = np.linspace(0, powers.shape[1], n_groups, endpoint=False).astype(int)
    by_lag, powers = (np.add.reduceat(rows, starts, axis=-1) for rows in (by_lag, powers))
    # Each ratio is 1 minus an autocorrelation. Its variance follows from its spread over the groups
    # of blocks, by the delta method.
    ratios = by_lag.sum(2) / (powers.sum(1) + 1e-12)
    errors = (by_lag - ratios[..., None] * powers) / (powers.mean(1, keepdims=True) + 1e-12)
    variances = errors.var(2, ddof=1) / n_groups + 1e-12
    differences = (ratios[:, :, None] - ratios[:, None]) ** 2
    return (differences / (variances[:, :, None] + variances[:, None])).max(0)


def chosen_model(candidates: Sequence[Trial], index: int, n_usable: int) -> Iterator[Check]:
    """Report which candidate was selected, and what that implies about the mixing."""
    chosen = candidates[index]
    if candidates[0].family != LINEAR:  # Only the "paper" variant fits no linear candidate.
        finding = (
            "Only the published form of kernel MCCA was fitted, and no other model. It can "
            "mistake a harmonic, such as the square of a source, for another source."
        )
        advice = "Pick the components by hand, or set Model to the best of all candidates."
        level: Level = "warning" if chosen.is_non_invertible else "note"
        yield Check("Model", level, finding, advice, remedy={"variant": "best"})
    elif chosen.model.n_sources > MAX_NONLINEAR_SOURCES:
        finding = (
            f"Nonlinear models are practical for up to {MAX_NONLINEAR_SOURCES} sources, so only "
            f"linear ones were fitted. “{chosen.name}” was kept."
        )
        yield Check("Model", "note", finding, "Ask for fewer sources to try nonlinear models.")
    elif chosen.family == LINEAR:
        finding = f"“{chosen.name}” was kept: no nonlinear model gave clearly better sources."
        yield Check("Model", "good", finding)
    else:
        linear = min(c.dependence for c in candidates if c.family == LINEAR)
        finding = (
            f"“{chosen.name}” leaves {chosen.dependence / linear:.0%} of the dependence that a "
            "linear model leaves between the sources, and also wins on samples that it was not "
            "fitted to. A source's values are in the right order, but their scale may be distorted."
        )
        advice = "This does not prove the mixing nonlinear: compare with the linear candidates."
        yield Check("Model", "note", finding, advice)
    if chosen.family != LINEAR and n_usable < MIN_RELIABLE_SAMPLES:
        finding = f"With only {n_usable:,} samples, a nonlinear model may have fitted the noise."
        yield Check("Samples", "warning", finding, "Use more data, or linear MCCA.")


def excluded_data(data: Dataset, training: TrainingData, model: Model) -> Iterator[Check]:
    """Notes on the missing values, outliers and channels that the fit left out."""
    mixtures = training.cleaned
    if missing := training.screening.missing:
        finding = (
            f"Missing values (NaN or infinity) kept {missing:,} of the samples out of the fit."
        )
        advice = "At those samples, the sources are estimated from the remaining channels, if any."
        if model.mixing is None:
            advice = "At those samples, the sources are constant."
        yield Check("Missing values", "note", finding, advice)
    if outliers := mixtures.blocks.n_outliers:
        finding = f"The fit left out {outliers:,} of its samples as extreme outliers."
        yield Check("Outliers", "note", finding, "Look for spikes or hot pixels in the mixtures.")
    constant = [data.channel_names[i] for i in np.flatnonzero(mixtures.deviations == 0).tolist()]
    if constant:
        finding = (
            "These channels are constant or mostly missing, and were not used: "
            f"{truncated_list(constant, MAX_LISTED)}."
        )
        yield Check("Constant channels", "note", finding, "Check that they were recorded.")
    varying, rank = data.n_channels - len(constant), mixtures.rank
    if rank < varying:
        finding = (
            f"The {varying} channels that vary contain only {rank} different signals: some are "
            "copies or sums of others."
        )
        yield Check("Repeated channels", "note", finding, "This does no harm.")


def drift_and_bursts(data: Dataset, training: TrainingData, model: Model) -> Iterator[Check]:
    """Notes on the drift and bursts (brief, strong artefacts) that a linear fit left out."""
    if model.mixing is None:
        return
    if training.drift:
        finding = (
            f"Slow drift makes up to {training.drift:.0%} of a channel's power. The model was "
            "fitted to a copy without the drift, and applied to the recording as it is."
        )
        if (data.sample_rate or 0) > MIN_RATE_FOR_HIGH_PASS:
            advice = "To take the drift out of the sources too, set a high-pass filter."
            yield Check("Drift", "note", finding, advice, remedy={"high_pass": SUGGESTED_HIGH_PASS})
        else:
            yield Check("Drift", "note", finding, "The sources still contain the drift.")
    if training.burst_starts:
        starts = [_format_position(data, start) for start in training.burst_starts]
        finding = (
            f"The fit left out {counted(len(training.burst_starts), 'burst')} with far more power "
            "than the rest of the recording, in the data starting at "
            f"{truncated_list(starts, MAX_LISTED)}."
        )
        yield Check("Bursts", "note", finding, "The sources are not reliable there.")


def _format_position(data: Dataset, sample: int) -> str:
    axis = data.sample_axis
    return f"{axis.at(sample):.1f} s" if data.sample_rate else axis.in_words(sample).lower()


def _describe_pairs(marked: np.ndarray) -> tuple[str, tuple[int, ...]]:
    """A list in words of the pairs marked in a boolean (n, n) array, and the sources involved."""
    pairs = np.argwhere(np.triu(marked, 1))
    names = [f"{source_name(i)} and {source_name(j)}" for i, j in pairs.tolist()]
    more = f" (and {len(names) - MAX_LISTED} more)" if len(names) > MAX_LISTED else ""
    return "; ".join(names[:MAX_LISTED]) + more, tuple(np.unique(pairs).tolist())
