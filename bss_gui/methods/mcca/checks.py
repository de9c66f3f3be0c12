"""Plain sentences on how far an MCCA result can be trusted."""

from collections.abc import Iterator, Sequence

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.methods.mcca.candidates import MOST_NONLINEAR_SOURCES
from bss_gui.methods.mcca.choice import DEPENDENT, LINEAR
from bss_gui.methods.mcca.dependence import make_judge
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.trial import Trial
from bss_gui.methods.sampling.blocks import BlockLayout, mean_square_steps

FEW_SAMPLES = 2000
GROUPS = 16
UNLIKE_LOUDNESS = 1.0  # The spread, from block to block, of the log ratio of two sources' powers.
DISTINCT = 12.0  # The squared difference of two autocorrelations, over its sampling variance.


def left_out(mixtures: Mixtures, names: Sequence[str]) -> Iterator[Check]:
    if mixtures.n_not_finite:
        finding = f"NaN or infinity kept {mixtures.n_not_finite:,} of the samples out of the fit."
        yield Check("Missing values", "note", finding, "The sources are at rest there.")
    if mixtures.n_outliers:
        finding = (
            f"The fit left out {mixtures.n_outliers:,} of its samples as far beyond all others."
        )
        yield Check("Outliers", "note", finding, "Look for spikes or hot pixels in the mixtures.")
    constant = [names[i] for i in np.flatnonzero(mixtures.deviations == 0).tolist()]
    if constant:
        finding = f"Constant or mostly missing, and so not used: {_listed(constant)}."
        yield Check("Constant channels", "note", finding, "Check that they were recorded.")
    varying, rank = len(names) - len(constant), mixtures.rank
    if rank < varying:
        finding = (
            f"The {varying} channels that vary hold only {rank} different signals: some are "
            "copies or sums of others."
        )
        yield Check("Repeated channels", "note", finding, "This does no harm.")


def source_count(mixtures: Mixtures, n: int, *, estimated: bool) -> Iterator[Check]:
    rank = mixtures.rank
    if n < rank:
        kept = (mixtures.spectrum[:n] ** 2).sum() / (mixtures.spectrum**2).sum()
        finding = (
            f"The {'estimate' if estimated else 'choice'} of {n} sources keeps {kept:.1%} of the "
            f"variance of the {rank} channels."
        )
        advice = "If a source is missing, ask for more."
        yield Check("Source count", "good" if kept > 0.9 else "note", finding, advice)


def independence(
    sources: np.ndarray, mixtures: Mixtures, rng: np.random.Generator
) -> Iterator[Check]:
    n, n_samples = sources.shape
    if n < 2 or n_samples < FEW_SAMPLES:  # On so few, chance alone looks like dependence.
        return
    pairs, among = _pairs(make_judge(n, mixtures, rng).dependence(sources) > DEPENDENT)
    if pairs:
        finding = (
            f"{pairs} still depend strongly on each other. They may share a cause, as the "
            "parts of a heartbeat do, or this model has not undone the mixing."
        )
        advice = "Compare the candidates of kernel MCCA. For maps of tissue, use CAMNS."
        yield Check("Independence", "warning", finding, advice, among)


def distinct_spectra(sources: np.ndarray, layout: BlockLayout, *, refined: bool) -> Iterator[Check]:
    """Lags tell sources apart only if their spectra differ. Refinement can also use loudness."""
    n_blocks = sources.shape[1] // layout.block_size
    if len(sources) < 2 or n_blocks < 4:
        return
    alike = _separability(sources, layout, min(GROUPS, n_blocks)) < DISTINCT
    if refined:
        levels = np.log(mean_square_steps(sources, layout, layout.offsets()[0]) + 1e-6)
        alike &= (levels[:, None] - levels).std(2) < UNLIKE_LOUDNESS
    pairs, among = _pairs(alike)
    if pairs:
        finding = (
            f"{pairs} have nearly the same spectrum, so they may still be mixtures of each other."
        )
        advice = "Fit on more data or try other lags. If they look like noise, ask for fewer."
        yield Check("Spectra", "warning", finding, advice, among)
    else:
        yield Check("Spectra", "good", "The sources differ enough in structure to be told apart.")


def _separability(sources: np.ndarray, layout: BlockLayout, n_groups: int) -> np.ndarray:
    """For each two sources, how much their autocorrelations differ, against chance."""
    steps = np.array([mean_square_steps(sources, layout, shift) for shift in layout.offsets()])
    powers = (sources.reshape(len(sources), -1, layout.block_size) ** 2).mean(2)
    starts = np.linspace(0, powers.shape[1], n_groups, endpoint=False).astype(int)
    steps, powers = (np.add.reduceat(rows, starts, axis=-1) for rows in (steps, powers))
    overall = steps.sum(2) / (powers.sum(1) + 1e-12)
    errors = (steps - overall[..., None] * powers) / (powers.mean(1, keepdims=True) + 1e-12)
    variances = errors.var(2, ddof=1) / n_groups + 1e-12
    differences = (overall[:, :, None] - overall[:, None]) ** 2
    return (differences / (variances[:, :, None] + variances[:, None])).max(0)


def chosen_model(candidates: Sequence[Trial], index: int, n_usable: int) -> Iterator[Check]:
    chosen = candidates[index]
    if len(candidates) == 1:
        finding = "This is the published method alone. It can take a harmonic for a source."
        advice = "Pick the components by hand, or set Model to the best of all candidates."
        yield Check("Model", "warning" if chosen.folds else "note", finding, advice)
    elif chosen.model.n_sources > MOST_NONLINEAR_SOURCES:
        finding = (
            f"Nonlinear models are practical for up to {MOST_NONLINEAR_SOURCES} sources, so only "
            f"linear ones were fitted. “{chosen.name}” was kept."
        )
        yield Check("Model", "note", finding, "Ask for fewer sources to try nonlinear models.")
    elif chosen.freedom == LINEAR:
        finding = f"“{chosen.name}” was kept: no nonlinear model gave clearly better sources."
        yield Check("Model", "good", finding)
    else:
        linear = min(c.dependence for c in candidates if c.freedom == LINEAR)
        finding = (
            f"“{chosen.name}” leaves {chosen.dependence / linear:.0%} of the dependence that a "
            "linear model leaves between the sources. Each is known only up to a rising curve."
        )
        advice = "This does not prove the mixing nonlinear: compare with the linear candidates."
        yield Check("Model", "note", finding, advice)
    if chosen.freedom != LINEAR and n_usable < FEW_SAMPLES:
        finding = f"{n_usable:,} samples are few for a nonlinear model, which may follow chance."
        yield Check("Samples", "warning", finding, "Use more data, or linear MCCA.")


def _pairs(marked: np.ndarray) -> tuple[str, tuple[int, ...]]:
    """The marked pairs of sources in words, and the sources that are in any of them."""
    pairs = np.argwhere(np.triu(marked, 1))
    names = [f"{source_name(i)} and {source_name(j)}" for i, j in pairs.tolist()]
    return _listed(names, "; "), tuple(np.unique(pairs).tolist())


def _listed(items: Sequence[str], separator: str = ", ") -> str:
    more = f" (and {len(items) - 4} more)" if len(items) > 4 else ""
    return separator.join(items[:4]) + more
