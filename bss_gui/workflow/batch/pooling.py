"""The first pass of a joint batch: a little of each subject, and one fit to all of it."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.result import Result
from bss_gui.core.words import counted
from bss_gui.methods.default import default_method
from bss_gui.methods.joint.channels import channels_of, resampled
from bss_gui.methods.joint.gains import need_equalising
from bss_gui.methods.joint.pool import Strip, pooled, strip_of
from bss_gui.methods.joint.profile import Profile, profile_of
from bss_gui.methods.joint.screening import screened
from bss_gui.methods.preparation.levels import equalising_gains
from bss_gui.methods.registry import method_named
from bss_gui.methods.sampling.foreground import survey
from bss_gui.workflow.batch.inputs import BatchOptions, Item, open_item
from bss_gui.workflow.checks import checks_of
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan, SavedSources, Separation
from bss_gui.workflow.recipe.sources import channels_in, matched
from bss_gui.workflow.separation import separate_prepared
from bss_gui.workflow.settings import complete, refuse_foreign
from bss_gui.workflow.signatures import KnownSignature, known_signatures
from bss_gui.workflow.storage.fingerprint import Fingerprint

MOST_POOLED = 200  # Each subject gives at least a patch, so more would make the pool grow.


@dataclass(frozen=True, eq=False)
class Contribution:
    """What the pool needs of one subject."""

    strip: Strip
    profile: Profile
    corrections: Corrections  # Without the motion, which is large.
    gains: np.ndarray | None  # Those that would equalise its channels, if that is an open choice.
    method: str  # The one that its data suggests.
    shape: tuple[int, ...]


@dataclass(frozen=True)
class JointFit:
    """How the study's signatures were found."""

    subjects: tuple[str, ...]  # Those that they were fitted to.
    left_out: Mapping[str, str]  # Why each of the others was not.
    warnings: tuple[str, ...]
    equalised: bool  # Each subject's channels were scaled to one brightness.

    def check_for(self, name: str) -> Check:
        """What one subject's result should say of it."""
        found = [f"The signatures were fitted to {counted(len(self.subjects), 'subject')} jointly."]
        if name in self.left_out:
            found.append(f"This one was left out. {self.left_out[name]}")
        found += self.warnings
        return Check("Joint fit", "warning" if found[1:] else "good", " ".join(found))


@dataclass(frozen=True)
class SamplingJob:
    item: Item
    plan: Plan
    options: BatchOptions
    count: int  # Of the subjects that share the pool.
    corrections_file: Path  # Written here, so that the second pass need not seek motion again.

    def __call__(self) -> Contribution:
        plan, step = self.plan, self.plan.separation or Separation()
        subject = open_item(self.item, plan, self.options)
        inputs, data = run_plan(plan.only_preparation(), subject).inputs, subject.data
        prepared, found, settings = inputs.normalised, inputs.corrections, inputs.settings
        self.corrections_file.write_bytes(pickle.dumps(found))

        fit_mask = subject.read_fit_mask()
        if fit_mask is None and subject.aligned:
            fit_mask = step.fit_mask
        masks = [mask for mask in (inputs.mask, fit_mask) if mask is not None]
        region = np.logical_and.reduce(masks) if masks else None
        keep_air = data.is_signal or fit_mask is not None
        foreground = survey(prepared, region, keep_air=keep_air).foreground
        may_equalise = settings.equalise_gains is None and not settings.baseline_frames
        has_own_gains = not (data.is_signal or data.acquisition.is_series)
        return Contribution(
            strip=strip_of(prepared, foreground, self.count, step.settings.get("seed", 0)),
            profile=profile_of(prepared, foreground),
            corrections=Corrections(weights=found.weights, photon_noise=found.photon_noise),
            gains=equalising_gains(prepared) if may_equalise and has_own_gains else None,
            method=default_method(data, settings.high_pass),
            shape=data.stored.shape,
        )


def spread_over(names: Sequence[str]) -> list[str]:
    """The subjects to pool."""
    places = np.linspace(0, len(names) - 1, min(len(names), MOST_POOLED))
    return [names[round(place)] for place in places]


