"""Checks on a model that was adjusted by hand or taken from a recipe, and not fitted."""

from collections.abc import Iterable, Sequence

import numpy as np

from bss_gui.core.check import Check
from bss_gui.methods.assessment import list_sources, reproducibility
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples

# The limit on the RMS of an abundance's negative part, relative to its standard deviation. Models
# fitted to real tissue reach about 0.4.
MAX_NEGATIVE_PART = 0.55
# A source is absent if its RMS abundance is under this fraction of that of all sources together.
MAX_ABSENT_FRACTION = 0.04
ABSENT_TOPIC, INHERITED_TOPIC = "Absent sources", "Original fit"
# The checks with these titles need the fit itself, so they cannot be repeated on a given model.
FIT_TOPICS = (reproducibility.TOPIC, "Overlap", "Signatures", INHERITED_TOPIC)


def polytope_checks(model: NonNegativeModel, samples: Samples) -> tuple[list[Check], np.ndarray]:
    """Check that the signatures enclose the samples. Also returns a mask of the absent sources.

    A subject may legitimately lack one of a recipe's sources, whose abundance is then only noise.
    """
    lengths = np.linalg.norm(model.weighted, axis=0)
    signals = samples.tiles.smoothed(model.unconstrained(samples.measured)) * lengths[:, None]
    floor = MAX_ABSENT_FRACTION * _rms(signals.sum(0))
    is_absent = _rms(signals) < floor
    is_outside = _rms(np.minimum(signals, 0)) > MAX_NEGATIVE_PART * np.maximum(
        signals.std(1), floor
    )
    checks = []
    if (is_outside & ~is_absent).any():
        finding = (
            f"Many {samples.noun} cannot be explained by these signatures without a negative "
            "amount of some source. The maps are set to zero there, which moves signal between "
            "them."
        )
        advice = "Move the polytope's corners until they enclose the data, or separate it afresh."
        checks.append(Check("Polytope", "warning", finding, advice))
    return [*checks, *absence_checks(is_absent)], is_absent


def absence_checks(is_absent: np.ndarray) -> tuple[Check, ...]:
    if not (absent := tuple(np.flatnonzero(is_absent).tolist())):
        return ()
    finding = f"This data contains little or none of {list_sources(absent)}."
    return (Check(ABSENT_TOPIC, "note", finding, sources=absent),)


def undetermined_sources(checks: Iterable[Check], n: int) -> tuple[int, ...]:
    """The sources that a fit could not determine, which stays true when its model is reused."""
    warnings = [check for check in checks if check.level == "warning" and check.topic in FIT_TOPICS]
    return tuple(sorted({i for check in warnings for i in check.sources or range(n)}))


def inherited_checks(undetermined: Sequence[int]) -> tuple[Check, ...]:
    """The warning that a reused model carries over from its fit, if there is one."""
    if not undetermined:
        return ()
    finding = (
        f"These signatures come from a fit that was unreliable for {list_sources(undetermined)}."
    )
    advice = "Fit again with fewer sources, more data or known signatures."
    return (Check(INHERITED_TOPIC, "warning", finding, advice, tuple(undetermined)),)


def _rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(values**2, axis=-1))
