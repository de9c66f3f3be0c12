"""How far to trust a set of signatures, in plain sentences."""

from dataclasses import replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.fit import PURE, Fit
from bss_gui.core.model import Model
from bss_gui.core.progress import tracked
from bss_gui.core.words import counted, first_few
from bss_gui.methods.assessment import artefacts, purity
from bss_gui.methods.assessment.spectrum import PATTERNED, STRONG, Analysis, structure
from bss_gui.methods.models.nnls import batch_size
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples

ENOUGH_VARIANCE = 0.9  # With less, the maps are grainy if the rest is noise.
A_SOURCE_OF_VARIANCE = 0.08  # One pattern in the residual with this share is a missing source.
NEGLIGIBLE = 0.005  # The amplitude of a residual, over that of the data.
MANY_SATURATED = 0.1  # Of the samples. The brightest source is then lost from the fit.


def review(
    model: Model,
    samples: Samples,
    analysis: Analysis,
    *,
    is_measured: bool = False,
    is_given: bool = False,
    held: int = 0,
) -> Fit:
    """Describe and check a model that has signatures.

    `is_measured` says that they are curves of samples. `is_given` says that they come from
    elsewhere, so that the data may rightly lack a source. So do the first `held`.
    """
    assert model.mixing is not None
    live, n = samples.live, model.n_sources
    batches = np.array_split(samples.measured, samples.count // batch_size(n) + 1, 1)
    steps = tracked(batches, "Checking the result")
    sources = np.hstack([model.apply(samples.on_all_channels(some)) for some in steps], dtype=float)
    weights = np.ones(len(live))
    if isinstance(model, NonNegativeModel) and model.weights is not None:
        weights = model.weights[live]
    residual = model.rebuild(sources)[live]
    residual -= samples.measured
    residual *= weights[:, None]
    errors = np.einsum("ck,ck->k", residual, residual)
    energy = weights**2 @ np.einsum("ck,ck->c", samples.measured, samples.measured)
    variance = energy - samples.count * ((weights * samples.measured.mean(1)) ** 2).sum()
    is_noisy = errors.sum() > NEGLIGIBLE**2 * energy
    pattern = _pattern_energy(residual, errors, samples) if is_noisy else 0.0
    is_patterned, is_lacking = pattern > 0, bool(pattern > A_SOURCE_OF_VARIANCE * max(variance, 0))
    explained = max(1 - errors.sum() / max(variance, np.finfo(float).tiny), 0)
    checks = _what_is_left(explained, is_patterned, is_lacking, n, samples, analysis)
    # A simplex with a corner for each channel leaves only its clipped values, and no shading.
    if is_patterned and (is_measured or n < len(live)):
        checks += artefacts.shading(residual, samples, weights)
    checks += artefacts.movement(model, samples.data)
    doubts = [] if held else _surplus(n, analysis)
    defining: tuple[np.ndarray, ...] = ()
    purities = None
    if isinstance(model, NonNegativeModel):
        own = NonNegativeModel(model.mixing[live], weights)
        defining, purities = purity.purest(own, sources, errors, samples, is_noisy)
        if n > max(held, 1):
            doubts.append(purity.purity(purities, held, samples.noun, is_measured))
        if n > 1:
            doubts.append(purity.distinctness(own, not analysis.is_noise_free))
        if n > 1 and not (is_measured or is_given or analysis.is_noise_free):
            doubts += purity.never_absent(own, held, samples)
        if is_measured and purities.min() >= PURE:
            purities = None  # Pure by definition, which is no finding.
    if is_given:
        doubts = [
            replace(c, level="note", remedy={}) if c.level == "warning" else c for c in doubts
        ]
    return Fit(
        model=model,
        summary="given signatures",
        spectrum=analysis.shown.spectrum,
        foreground=samples.survey.foreground,
        defining_samples=defining,
        purities=purities,
        patterned_residual=is_patterned,
        checks=(*checks, *doubts, *_saturation(samples), _left_out(samples)),
    )


def _surplus(n: int, analysis: Analysis) -> list[Check]:
    if not analysis.has_flat_tail or n <= analysis.count:
        return []
    count = analysis.count
    finding = (
        f"Only {counted(count, 'component')} stand{'s' * (count == 1)} above the noise, so not "
        f"all {n} sources are real."
    )
    remedy = {"n_sources": count}
    return [
        Check("Noise floor", "warning", finding, f"Try {counted(count, 'source')}.", (), remedy)
    ]


def _what_is_left(
    explained: float,
    is_patterned: bool,
    is_lacking: bool,
    n: int,
    samples: Samples,
    analysis: Analysis,
) -> list[Check]:
    topic, finding = "Variance explained", f"The sources explain {explained:.1%} of the variance."
    more = {"n_sources": n + 1} if n < analysis.plain.rank else {}
    if is_lacking:
        advice = f"Try {'one more source, or ' * bool(more)}a mask around the part that matters."
        variance = Check(topic, "warning", finding, advice, remedy=more)
    elif n >= len(samples.live):
        finding = (
            "With as many sources as channels, nearly anything can be fitted, so the residual "
            "does not test the result."
        )
        return [Check("Residual", "note", finding)]
    elif explained < ENOUGH_VARIANCE:
        advice = "No one pattern stands out in the rest. If the maps look grainy, denoise them."
        variance = Check(topic, "note", finding, advice, remedy={"denoise": True})
    else:
        variance = Check(topic, "good", finding)
    if analysis.is_clear and analysis.count > n and analysis.shown.spectrum[n] > STRONG:
        finding = "The residual holds more than noise: a source is missing."
        advice, remedy = f"Try {analysis.count} sources.", {"n_sources": analysis.count}
        return [variance, Check("Residual", "warning", finding, advice, remedy=remedy)]
    if is_patterned:
        finding = (
            "The residual has a pattern, so the sources describe the data only roughly. That is "
            "usual for real tissue."
        )
        advice = "Look at the residual map for anatomy that matters."
        return [variance, Check("Residual", "note", finding, advice)]
    return [
        variance,
        Check("Residual", "good", "The residual has no pattern: it looks like noise."),
    ]


def _pattern_energy(residual: np.ndarray, errors: np.ndarray, samples: Samples) -> float:
    """The energy of the residual's first principal component, or 0 if that is only noise."""
    stride = len(errors) // 4000 + 1
    some = residual[:, ::stride]
    direction = some[:, np.argmax(errors[::stride])]
    for _ in range(10):
        direction = some @ (direction @ some)
        direction /= np.linalg.norm(direction) or 1
    leading = direction @ residual
    return float(leading @ leading) if structure(leading, samples) > PATTERNED else 0.0


def _saturation(samples: Samples) -> list[Check]:
    if samples.clipped < MANY_SATURATED:
        return []
    finding = (
        f"{samples.clipped:.0%} of the {samples.noun} saturate in at least one channel, "
        "so the brightest sources may be missed or split."
    )
    advice = "Leave out the channels that saturate, or acquire with less gain."
    return [Check("Saturation", "warning", finding, advice)]


def _left_out(samples: Samples) -> Check:
    data, found, noun = samples.data, samples.survey, samples.noun
    share = np.count_nonzero(found.foreground) / data.n_samples
    finding = f"The foreground holds {share:.0%} of the {noun}."
    among = "" if samples.is_whole else f" among the {samples.count:,} drawn"
    unused = [data.channel_names[c] for c in np.setdiff1d(range(data.n_channels), found.channels)]
    faults = [
        (found.missing, f"{noun} with NaN or infinity ({found.missing:,})"),
        (found.dead, f"dead {noun} ({found.dead:,})"),
        (samples.dead, f"{noun} that are dead in one channel ({samples.dead:,}{among})"),
        (samples.hot, f"hot {noun} ({samples.hot:,}{among})"),
        (samples.saturated, f"saturated {noun} ({samples.saturated:,}{among})"),
        (len(unused), f"constant or missing channels ({first_few(unused)})"),
    ]
    if not (listed := "; ".join(text for count, text in faults if count)):
        return Check("Left out", "good", f"{finding} No faulty {noun} or channels were found.")
    finding = f"{finding} Left out of the fit: {listed}."
    advice = "The maps there rest on the sound channels. If the faults are many, check the scan."
    return Check("Left out", "note", finding, advice)