def differ_in_channel_gains(given: Iterable[Contribution]) -> bool:
    pairs = [(one.profile, one.gains) for one in given if one.gains is not None]
    return len(pairs) > 1 and need_equalising(*zip(*pairs, strict=True))


def fit_jointly(
    given: Mapping[str, Contribution], plan: Plan, options: BatchOptions
) -> tuple[Plan, JointFit]:
    """Return the plan with the jointly fitted sources, in the order of its own if it had any."""
    step, preparation = plan.separation or Separation(), plan.preparation or Preparation()
    saved, settings = step.sources, dict(step.settings)
    if saved:
        settings["n_sources"] = settings.get("n_sources") or saved.model.n_sources
    profiles, equalised = [one.profile for one in given.values()], bool(preparation.equalise_gains)
    screening = screened(profiles, equalised=equalised)
    left_out = {name: why for name, why in zip(given, screening.objections, strict=True) if why}
    fitting = [name for name in given if name not in left_out]
    typical, shared = list(given.values())[screening.typical], screening.shared
    method = step.method or typical.method
    refuse_foreign(settings, method)
    strips = {name: one.strip for name, one in given.items()}
    gives_amounts = method_named(method).gives_amounts
    if gives_amounts:  # Only then can a subject's delay be found again from the signatures.
        for (name, strip), channels in zip(strips.items(), screening.channels, strict=True):
            strips[name] = replace(strip, data=replace(strip.data, axis=channels.axis))
    template = list(strips.values())[screening.typical].data.with_channels(shared)
    weights = typical.corrections.weights
    corrections = replace(typical.corrections, weights=None if weights is None else weights[shared])

    def fitted(pool: Strip) -> Result:
        inputs = replace(Prepared.as_loaded(pool.data), corrections=corrections)
        known = _held(saved, pool.data)
        if options.signatures:
            known = _on_kept_channels(known_signatures(options.signatures), preparation, typical)
        try:
            every = complete(method, settings)
            return separate_prepared(inputs, method, every, fit_mask=pool.inside, known=known)
        except BssError as error:
            raise BssError(f"The subjects could not be fitted together. {error}") from error

    # Gains and offsets that differ between subjects would pass for sources.
    alike = [strips[name] if gives_amounts else strips[name].centred() for name in fitting]
    result = fitted(pooled(alike, template, equal_gains=True))
    if result.mixing is None:  # A nonlinear model holds only for the values as they are.
        raw = pooled([strips[name] for name in fitting], template, equal_gains=False)
        result = fitted(raw)
    if saved:
        result = matched(result, saved)
    warnings = tuple(check.finding for check in checks_of(result) if check.level == "warning")
    step = replace(
        step, method=method, settings=settings, sources=SavedSources.of(result), mode="repeat"
    )
    # The empty hash says that no subject is the plan's own data.
    recorded = replace(plan.input or Fingerprint("", typical.shape), sha256="")
    study = replace(plan, separation=step, input=recorded, corrections=None)
    return study, JointFit(tuple(fitting), left_out, warnings, equalised)


def _on_kept_channels(
    known: Sequence[KnownSignature], preparation: Preparation, typical: Contribution
) -> tuple[KnownSignature, ...]:
    """Drop the left-out channels from signatures that have a value for every channel."""
    count = typical.shape[0]
    kept = preparation.kept_channels(count)
    return tuple(
        replace(one, curve=one.curve[kept])
        if one.curve is not None and len(one.curve) == count
        else one
        for one in known
    )


def _held(saved: SavedSources | None, pool: Dataset) -> tuple[KnownSignature, ...]:
    """The signatures that were held fixed in the recipe's run, which stay fixed here too."""
    if saved is None or not saved.held or saved.model.mixing is None:
        return ()
    old, new = channels_in(saved), channels_of(pool)
    if not old.cover(new).all():
        raise BssError(f"The recipe's known signatures are for {old}, and they have {new}.")
    return known_signatures(resampled(saved.model.mixing[:, list(saved.held)], old, new))
