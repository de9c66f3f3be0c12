"""The first pass of a joint batch, which samples each subject and fits one model to the pool."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bss_gui.core.check import Check, Level
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.prepared import Preparation, Prepared
from bss_gui.core.result import Result, checks_of
from bss_gui.methods.default import default_method
from bss_gui.methods.joint.channels import channels_of, interpolate_curves
from bss_gui.methods.joint.pool import PatchSample, pool_samples, sample_subject
from bss_gui.methods.joint.profile import Profile, profile_of
from bss_gui.methods.joint.screening import need_equalising, screen_subjects
from bss_gui.methods.preparation.levels import equalising_gains
from bss_gui.methods.registry import method_named
from bss_gui.methods.sampling.foreground import screen_data
from bss_gui.workflow.batch.inputs import BatchOptions, Item, open_item
from bss_gui.workflow.pipeline import run_plan
from bss_gui.workflow.plan import Plan, SavedSources, Separation
from bss_gui.workflow.recipe.sources import in_saved_order, saved_channels
from bss_gui.workflow.separation import separate_prepared
from bss_gui.workflow.settings import full_settings, refuse_inapplicable
from bss_gui.workflow.signatures import KnownSignature, known_signatures
from bss_gui.workflow.storage.fingerprint import Fingerprint

# Each subject contributes at least one patch, so more would make the pool grow.
MAX_POOLED_SUBJECTS = 200


@dataclass(frozen=True, eq=False)
class SubjectSample:
    """The sample of one subject that a worker returns for the joint fit."""

    patches: PatchSample
    profile: Profile
    corrections: Corrections  # The displacement fields are omitted because they are large.
    # The gains that would equalise its channels, or None if equalising cannot be automatic.
    gains: np.ndarray | None
    method: str  # The default method for its data.
    shape: tuple[int, ...]


@dataclass(frozen=True)
class JointFit:
    """How the study's signatures were found."""

    subjects: tuple[str, ...]  # The subjects that were included in the fit.
    left_out: Mapping[str, str]  # The reason why each outlier was excluded.
    warnings: tuple[str, ...]
    equalised: bool  # Whether each subject's channel gains were equalised.

    def check_for(self, name: str) -> Check:
        """The check that describes the joint fit in one subject's results."""
        parts = [f"The signatures were fitted to {counted(len(self.subjects), 'subject')} jointly."]
        if name in self.left_out:
            parts.append(f"This one was left out. {self.left_out[name]}")
        parts += self.warnings
        # Warnings about single sources reach each subject through `SavedSources.undetermined`.
        level: Level = "warning" if name in self.left_out else "note" if self.warnings else "good"
        return Check("Joint fit", level, " ".join(parts))


@dataclass(frozen=True)
class SamplingJob:
    """Loads, prepares and samples one subject in a worker process."""

    item: Item
    plan: Plan
    options: BatchOptions
    count: int  # The number of subjects that share the pool.
    # The corrections are saved here, so that the second pass need not estimate them again.
    corrections_file: Path

    def __call__(self) -> SubjectSample:
        plan, step = self.plan, self.plan.separation or Separation()
        subject = open_item(self.item, plan, self.options)
        inputs, data = run_plan(plan.only_preparation(), subject).inputs, subject.data
        prepared, estimates, settings = inputs.normalised, inputs.corrections, inputs.settings
        self.corrections_file.write_bytes(pickle.dumps(estimates))

        fit_mask = subject.read_fit_mask()
        if fit_mask is None and subject.aligned:
            fit_mask = step.fit_mask
        masks = [mask for mask in (inputs.mask, fit_mask) if mask is not None]
        region = np.logical_and.reduce(masks) if masks else None
        keep_air = data.is_signal or fit_mask is not None
        foreground = screen_data(prepared, region, keep_air=keep_air).foreground
        may_equalise = settings.equalise_gains is None and not settings.baseline_frames
        has_own_gains = not (data.is_signal or data.acquisition.is_series)
        return SubjectSample(
            patches=sample_subject(prepared, foreground, self.count, step.settings.get("seed", 0)),
            profile=profile_of(prepared, foreground),
            corrections=Corrections(weights=estimates.weights, photon_noise=estimates.photon_noise),
            gains=equalising_gains(prepared) if may_equalise and has_own_gains else None,
            method=default_method(data, settings.high_pass),
            shape=data.stored.shape,
        )


def select_for_pool(names: Sequence[str]) -> list[str]:
    """Select evenly spaced subjects, up to the limit of the pool."""
    places = np.linspace(0, len(names) - 1, min(len(names), MAX_POOLED_SUBJECTS))
    return [names[round(place)] for place in places]


def differ_in_channel_gains(samples: Iterable[SubjectSample]) -> bool:
    pairs = [(sample.profile, sample.gains) for sample in samples if sample.gains is not None]
    return len(pairs) > 1 and need_equalising(*zip(*pairs, strict=True))


