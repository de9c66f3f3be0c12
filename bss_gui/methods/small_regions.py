"""A small region of its own kind, such as a lesion, as one more source.

It holds too little of the signal to show in the spectrum, and a draw from a large volume may miss
it altogether. So every voxel is tested against the chosen signatures, and a connected group that
they fit far worse than any other voxels is added.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.model import Model
from bss_gui.core.progress import tracked
from bss_gui.methods.assessment.spectrum import Analysis, analyse
from bss_gui.methods.judge import CandidateJudge, Entry
from bss_gui.methods.problem import Problem
from bss_gui.methods.sampling.samples import Samples, draw_from
from bss_gui.methods.sampling.spikes import neighbours

WORST_KEPT = 4000  # A region with more voxels than this shows in the spectrum.
TRIES = 6  # The very worst misfits are often vessels or moving edges.
FEWEST = 20  # Fewer voxels may be a clump of hot ones, or a vessel.
# Voxels with these shares of the region's misfit are its core, and are touched by it.
CORE, TOUCHED = 0.75, 0.2
# A region's misfit is this many times the 99th percentile of all others', and it touches at most
# this many times its core. Vessels and edges that reach the first fade out over 7 times or more.
APART = 4.0
ROUNDING = 1e-4  # Of the brightest value squared: a misfit under 1% of it is none.
STEP = "Looking for small regions"


@dataclass(frozen=True, eq=False)
class SmallRegion:
    core: np.ndarray  # Flat positions that hold little else.
    touched: np.ndarray  # Those that hold any of it.
    others: int  # The number of sources in the rest of the data.


def misfit_region(problem: Problem, chosen: Entry) -> SmallRegion | None:
    """The region that the chosen signatures miss, if there is one and room for its source."""
    samples, basis = problem.samples, _explained(problem, chosen)
    if basis is None or basis.shape[1] >= len(basis):
        return None
    basis, weights = np.linalg.qr(basis)[0], problem.weights
    misfit = _misfit(samples, weights, basis)
    worst = np.flatnonzero(misfit)
    if len(worst) > WORST_KEPT:
        worst = np.sort(worst[np.argpartition(-misfit[worst], WORST_KEPT)[:WORST_KEPT]])
    beside = neighbours(samples.data.grid, worst)
    connected = np.minimum(misfit[worst], np.median(misfit[beside], axis=0))
    left = samples.data.samples(worst, float)[samples.live] * weights[:, None]
    left -= basis @ (basis.T @ left)
    for _ in range(TRIES):
        if not connected.any():
            break
        seed = left[:, connected.argmax()]
        direction = left[:, seed @ left >= seed @ seed / 2].mean(1)
        direction /= direction @ direction
        is_core, is_touched = (direction @ left > share for share in (CORE, TOUCHED))
        touched = worst[is_touched]
        is_core[is_core] = np.isin(beside[:, is_core], touched).mean(0) >= 0.5
        if is_core.sum() >= max(FEWEST, len(touched) / APART):
            others = ((direction * weights) @ samples.measured)[
                ~np.isin(samples.tiles.positions, touched)
            ]
            if len(others) and APART * np.quantile(np.abs(others), 0.99) < 1:
                return SmallRegion(worst[is_core], touched, basis.shape[1])
        connected[connected.argmax()] = connected[is_touched] = 0
    return None


def with_region(
    problem: Problem,
    region: SmallRegion,
    earlier: list[Entry],
    heard: Callable[[Problem], CandidateJudge],
) -> tuple[Problem, list[Entry], int]:
    """Fit the rest of the data again without the region, and add the region's mean curve.

    The `earlier` entries stay among the candidates.
    """
    samples = problem.samples
    rest = samples.survey.foreground.copy()
    rest.flat[region.touched] = False
    drawn, analysis = _redrawn(problem, rest, None)
    without = replace(problem, samples=drawn, analysis=analysis, n_sources=region.others)
    entries, chosen = heard(without).verdict()
    base, count = entries[chosen].proposal, entries[chosen].count
    curves = samples.data.samples(problem.rng.permutation(region.core), float)[samples.live]

    def with_curve(model: Model, some: np.ndarray) -> Model:
        assert model.mixing is not None
        curve = samples.on_all_channels(some.mean(1))
        return model.with_mixing(np.column_stack([model.mixing, curve / np.abs(curve).max()]))

    finding = (
        f"{source_name(count)} is a small region of its own kind: {len(region.core):,} "
        f"{samples.noun} that no mixture of the other sources fits."
    )
    advice = "Look at its map: it may be a lesion, a vessel or an artefact."
    proposal = replace(
        base,
        model=with_curve(base.model, curves),
        refits=[with_curve(each, curves[:, i % 2 :: 2]) for i, each in enumerate(base.refits)],
        manner=f"{base.manner}, with a small region",
        account=f"{base.account} The last signature is the mean curve of a small connected region "
        "that the others did not fit.".strip(),
        checks=(*base.checks, Check("Small region", "note", finding, advice, (count,))),
    )
    drawn, shown = _redrawn(problem, samples.survey.foreground, region.core)
    shown = replace(shown, count=analysis.count + 1, has_flat_tail=analysis.has_flat_tail)
    judge = CandidateJudge(problem := replace(problem, samples=drawn, analysis=shown))
    judge.hear(proposal)
    missed = [replace(each, fault=each.fault or "misses a small region") for each in earlier]
    return problem, [*missed, *judge.verdict()[0]], len(missed)


def _explained(problem: Problem, chosen: Entry) -> np.ndarray | None:
    """Weighted signatures of the bulk of the data, or None if no source is to spare."""
    samples, analysis, n = problem.samples, problem.analysis, chosen.count
    # A source that wavers may be the region itself, of which the draw caught a few voxels.
    if problem.n_sources is None and not chosen.wavers:
        assert chosen.proposal.model.mixing is not None
        return chosen.proposal.model.mixing[samples.live] * problem.weights[:, None]
    if n <= problem.known.shape[1] + 1:
        return None
    is_surplus = chosen.proposal.is_measured and n > min(analysis.count, problem.smoothed.strong)
    if not (is_surplus or chosen.wavers):
        return None
    weighted = samples.measured[:, :: samples.count // 6000 | 1] * problem.weights[:, None]
    return np.linalg.eigh(weighted @ weighted.T)[1][:, 1 - n :]


def _misfit(samples: Samples, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The energy outside the orthonormal `basis` at each flat position, and 0 where not sound."""
    data, foreground = samples.data, samples.survey.foreground.ravel()
    rows = slice(None) if len(samples.live) == data.n_channels else samples.live
    weights = weights / np.abs(samples.measured[:, ::50] * weights[:, None]).max()
    scale, along = weights[:, None].astype(np.float32), basis.T.astype(np.float32)
    misfit = np.zeros(data.n_samples, np.float32)
    for chunk in tracked(list(data.chunks()), STEP):
        if not (sound := foreground[chunk]).any():
            continue
        values = data.samples(chunk)[rows]
        if samples.ceiling is not None:
            sound = sound & (values.max(0) != np.float32(samples.ceiling))
        with np.errstate(invalid="ignore", over="ignore"):
            values = values * scale
            fitted = along @ values
            energy = np.einsum("ck,ck->k", values, values) - np.einsum("dk,dk->k", fitted, fitted)
        misfit[chunk] = np.where(sound & (energy > ROUNDING), energy, 0)
    return misfit


def _redrawn(
    problem: Problem, foreground: np.ndarray, including: np.ndarray | None
) -> tuple[Samples, Analysis]:
    old = problem.samples
    survey = replace(old.survey, foreground=foreground)
    samples = draw_from(old.data, survey, old.corrections, problem.seed, including)
    return samples, analyse(samples)
