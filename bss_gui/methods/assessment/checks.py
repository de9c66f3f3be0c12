"""How far to trust a set of signatures, in plain sentences."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.model import Model
from bss_gui.core.progress import Progress, tracked
from bss_gui.methods.assessment.spectrum import PATTERNED, Analysis, structure
from bss_gui.methods.models.nnls import batch_size
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples

ENOUGH_VARIANCE = 0.9
NEGLIGIBLE = 0.005  # The amplitude of a residual, over that of the data.
PURE_ENOUGH, NEARLY_PURE = 0.8, 0.65
DEFINING_SAMPLES = (5, 300)
DUPLICATE_DEGREES, CLOSE_DEGREES = 2.0, 10.0
NOISY_MAP = 0.5  # The amplitude of a map's noise, over that of the map.


@dataclass(frozen=True, eq=False)
class Review:
    checks: tuple[Check, ...]
    defining_samples: tuple[np.ndarray, ...]
    purities: np.ndarray | None


def review(model: Model, samples: Samples, analysis: Analysis, progress: Progress) -> Review:
    """Judge a model that has signatures on the samples."""
    assert model.mixing is not None
    live, noun = samples.survey.channels, "samples" if samples.data.is_signal else "pixels"
    batches = np.array_split(samples.measured, samples.count // batch_size(model.n_sources) + 1, 1)
    steps = tracked(batches, progress, "Checking the result")
    sources = np.hstack([model.apply(samples.on_all_channels(some)) for some in steps], dtype=float)
    residual = model.rebuild(sources)[live]
    residual -= samples.measured
    errors = np.einsum("ck,ck->k", residual, residual)
    is_patterned = _is_patterned(residual, errors, samples)
    checks = [
        _variance(errors, samples, is_patterned),
        _residual(is_patterned, model.n_sources, analysis),
    ]
    defining: tuple[np.ndarray, ...] = ()
    purities = None
    if isinstance(model, NonNegativeModel):
        weights = None if model.weights is None else model.weights[live]
        model, stride = NonNegativeModel(model.mixing[live], weights), samples.count // 6000 | 1
        defining, purities = _purest(model, sources, errors, samples)
        checks.append(_purity(purities, noun))
        checks.append(_duplicates(model, sources[:, ::stride], errors[::stride]))
    return Review((*checks, _left_out(samples, noun)), defining, purities and np.array(purities))


def source_count(n: int, analysis: Analysis, is_estimated: bool) -> Check:
    topic, drag = "Number of sources", "To try another number, drag the cut-off in the spectrum."
    if analysis.has_flat_tail and n > analysis.count:
        stand = "component stands" if analysis.count == 1 else "components stand"
        return Check(
            topic,
            "warning",
            f"Only {analysis.count} {stand} above the noise, so not all {n} sources are real.",
            "Ask for fewer sources, or add channels that differ more.",
        )
    if is_estimated or n == analysis.count:
        is_clear = analysis.has_flat_tail or analysis.plain.rank == n
        finding = f"The data holds {n} sources, {analysis.reason}."
        return Check(topic, "good" if is_clear else "note", finding, drag)
    estimate = f"The spectrum suggests {max(analysis.count, 2)} sources"
    return Check(topic, "note", f"{estimate}, and this result has {n}.", drag)


def _variance(errors: np.ndarray, samples: Samples, is_patterned: bool) -> Check:
    measured = samples.measured
    total = np.vdot(measured, measured) - samples.count * (measured.mean(1) ** 2).sum()
    explained = max(1 - errors.sum() / max(total, np.finfo(float).tiny), 0)
    finding = f"The sources explain {explained:.1%} of the variance."
    if explained >= ENOUGH_VARIANCE:
        return Check("Variance explained", "good", finding)
    if is_patterned:
        advice = "Try more sources, a tighter mask or motion correction."
        return Check("Variance explained", "warning", finding, advice)
    advice = "The rest has no pattern. If the maps look grainy, switch denoising on."
    return Check("Variance explained", "note", finding, advice)


def _is_patterned(residual: np.ndarray, errors: np.ndarray, samples: Samples) -> bool:
    if errors.sum() <= NEGLIGIBLE**2 * np.vdot(samples.measured, samples.measured):
        return False
    some = residual[:, :: samples.count // 4000 + 1]
    direction = some[:, np.argmax(errors[:: samples.count // 4000 + 1])]
    for _ in range(10):
        direction = some @ (direction @ some)
        direction /= np.linalg.norm(direction) or 1
    return structure(direction @ residual, samples) > PATTERNED


def _residual(is_patterned: bool, n: int, analysis: Analysis) -> Check:
    if analysis.has_flat_tail and analysis.count > n:
        finding = "The residual holds more than noise: a source is missing."
        return Check("Residual", "warning", finding, f"Try {analysis.count} sources.")
    if is_patterned:
        return Check(
            "Residual",
            "note",
            "The residual has a pattern, so the sources describe the data only roughly. That is "
            "usual for real tissue.",
            "Look at the residual map. If it shows anatomy that matters, try one more source.",
        )
    return Check("Residual", "good", "The residual has no pattern: it looks like noise.")


def _purest(
    model: NonNegativeModel, sources: np.ndarray, errors: np.ndarray, samples: Samples
) -> tuple[tuple[np.ndarray, ...], list[float]]:
    """For each source, its purest flat positions, and its share of the signal in the best."""
    lengths = np.linalg.norm(model.mixing, axis=0)
    parts = sources * lengths[:, None]
    count = int(np.clip(samples.count // 200, *DEFINING_SAMPLES))
    # Dim or badly fitted samples look pure by chance.
    handicap = 2 * np.sqrt(errors) + 0.02 * parts.sum(0).mean() + np.finfo(float).tiny
    is_noisy = errors.sum() > NEGLIGIBLE**2 * np.vdot(parts, parts)
    defining, purities = [], []
    smooth = samples.tiles.smoothed(parts) if is_noisy else parts
    raw_shares = parts / (parts.sum(0) + handicap)
    smooth_shares = smooth / (smooth.sum(0) + handicap) if is_noisy else raw_shares
    for i, row in enumerate(parts):
        is_smooth = is_noisy and structure(row, samples) > PATTERNED
        shares = smooth_shares[i] if is_smooth else raw_shares[i]
        best = np.flatnonzero(shares >= 0.8 * shares.max())
        if len(best) > count:
            best = best[np.argpartition(-shares[best], count)[:count]]
        best = best[np.argsort(-shares[best], kind="stable")]
        purest = best[: is_noisy * len(best) // 4 + 1]
        mean = model.apply(samples.measured[:, purest].mean(1, keepdims=True))[:, 0] * lengths
        defining.append(samples.tiles.positions[best])
        purities.append(float(mean[i] / (mean.sum() or 1)))
    return tuple(defining), purities


def _purity(purities: list[float], noun: str) -> Check:
    topic, worst = f"Pure {noun}", int(np.argmin(purities))
    if purities[worst] >= PURE_ENOUGH:
        share = f"{purities[worst]:.0%}"
        held = "to itself" if share == "100%" else f"where it is at least {share} of the signal"
        return Check(topic, "good", f"Every source has {noun} {held}.")
    return Check(
        topic,
        "note" if purities[worst] >= NEARLY_PURE else "warning",
        f"{source_name(worst)} has no pure {noun}: it is at most {purities[worst]:.0%} of the "
        "signal anywhere, so its signature is extrapolated.",
        f"Look at its defining {noun}. Include a region of it alone, or try fewer sources.",
        (worst,),
    )


def _duplicates(model: NonNegativeModel, sources: np.ndarray, errors: np.ndarray) -> Check:
    topic, n = "Distinct signatures", model.n_sources
    if n == 1:
        return Check(topic, "good", "There is only one signature.")
    unit = model.mixing / np.maximum(np.linalg.norm(model.mixing, axis=0), np.finfo(float).tiny)
    degrees = np.degrees(np.arccos(np.clip(unit.T @ unit, -1, 1)))
    i, j = min(combinations(range(n), 2), key=lambda pair: degrees[pair])
    noise = np.sqrt(np.median(errors) / max(model.n_channels - n, 1))
    map_noise = noise * np.linalg.norm(np.linalg.pinv(model.mixing)[[i, j]], axis=1)
    is_noisy = (map_noise > NOISY_MAP * sources[[i, j]].std(1)).all()
    if degrees[i, j] > (CLOSE_DEGREES if is_noisy else DUPLICATE_DEGREES):
        return Check(topic, "good", f"The closest two signatures are {degrees[i, j]:.0f}° apart.")
    return Check(
        topic,
        "warning",
        f"{source_name(i)} and {source_name(j)} have nearly the same signature "
        f"({degrees[i, j]:.1f}° apart), so noise moves signal between their maps.",
        "Try one source fewer, or read the two maps as one.",
        (i, j),
    )


def _left_out(samples: Samples, noun: str) -> Check:
    data, found = samples.data, samples.survey
    share = np.count_nonzero(found.foreground) / data.n_samples
    finding = f"The foreground holds {share:.0%} of the {noun}."
    among = "" if samples.is_whole else f" among the {samples.count:,} drawn"
    dead = np.setdiff1d(np.arange(data.n_channels), found.channels)
    names = ", ".join(data.channel_names[channel] for channel in dead[:5]) + ", …" * (len(dead) > 5)
    faults = [
        (found.missing, f"{noun} with NaN or infinity ({found.missing:,})"),
        (samples.hot, f"hot {noun} ({samples.hot:,}{among})"),
        (samples.saturated, f"saturated {noun} ({samples.saturated:,}{among})"),
        (len(dead), f"constant or missing channels ({names})"),
    ]
    if not (listed := "; ".join(text for count, text in faults if count)):
        return Check("Left out", "good", f"{finding} No faulty {noun} or channels were found.")
    advice = "The maps there rest on the sound channels. If the faults are many, check the scan."
    return Check("Left out", "note", f"{finding} Left out of the fit: {listed}.", advice)
