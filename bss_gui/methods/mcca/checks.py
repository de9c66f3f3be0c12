"""Plain sentences on how far an MCCA result can be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Repeatability
from bss_gui.core.words import first_few
from bss_gui.methods.mcca.candidates import MOST_NONLINEAR_SOURCES
from bss_gui.methods.mcca.choice import DEPENDENT
from bss_gui.methods.mcca.dependence import dependence_test
from bss_gui.methods.mcca.families import LINEAR
from bss_gui.methods.mcca.mixtures import Mixtures
from bss_gui.methods.mcca.trial import Trial
from bss_gui.methods.sampling.blocks import BlockLayout, mean_square_steps

FEW_SAMPLES = 2000
GROUPS = 16
MANY = 8  # Sources. Of so many, some are always alike.
UNLIKE_LOUDNESS = 1.0  # The spread, from block to block, of the log ratio of two sources' powers.
DISTINCT = 12.0  # The squared difference of two autocorrelations, over its sampling variance.


def source_count(
    data: Dataset, mixtures: Mixtures, n: int, above_noise: int, *, estimated: bool
) -> Iterator[Check]:
    topic, rank = "Source count", mixtures.rank
    if n > above_noise:
        finding = (
            f"The channels hold only {above_noise} different signals, and the rest is sensor noise "
            f"or rounding, as after an average reference. So not all {n} sources are real."
        )
        advice, surplus = f"Ask for {above_noise} sources.", tuple(range(above_noise, n))
        yield Check(topic, "warning", finding, advice, surplus, {"n_sources": above_noise})
    elif n < rank:
        kept = (mixtures.spectrum[:n] ** 2).sum() / (mixtures.spectrum**2).sum()
        finding = f"The {n} sources keep {kept:.1%} of the variance of the {rank} channels."
        if estimated and n == above_noise:
            finding += " The rest is noise."
        elif estimated and not data.is_signal:
            finding += " Further ones are faint, or do not repeat."
        advice = "If a source is missing, ask for more."
        yield Check(topic, "good" if kept > 0.9 else "note", finding, advice)


def briefly(repeats: Repeatability, data: Dataset) -> Repeatability:
    """Of a recording's many sources, name those that repeat, as most never do."""
    assert repeats.repeats is not None
    check, n = calmed(repeats.check, len(repeats.repeats), data), len(repeats.repeats)
    if check is not repeats.check:
        steady = np.flatnonzero(repeats.repeats).tolist()
        finding = (
            f"{len(steady)} of the {n} sources repeat when refitted on each half of the recording: "
            f"{first_few([source_name(i) for i in steady], MANY)}. The others change."
        )
        check = replace(check, finding=finding, sources=tuple(steady))
    return replace(repeats, check=check)


def calmed(check: Check, n: int, data: Dataset) -> Check:
    """A doubt about some of a recording's many sources is no warning about the others."""
    if check.level != "warning" or not data.is_signal or not MANY <= n > len(check.sources):
        return check
    return replace(
        check,
        level="note",
        advice="This is usual for the background activity of a recording. Judge each source "
        "that you mean to use or remove by its trace and its weights.",
        remedy={},
    )


def independence(
    sources: np.ndarray, mixtures: Mixtures, rng: np.random.Generator
) -> Iterator[Check]:
    n, n_samples = sources.shape
    if n < 2 or n_samples < FEW_SAMPLES:  # On so few, chance alone looks like dependence.
        return
    pairs, among = _pairs(dependence_test(n, mixtures, rng).scores(sources) > DEPENDENT)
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
    if candidates[0].freedom != LINEAR:
        finding = "This is the published method alone. It can take a harmonic for a source."
        advice = "Pick the components by hand, or set Model to the best of all candidates."
        level: Literal["warning", "note"] = "warning" if chosen.folds else "note"
        yield Check("Model", level, finding, advice, remedy={"variant": "best"})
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
            "linear model leaves between the sources, and also wins on samples that it was not "
            "fitted to. Each source is known only up to a rising curve."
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
    more = f" (and {len(names) - 4} more)" if len(names) > 4 else ""
    return "; ".join(names[:4]) + more, tuple(np.unique(pairs).tolist())
