"""Plain sentences on what an MCCA fit went without."""

from collections.abc import Iterator

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.dataset import Dataset
from bss_gui.core.model import Model
from bss_gui.core.words import counted, first_few
from bss_gui.methods.mcca.copies import Copies

DRIFT_HIGH_PASS = 1.0  # Hertz


def faults(data: Dataset, copies: Copies, model: Model) -> Iterator[Check]:
    mixtures = copies.steady
    if missing := copies.survey.missing:
        finding = f"NaN or infinity kept {missing:,} of the samples out of the fit."
        advice = "There the sources come from the channels that are left, if any."
        if model.mixing is None:
            advice = "The sources are at rest there."
        yield Check("Missing values", "note", finding, advice)
    if outliers := mixtures.blocks.n_outliers:
        finding = f"The fit left out {outliers:,} of its samples as far beyond all others."
        yield Check("Outliers", "note", finding, "Look for spikes or hot pixels in the mixtures.")
    constant = [data.channel_names[i] for i in np.flatnonzero(mixtures.deviations == 0).tolist()]
    if constant:
        finding = f"Constant or mostly missing, and so not used: {first_few(constant, 4)}."
        yield Check("Constant channels", "note", finding, "Check that they were recorded.")
    varying, rank = data.n_channels - len(constant), mixtures.rank
    if rank < varying:
        finding = (
            f"The {varying} channels that vary hold only {rank} different signals: some are "
            "copies or sums of others."
        )
        yield Check("Repeated channels", "note", finding, "This does no harm.")


def disturbances(data: Dataset, copies: Copies, model: Model) -> Iterator[Check]:
    if model.mixing is None:  # It was fitted with them.
        return
    if copies.drift:
        finding = (
            f"Slow drift makes up to {copies.drift:.0%} of a channel's power. The model was fitted "
            "to a copy without it, and applied to the recording as it is."
        )
        if (data.sample_rate or 0) > 20 * DRIFT_HIGH_PASS:
            advice = "To take the drift out of the sources too, set a high-pass filter."
            yield Check("Drift", "note", finding, advice, remedy={"high_pass": DRIFT_HIGH_PASS})
        else:
            yield Check("Drift", "note", finding, "The sources still hold the drift.")
    if copies.burst_starts:
        places = first_few([_place(data, start) for start in copies.burst_starts], 4)
        finding = (
            f"The fit left out {counted(len(copies.burst_starts), 'burst')} far louder than the "
            f"rest of the recording, soon after {places}."
        )
        yield Check("Bursts", "note", finding, "The sources are not reliable there.")


def account(data: Dataset, copies: Copies, model: Model) -> str:
    """The same for a paper's methods paragraph."""
    rate, length = data.sample_rate, copies.trend_length
    stretch = f"{length / rate:.2g} s" if rate else f"{length} samples"
    steps = [f"a parabola was subtracted from each stretch of {stretch}"] * bool(copies.drift)
    steps += ["stretches with bursts were left out"] * bool(copies.burst_starts)
    if not steps or model.mixing is None:
        return ""
    return f"For the fit only, {' and '.join(steps)}."


def _place(data: Dataset, sample: int) -> str:
    axis = data.sample_axis
    return f"{axis.at(sample):.1f} s" if data.sample_rate else axis.in_words(sample).lower()