def fit_jointly(
    samples: Mapping[str, SubjectSample], plan: Plan, options: BatchOptions
) -> tuple[Plan, JointFit]:
    """Return the plan with the jointly fitted sources, in the order of its own if it had any."""
    step, preparation = plan.separation or Separation(), plan.preparation or Preparation()
    saved, settings = step.sources, dict(step.settings)
    if saved:
        settings["n_sources"] = settings.get("n_sources") or saved.model.n_sources
    profiles = [sample.profile for sample in samples.values()]
    equalised = bool(preparation.equalise_gains)
    screening = screen_subjects(profiles, equalised=equalised)
    left_out = {name: why for name, why in zip(samples, screening.reasons, strict=True) if why}
    inliers = [name for name in samples if name not in left_out]
    typical, shared = list(samples.values())[screening.typical], screening.shared
    method = step.method or typical.method
    refuse_inapplicable(settings, method)
    patches_by_name = {name: sample.patches for name, sample in samples.items()}
    gives_abundances = method_named(method).gives_abundances
    gives_memberships = method_named(method).gives_memberships
    # The screened time axes are shifted by each subject's bolus delay. They suit only abundances,
    # since only those signatures allow the delay to be estimated again when they are applied.
    if gives_abundances:
        for (name, patches), channels in zip(
            patches_by_name.items(), screening.channels, strict=True
        ):
            patches_by_name[name] = replace(patches, data=replace(patches.data, axis=channels.axis))
    template = list(patches_by_name.values())[screening.typical].data.with_channels(shared)
    weights = typical.corrections.weights
    corrections = replace(typical.corrections, weights=None if weights is None else weights[shared])

    def fit_pool(pool: PatchSample) -> Result:
        inputs = replace(
            Prepared.as_loaded(pool.data, pool.inside if gives_memberships else None),
            corrections=corrections,
        )
        known = _fixed_signatures(saved, pool.data)
        if options.signatures:
            known = _on_kept_channels(known_signatures(options.signatures), preparation, typical)
        try:
            values = full_settings(method, settings)
            return separate_prepared(inputs, method, values, fit_mask=pool.inside, known=known)
        except BssError as error:
            raise BssError(f"The subjects could not be fitted together. {error}") from error

    pooled = [patches_by_name[name] for name in inliers]
    # Differences of gain or offset between subjects would be fitted as extra sources.
    is_zero_mean = not (gives_abundances or gives_memberships)
    comparable = [patches.centred() for patches in pooled] if is_zero_mean else pooled
    if gives_memberships and not template.acquisition.is_series:
        # A tissue model divides each contrast by its own gain when it is applied to a subject.
        comparable = [_with_unit_channel_gains(patches) for patches in comparable]
    result = fit_pool(pool_samples(comparable, template, equal_gains=True))
    if result.mixing is None:  # A nonlinear model is only valid for unscaled values.
        result = fit_pool(pool_samples(pooled, template, equal_gains=False))
    if saved:
        result = in_saved_order(result, saved)
    warnings = tuple(check.finding for check in checks_of(result) if check.level == "warning")
    step = replace(
        step, method=method, settings=settings, sources=SavedSources.of(result), mode="repeat"
    )
    # The empty hash says that no subject is the plan's original data.
    recorded = replace(plan.input or Fingerprint("", typical.shape), sha256="")
    study = replace(plan, separation=step, input=recorded, corrections=None)
    return study, JointFit(tuple(inliers), left_out, warnings, equalised)


def _with_unit_channel_gains(patches: PatchSample) -> PatchSample:
    values = patches.data.stored
    gains = np.ma.median(np.ma.masked_invalid(np.abs(values[:, patches.inside])), 1).filled(0)
    stored = (values.T / np.where(gains > 0, gains, 1)).T.astype(np.float32)
    return replace(patches, data=replace(patches.data, stored=stored))


def _on_kept_channels(
    known: Sequence[KnownSignature], preparation: Preparation, typical: SubjectSample
) -> tuple[KnownSignature, ...]:
    """Drop the left-out channels from signatures that have a value for every channel."""
    count = typical.shape[0]
    kept = preparation.kept_channels(count)
    return tuple(
        replace(signature, curve=signature.curve[kept])
        if signature.curve is not None and len(signature.curve) == count
        else signature
        for signature in known
    )


def _fixed_signatures(saved: SavedSources | None, pool: Dataset) -> tuple[KnownSignature, ...]:
    """The signatures that were held fixed in the recipe's run, which stay fixed here too."""
    if saved is None or not saved.known_sources or saved.model.mixing is None:
        return ()
    old, new = saved_channels(saved), channels_of(pool)
    if not old.cover(new).all():
        raise BssError(f"The recipe's known signatures are for {old}, but the subjects have {new}.")
    return known_signatures(
        interpolate_curves(saved.model.mixing[:, list(saved.known_sources)], old, new)
    )
