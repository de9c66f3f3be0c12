"""The first pass of a joint batch: a little of each subject, and one fit to all of it."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.core.result import Result
from bss_gui.core.settings import build, declared
from bss_gui.core.words import counted
from bss_gui.methods.default import default_method
from bss_gui.methods.joint.channels import channels_of, resampled
from bss_gui.methods.joint.gains import need_equalising
from bss_gui.methods.joint.pool import Strip, pooled, strip_of
from bss_gui.methods.joint.profile import Profile, profile_of
from bss_gui.methods.joint.screening import screened
from bss_gui.methods.preparation.levels import equalising_gains
from bss_gui.methods.preparation.steps import prepare
from bss_gui.methods.registry import method_named
from bss_gui.methods.sampling.foreground import survey
from bss_gui.workflow.api import separate
from bss_gui.workflow.batch.plan import BatchOptions
from bss_gui.workflow.batch.subject import Subject
from bss_gui.workflow.checks import checks_of
from bss_gui.workflow.recipe.file import Procedure, Recipe, recipe_of
from bss_gui.workflow.recipe.matching import channels_in, matched
from bss_gui.workflow.settings import complete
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
    subject: Subject
    count: int  # Of the subjects that share the pool.
    corrections_file: Path  # Written here, so that the second pass need not seek motion again.

    def __call__(self) -> Contribution:
        subject, settings = self.subject, self.subject.settings
        data, masks = subject.opened()
        inputs = prepare(data, build(Preparation, settings))
        prepared, found = inputs.normalised, inputs.corrections
        self.corrections_file.write_bytes(pickle.dumps(found))
        keep_air = data.is_signal or "fit_mask" in masks
        region = np.logical_and.reduce(list(masks.values())) if masks else None
        where = survey(prepared, region, keep_air=keep_air)
        profile = profile_of(prepared, where.foreground)
        strip = strip_of(prepared, where.foreground, self.count, settings.get("seed", 0))
        small = Corrections(weights=found.weights, photon_noise=found.photon_noise)
        is_open = settings.get("equalise_gains") is None and not settings.get("baseline_frames")
        has_own_gains = not (data.is_signal or data.acquisition.is_series)
        gains = equalising_gains(prepared) if is_open and has_own_gains else None
        return Contribution(strip, profile, small, gains, default_method(data), data.stored.shape)


def spread_over(names: Sequence[str]) -> list[str]:
    """The subjects to pool."""
    places = np.linspace(0, len(names) - 1, min(len(names), MOST_POOLED))
    return [names[round(place)] for place in places]


def differ_in_channel_gains(given: Iterable[Contribution]) -> bool:
    pairs = [(one.profile, one.gains) for one in given if one.gains is not None]
    return len(pairs) > 1 and need_equalising(*zip(*pairs, strict=True))


def fit_jointly(
    given: Mapping[str, Contribution], procedure: Procedure | None, options: BatchOptions
) -> tuple[Recipe, JointFit]:
    """The study's own recipe. It has the order, names and later steps of the user's, if any."""
    recipe = procedure if isinstance(procedure, Recipe) else None
    settings = {**recipe.settings, "n_sources": recipe.model.n_sources} if recipe else {}
    settings |= options.settings
    profiles, equalised = [p.profile for p in given.values()], bool(settings.get("equalise_gains"))
    screening = screened(profiles, equalised=equalised)
    left_out = {name: why for name, why in zip(given, screening.objections, strict=True) if why}
    fitting = [name for name in given if name not in left_out]
    typical, shared = list(given.values())[screening.typical], screening.shared
    method = recipe.method if recipe else options.method or typical.method
    settings = complete(method, settings)
    strips = {name: one.strip for name, one in given.items()}
    gives_amounts = method_named(method).gives_amounts
    if gives_amounts:  # Only then can a subject's delay be found again from the signatures.
        for (name, strip), channels in zip(strips.items(), screening.channels, strict=True):
            strips[name] = replace(strip, data=replace(strip.data, axis=channels.axis))
    template = list(strips.values())[screening.typical].data.with_channels(shared)
    weights, done = typical.corrections.weights, {item.name for item in declared(Preparation)}
    corrections = replace(typical.corrections, weights=None if weights is None else weights[shared])

    def fitted(pool: Strip) -> Result:
        try:
            return separate(
                pool.data,
                method,
                fit_mask=pool.inside,
                signatures=_held(recipe, pool.data),
                corrections=corrections,
                **{name: value for name, value in settings.items() if name not in done},
            )
        except BssError as error:
            raise BssError(f"The subjects could not be fitted together. {error}") from error

    # Gains and offsets that differ between subjects would pass for sources.
    alike = [strips[name] if gives_amounts else strips[name].centred() for name in fitting]
    result = fitted(pooled(alike, template, equal_gains=True))
    if result.mixing is None:  # A nonlinear model holds only for the values as they are.
        raw = pooled([strips[name] for name in fitting], template, equal_gains=False)
        result = fitted(raw)
    if recipe:
        result = matched(result, recipe)
    warnings = tuple(check.finding for check in checks_of(result) if check.level == "warning")
    study = replace(recipe_of(result), settings=settings, corrections=None, fit_mask=None)
    steps = procedure or Procedure(input=Fingerprint("", typical.shape))
    study = replace(study, **{item.name: getattr(steps, item.name) for item in fields(Procedure)})
    study = replace(study, input=replace(steps.input, sha256=""))  # No subject is its own data.
    return study, JointFit(tuple(fitting), left_out, warnings, equalised)


def _held(recipe: Recipe | None, pool: Dataset) -> np.ndarray | None:
    """The signatures that the recipe was given, which stay fixed here too."""
    if recipe is None or not recipe.held or recipe.model.mixing is None:
        return None
    old, new = channels_in(recipe), channels_of(pool)
    if not old.cover(new).all():
        raise BssError(f"The recipe's known signatures are for {old}, and they have {new}.")
    return resampled(recipe.model.mixing[:, list(recipe.held)], old, new)
