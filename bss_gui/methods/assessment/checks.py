"""Quality checks on a linear model: its residual, its signatures, and the data that it left out."""

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.fit import MIN_PURITY, Fit
from bss_gui.core.formatting import counted, truncated_list
from bss_gui.core.model import Model
from bss_gui.core.progress import tracked
from bss_gui.methods.assessment import given_model, purity
from bss_gui.methods.assessment.residual import (
    bias_field_checks,
    faint_source_checks,
    pattern_energy,
    residual_checks,
    structured_energy,
)
from bss_gui.methods.assessment.spectrum import SpectrumAnalysis
from bss_gui.methods.models.nnls import batch_size
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.methods.sampling.samples import Samples

# A structured residual component with this fraction of the variance is a missing source.
MISSING_SOURCE_VARIANCE = 0.08
# The same limit for all the structured components of the residual together.
MAX_STRUCTURED_VARIANCE = 0.2
# Data counts as noise-free if the residual has less than this fraction of its amplitude.
NEGLIGIBLE_RESIDUAL = 0.005
# If this fraction of the samples saturates, the brightest source is lost from the fit.
MAX_SATURATED_FRACTION = 0.1


def check_model(
    model: Model,
    samples: Samples,
    analysis: SpectrumAnalysis,
    *,
    is_measured: bool = False,
    is_given: bool = False,
    is_from_edges: bool = False,
    n_fixed: int = 0,
) -> Fit:
    """Check a model that has signatures against the samples, and return it as a `Fit`.

    Args:
        model: A linear model.
        samples: The samples that were drawn for the fit.
        analysis: Their principal components.
        is_measured: The signatures are mean curves of samples, and were not extrapolated.
        is_given: The model was not fitted to this data, which may then lack one of its sources.
        is_from_edges: The model was fitted to the intensity edges in the images, so its abundances
            need not pile up at zero.
        n_fixed: How many of the first signatures the user gave. Those sources may be absent too.
    """
    assert model.mixing is not None
    channels, n = samples.channels, model.n_sources
    splits = np.array_split(samples.measured, samples.count // batch_size(n) + 1, 1)
    batches = (samples.on_all_channels(batch) for batch in tracked(splits, "Checking the result"))
    sources = np.hstack([model.apply(batch) for batch in batches], dtype=float)
    weights = np.ones(len(channels))
    if isinstance(model, NonNegativeModel) and model.weights is not None:
        weights = model.weights[channels]
    residual = model.rebuild(sources)[channels]
    residual -= samples.measured
    residual *= weights[:, None]
    errors = np.einsum("ck,ck->k", residual, residual)
    energy = weights**2 @ np.einsum("ck,ck->c", samples.measured, samples.measured)
    variance = energy - samples.count * ((weights * samples.measured.mean(1)) ** 2).sum()
    is_noisy = errors.sum() > NEGLIGIBLE_RESIDUAL**2 * energy
    pattern = pattern_energy(residual, errors, samples) if is_noisy else 0.0
    is_patterned = pattern > 0
    lacks_source = is_patterned and bool(
        pattern > MISSING_SOURCE_VARIANCE * variance
        or structured_energy(residual, samples) > MAX_STRUCTURED_VARIANCE * variance
    )
    explained = max(1 - errors.sum() / max(variance, np.finfo(float).tiny), 0)
    checks = residual_checks(
        explained, n, samples, analysis, is_patterned=is_patterned, lacks_source=lacks_source
    )
    if all(check.level != "warning" for check in checks):
        checks += faint_source_checks(sources, samples, analysis)
    # A missing source can imitate a bias field. If there are as many extrapolated signatures as
    # channels, the residual comes only from clipping negative abundances, and cannot show a field.
    if is_patterned and not lacks_source and (is_measured or n < len(channels)):
        checks += bias_field_checks(residual, samples, weights)
    checks += purity.oscillation_checks(model, samples.data)
    if not (n_fixed or is_given):
        checks += _noise_floor_checks(n, analysis)
    defining: tuple[np.ndarray, ...] = ()
    purities = None
    if isinstance(model, NonNegativeModel):
        active_model = NonNegativeModel(model.mixing[channels], weights)
        defining, purities = purity.purest_samples(active_model, sources, errors, samples, is_noisy)
        is_exempt = np.arange(n) < n_fixed
        if is_given:
            enclosure, is_exempt = given_model.polytope_checks(active_model, samples)
            checks += enclosure
        if n > 1:
            if not is_exempt.all():
                checks.append(
                    purity.purity_check(
                        purities,
                        is_exempt,
                        samples.noun,
                        is_measured=is_measured,
                        is_given=is_given,
                    )
                )
            checks.append(
                purity.distinctness_check(active_model, is_noisy=not analysis.is_noise_free)
            )
        # Real tissue varies too much for its abundances to pile up at zero (on the faces of the
        # simplex), but data that fits the model should show this.
        expects_faces = not is_measured or (not is_patterned and n < len(channels))
        if n > 1 and expects_faces and not (is_given or is_from_edges or analysis.is_noise_free):
            checks += purity.overlap_checks(active_model, n_fixed, samples)
        if is_measured and purities.min() >= MIN_PURITY:
            # Measured signatures are pure by definition, so their purity says nothing.
            purities = None
    return Fit(
        model=model,
        summary="given signatures",
        spectrum=analysis.equalised.spectrum,
        foreground=samples.screening.foreground,
        defining_samples=defining,
        purities=purities,
        patterned_residual=is_patterned,
        checks=(*checks, *_saturation_checks(samples), _excluded_data_check(samples)),
    )


def _noise_floor_checks(n: int, analysis: SpectrumAnalysis) -> list[Check]:
    """Warn if there are more sources than components above the noise."""
    count = analysis.count
    if not analysis.has_flat_tail or n <= count:
        return []
    finding = (
        f"The data has only {counted(count, 'component')} above the noise, so some of the {n} "
        "sources are noise, or parts of another source."
    )
    advice = f"Try {counted(count, 'source')}."
    return [Check("Noise floor", "warning", finding, advice, remedy={"n_sources": count})]


def _saturation_checks(samples: Samples) -> list[Check]:
    if samples.saturated_fraction < MAX_SATURATED_FRACTION:
        return []
    finding = (
        f"{samples.saturated_fraction:.0%} of the {samples.noun} saturate: they reach the highest "
        "value that could be recorded. The brightest sources may therefore be missed or split."
    )
    advice = "Leave out the channels that saturate, or acquire with less gain."
    return [Check("Saturation", "warning", finding, advice)]


def _excluded_data_check(samples: Samples) -> Check:
    """Report the size of the foreground, and the samples and channels that were excluded."""
    data, screening, noun = samples.data, samples.screening, samples.noun
    fraction = np.count_nonzero(screening.foreground) / data.n_samples
    finding = f"The foreground, on which the sources were fitted, is {fraction:.0%} of the {noun}."
    among = "" if samples.is_whole else f" in a sample of {samples.count:,}"
    unused = [
        data.channel_names[c] for c in np.setdiff1d(range(data.n_channels), screening.channels)
    ]
    faults = [
        (screening.missing, f"{noun} with NaN or infinity ({screening.missing:,})"),
        (screening.dead, f"dead {noun} ({screening.dead:,})"),
        (samples.dead, f"{noun} that are dead in one channel ({samples.dead:,}{among})"),
        (samples.hot, f"hot {noun} ({samples.hot:,}{among})"),
        (samples.saturated, f"saturated {noun} ({samples.saturated:,}{among})"),
        (len(unused), f"constant or missing channels ({truncated_list(unused)})"),
    ]
    if not (listed := "; ".join(text for count, text in faults if count)):
        return Check("Left out", "good", f"{finding} No faulty {noun} or channels were found.")
    finding = f"{finding} Left out of the fit: {listed}."
    advice = "The maps there come from the valid channels. If there are many, check the scan."
    return Check("Left out", "note", finding, advice)
