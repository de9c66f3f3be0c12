"""Finding a recipe's sources among those of a new fit, so that names and order carry over."""

from dataclasses import dataclass, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.result import Result
from bss_gui.methods.joint.channels import Channels, channels_of, resampled
from bss_gui.methods.scoring import best_pairs, correlations
from bss_gui.workflow.recipe.file import Recipe

LEAST_SIMILARITY = 0.9
# Curves of tissue all point much the same way, so a high cosine alone says little. A match must
# also be nearer than this share of the angle to the closest other signature of the recipe.
LARGEST_DRIFT = 0.5
COMPARED_SAMPLES = 20_000
TOPIC = "Matching sources"


@dataclass(frozen=True)
class Match:
    source: int  # The new source that stands for one of the recipe's.
    similarity: float  # The cosine of the signatures or, without any, the sources' correlation.
    poor: bool


def channels_in(recipe: Recipe) -> Channels:
    return Channels(recipe.model.n_channels, recipe.axis)


def matches(recipe: Recipe, result: Result) -> list[Match] | None:
    """One for each of the recipe's sources, or None if the two cannot be compared."""
    old, new = recipe.model, result.fit.model
    if old.n_sources != new.n_sources:
        return None
    least = np.full(old.n_sources, LEAST_SIMILARITY)
    if old.mixing is not None and new.mixing is not None:
        signatures, before, now = old.mixing, channels_in(recipe), channels_of(result.prepared)
        if before.cover(now).any():
            signatures = resampled(signatures, before, now)
        elif before.count != now.count:
            return None
        similarity = _cosines(signatures, new.mixing)
        closest = (_cosines(signatures, signatures) * (1 - np.eye(old.n_sources))).max(1)
        least = np.maximum(least, np.cos(LARGEST_DRIFT * np.arccos(closest)))
    elif old.n_channels == new.n_channels:
        data = result.prepared
        samples = data.samples(np.random.default_rng(0).choice(data.n_samples, COMPARED_SAMPLES))
        similarity = correlations(old.apply(samples), new.apply(samples))
    else:
        return None
    return [Match(j, value, bool(value < least[i])) for i, j, value in best_pairs(similarity)]


def matched(fitted: Result, recipe: Recipe) -> Result:
    """With the order, names and colours of the recipe's sources, and a check on the match."""
    found = matches(recipe, fitted)
    if found is not None:
        fitted = fitted.reordered([match.source for match in found])
        fitted = replace(fitted, names=recipe.names, colours=recipe.colours)
    return replace(fitted, checks=(_match_check(recipe, found), *fitted.checks))


def _match_check(recipe: Recipe, found: list[Match] | None) -> Check:
    if found is None:
        return Check(
            TOPIC,
            "warning",
            "The sources could not be matched to the expected ones, since the channels or the "
            "number of sources differ.",
            "They are numbered afresh: look at them before comparing data sets.",
        )
    poor = [name for name, match in zip(recipe.names, found, strict=True) if match.poor]
    if poor:
        return Check(
            TOPIC,
            "warning",
            f"No source here is a close match for {', '.join(poor)}.",
            "The name may not fit. Look at the map, or keep the signatures fixed.",
        )
    least = min(match.similarity for match in found)
    return Check(
        TOPIC, "good", f"Every source matches the expected one (similarity {least:.3f} or more)."
    )


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = (rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-300) for rows in (first, second))
    return np.minimum(np.abs(a.T @ b), 1)
