"""Detecting a small, distinct region, such as a lesion, and adding it as one more source.

Such a region has too little energy to show in the singular values, and a sample of a large volume
may miss it altogether. So the residual of the selected model is computed at every voxel. A
connected group of voxels whose residuals are far larger than any others becomes a source.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.model import Model
from bss_gui.core.progress import tracked
from bss_gui.methods.arrays import subsample
from bss_gui.methods.assessment.spectrum import SpectrumAnalysis, analyse_spectrum
from bss_gui.methods.sampling.samples import Samples, draw_from
from bss_gui.methods.sampling.spikes import neighbours
from bss_gui.methods.selection.problem import SampledProblem
from bss_gui.methods.selection.selector import Evaluation, ModelSelector

MAX_OUTLIER_VOXELS = 4000  # A larger region would show in the singular values.
MAX_SEEDS = 6  # Several are tried, since the largest residuals are often vessels or moving edges.
MIN_CORE_VOXELS = 20  # A smaller group may be a cluster of hot voxels, or a vessel.
# A voxel is in the region's core, or is partly in the region, if its residual has at least these
# fractions of the region's mean residual.
CORE_FRACTION, PARTIAL_FRACTION = 0.75, 0.2
# The region's residual must be this many times the 99th percentile of all others, and its partial
# voxels at most this many times as numerous as its core. Vessels and edges have 7 times or more.
SEPARATION_FACTOR = 4.0
MIN_RESIDUAL_ENERGY = 1e-4  # A residual below 1% of the brightest value may be rounding error.
PROGRESS_LABEL = "Looking for small regions"


@dataclass(frozen=True, eq=False)
class SmallRegion:
    core: np.ndarray  # The flat positions of voxels that contain little else.
    partial: np.ndarray  # The flat positions of all voxels that contain some of the region.
    n_other_sources: int  # The number of sources in the rest of the data.


def find_small_region(problem: SampledProblem, chosen: Evaluation) -> SmallRegion | None:
    """Find a region that the selected model fits badly, if the channels allow one more source."""
    samples, basis = problem.samples, _bulk_basis(problem, chosen)
    if basis is None or basis.shape[1] >= len(basis):
        return None
    basis, weights = np.linalg.qr(basis)[0], problem.weights
    energies = _residual_energies(samples, weights, basis)
    outliers = np.flatnonzero(energies)
    if len(outliers) > MAX_OUTLIER_VOXELS:
        outliers = np.sort(
            outliers[np.argpartition(-energies[outliers], MAX_OUTLIER_VOXELS)[:MAX_OUTLIER_VOXELS]]
        )
    adjacent = neighbours(samples.data.grid, outliers)
    # The median over the neighbours suppresses isolated voxels.
    seed_scores = np.minimum(energies[outliers], np.median(energies[adjacent], axis=0))
    residuals = samples.data.samples(outliers, float)[samples.channels] * weights[:, None]
    residuals -= basis @ (basis.T @ residuals)
    for _ in range(MAX_SEEDS):
        if not seed_scores.any():
            break
        seed = residuals[:, seed_scores.argmax()]
        direction = residuals[:, seed @ residuals >= seed @ seed / 2].mean(1)
        direction /= direction @ direction
        is_core, is_partial = (
            direction @ residuals > fraction for fraction in (CORE_FRACTION, PARTIAL_FRACTION)
        )
        partial = outliers[is_partial]
        is_core[is_core] = np.isin(adjacent[:, is_core], partial).mean(0) >= 0.5
        if is_core.sum() >= max(MIN_CORE_VOXELS, len(partial) / SEPARATION_FACTOR):
            is_elsewhere = ~np.isin(samples.tiles.positions, partial)
            elsewhere = np.abs((direction * weights) @ samples.measured)[is_elsewhere]
            if len(elsewhere) and SEPARATION_FACTOR * np.quantile(elsewhere, 0.99) < 1:
                return SmallRegion(outliers[is_core], partial, basis.shape[1])
        seed_scores[seed_scores.argmax()] = seed_scores[is_partial] = 0
    return None


def with_region(
    problem: SampledProblem,
    region: SmallRegion,
    earlier: list[Evaluation],
    select: Callable[[SampledProblem], tuple[list[Evaluation], int]],
) -> tuple[SampledProblem, list[Evaluation], int]:
    """Refit the data outside the region, and append the region's mean curve as a signature.

    Returns the updated problem, the evaluations and the index of the selected one. The `earlier`
    evaluations remain as rejected candidates.
    """
    samples = problem.samples
    outside_region = samples.screening.foreground.copy()
    outside_region.flat[region.partial] = False
    new_samples, analysis = _draw_again(problem, outside_region, None)
    problem_without_region = replace(
        problem, samples=new_samples, analysis=analysis, n_sources=region.n_other_sources
    )
    evaluations, chosen = select(problem_without_region)
    base, count = evaluations[chosen].proposal, evaluations[chosen].count
    curves = samples.data.samples(problem.rng.permutation(region.core), float)[samples.channels]

    def with_curve(model: Model, region_curves: np.ndarray) -> Model:
        assert model.mixing is not None
        curve = samples.on_all_channels(region_curves.mean(1))
        return model.with_mixing(np.column_stack([model.mixing, curve / np.abs(curve).max()]))

    finding = (
        f"{source_name(count)} is a small, distinct region: {len(region.core):,} "
        f"{samples.noun} that no mixture of the other sources fits."
    )
    advice = "Look at its map: it may be a lesion, a vessel or an artefact."
    proposal = replace(
        base,
        model=with_curve(base.model, curves),
        refits=[with_curve(each, curves[:, i % 2 :: 2]) for i, each in enumerate(base.refits)],
        algorithm=f"{base.algorithm}+small-region",
        label=f"{base.label}, with a small region",
        description=f"{base.description} The last signature is the mean curve of a small "
        "connected region that the others did not fit.".strip(),
        checks=(*base.checks, Check("Small region", "note", finding, advice, (count,))),
    )
    new_samples, full_analysis = _draw_again(problem, samples.screening.foreground, region.core)
    full_analysis = replace(
        full_analysis, count=analysis.count + 1, has_flat_tail=analysis.has_flat_tail
    )
    problem = replace(problem, samples=new_samples, analysis=full_analysis)
    selector = ModelSelector(problem)
    selector.evaluate(proposal)
    rejected = [
        replace(each, rejection_reason=each.rejection_reason or "misses a small region")
        for each in earlier
    ]
    return problem, [*rejected, *selector.select()[0]], len(rejected)


def _bulk_basis(problem: SampledProblem, chosen: Evaluation) -> np.ndarray | None:
    """A weighted basis (channels, d) for the bulk of the data, or None if no source can be added.

    If the count was given, or the model is unstable, the last source may be replaced by the region.
    """
    samples, analysis, n = problem.samples, problem.analysis, chosen.count
    # An unstable source may be the region itself, of which the sample caught a few voxels.
    if problem.n_sources is None and not chosen.is_unstable:
        assert chosen.proposal.model.mixing is not None
        return chosen.proposal.model.mixing[samples.channels] * problem.weights[:, None]
    if n <= problem.known.shape[1] + 1:
        return None
    is_surplus = chosen.proposal.is_measured and n > min(
        analysis.count, problem.subspace.max_sources
    )
    if not (is_surplus or chosen.is_unstable):
        return None
    weighted = subsample(samples.measured) * problem.weights[:, None]
    return np.linalg.eigh(weighted @ weighted.T)[1][:, 1 - n :]


def _residual_energies(samples: Samples, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The energy outside an orthonormal `basis` at each flat position, or 0 at invalid voxels."""
    data, foreground = samples.data, samples.screening.foreground.ravel()
    rows = slice(None) if len(samples.channels) == data.n_channels else samples.channels
    weights = weights / np.abs(samples.measured[:, ::50] * weights[:, None]).max()
    scale, projection = weights[:, None].astype(np.float32), basis.T.astype(np.float32)
    energies = np.zeros(data.n_samples, np.float32)
    for chunk in tracked(list(data.chunks()), PROGRESS_LABEL):
        if not (valid := foreground[chunk]).any():
            continue
        values = data.samples(chunk)[rows]
        if samples.saturation_level is not None:
            valid = valid & (values.max(0) != np.float32(samples.saturation_level))
        with np.errstate(invalid="ignore", over="ignore"):
            values = values * scale
            fitted = projection @ values
            energy = np.einsum("ck,ck->k", values, values) - np.einsum("dk,dk->k", fitted, fitted)
        energies[chunk] = np.where(valid & (energy > MIN_RESIDUAL_ENERGY), energy, 0)
    return energies


def _draw_again(
    problem: SampledProblem, foreground: np.ndarray, including: np.ndarray | None
) -> tuple[Samples, SpectrumAnalysis]:
    old = problem.samples
    screening = replace(old.screening, foreground=foreground)
    samples = draw_from(old.data, screening, old.corrections, problem.seed, including)
    return samples, analyse_spectrum(samples)
