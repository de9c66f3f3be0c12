"""Running a plan's separation, so that its sources correspond to those that the plan recorded."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from bss_gui.core.check import Check, source_name
from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.core.prepared import Prepared
from bss_gui.core.result import Result
from bss_gui.methods.default import default_method
from bss_gui.methods.joint.channels import Channels, channels_of, interpolate_curves
from bss_gui.methods.registry import method_named
from bss_gui.methods.sampling.even import spread_positions
from bss_gui.methods.scoring import best_pairs, correlations
from bss_gui.workflow.plan import SavedSources, Separation
from bss_gui.workflow.separation import adjust, problem_for, separate_prepared
from bss_gui.workflow.settings import full_settings, refuse_inapplicable
from bss_gui.workflow.signatures import known_signatures
from bss_gui.workflow.storage.packing import to_inline
from bss_gui.workflow.storage.records import to_record
from bss_gui.workflow.workspace import Run

MIN_SIMILARITY = 0.9  # A match with a lower `Match.similarity` is poor.
# The signatures of tissues all point in much the same direction, so a high cosine alone says
# little. A good match is also closer than this fraction of the angle between the saved signature
# and its nearest saved neighbour.
MAX_ANGLE_FRACTION = 0.5
MIN_MAP_CORRELATION = 0.7  # Tissue maps that correlate this well share half of their variance.
COMPARED_SAMPLES = 20_000
AXIS_TOLERANCE = 0.05  # As a fraction of the largest value on the channel axis.
TOPIC = "Matching sources"


@dataclass(frozen=True)
class Match:
    """The new source that corresponds to one of the saved sources."""

    source: int
    similarity: float  # The cosine of the signatures or, for nonlinear models, the correlation.
    poor: bool


def run_separation(
    step: Separation, inputs: Prepared, *, is_original: bool, same_inputs: bool
) -> Run:
    """Fit or apply a model, as the step's mode says.

    `is_original` says that the step was recorded from this data, and `same_inputs`
    that the masks and known signatures are unchanged too.
    """
    method = step.method or default_method(inputs.data, inputs.settings.high_pass)
    refuse_inapplicable(step.settings, method)
    settings = full_settings(method, {**step.settings, **asdict(inputs.settings)})
    saved, known, fit_mask = step.sources, step.signatures, step.fit_mask
    is_replay = same_inputs and step.mode == "repeat"

    separator = method_named(method)
    if saved and not is_original:
        saved = replace(saved, model=separator.for_other_data(saved.model))
    if saved and is_replay:
        known = known or saved.marks
    # Painted examples (marks) are valid on the original data only. On other data, the tissues that
    # they defined can only come from the saved model.
    has_examples = saved and saved.known_sources and separator.known_signatures_as == "examples"

    if saved is None:
        result = separate_prepared(inputs, method, settings, fit_mask=fit_mask, known=known)
    elif step.mode == "fixed" or (is_replay and saved.adjusted) or (has_examples and not known):
        result = separate_prepared(
            inputs,
            method,
            settings,
            fit_mask=fit_mask,
            known=step.signatures,  # The saved model already holds the saved marks.
            model=saved.model,
            undetermined=saved.undetermined,
        )
        result = _with_saved_names(result, saved, *_channel_checks(saved, result))
        if has_examples:
            result = replace(result, fit=replace(result.fit, known_sources=saved.known_sources))
    else:
        if not is_replay:
            settings["n_sources"] = settings["n_sources"] or saved.model.n_sources
        if not known and saved.known_sources and saved.model.mixing is not None:
            known = known_signatures(saved.model.mixing[:, list(saved.known_sources)])
        result = separate_prepared(inputs, method, settings, fit_mask=fit_mask, known=known)
        result = _reproduced(result, saved) if is_replay else in_saved_order(result, saved)
    return _with_selections(result, step)


def _reproduced(fitted: Result, saved: SavedSources) -> Result:
    """Keep the new fit, with its checks, only if it is identical to the saved model.

    Another computer or another version of the program may fit a slightly different model.
    """
    order = [pair.source for pair in matches(saved, fitted) or ()]
    if order != sorted(order):  # The window reorders sources to agree with its earlier runs.
        fitted = fitted.reordered(order)
    if same_model(fitted.fit.model, saved.model):
        # The saved arrays are kept because their memory order affects how later sums round.
        return _with_saved_names(replace(fitted, fit=replace(fitted.fit, model=saved.model)), saved)
    finding = "A fresh fit was not identical to the recipe's, so its saved model was applied."
    return _with_saved_names(adjust(fitted, saved.model), saved, Check("Recipe", "note", finding))


def same_model(first: Model, second: Model) -> bool:
    """Whether the values are equal. Reordering the sources may change the arrays' memory order."""

    def values_of(array: np.ndarray) -> Any:
        return to_inline(np.ascontiguousarray(array))

    return bool(to_record(first, values_of) == to_record(second, values_of))


def _with_saved_names(result: Result, saved: SavedSources, *checks: Check) -> Result:
    return replace(result, names=saved.names, colours=saved.colours, checks=checks + result.checks)


def _with_selections(result: Result, step: Separation) -> Run:
    """Make the run, with the sources that the plan hides and removes."""
    count, removed = len(result.sources), step.removed
    if removed and step.sources:
        pairs = matches(step.sources, result)
        in_range = [i for i in removed if i < len(pairs or ())]
        if not pairs or any(pairs[i].source != i or pairs[i].poor for i in in_range):
            # Removing a different source in its place would damage the data without any sign.
            finding = "Nothing was removed, as no source here is a close match for the recipe's."
            check = Check("Cleaning", "warning", finding, "Choose the sources by hand.")
            result, removed = replace(result, checks=(check, *result.checks)), ()
    if max(removed, default=0) >= count:
        raise BssError(f"--remove takes numbers from 1 to {count}, as there are {count} sources.")
    # With another number of sources, the same index would hide an unrelated source.
    is_same_count = step.sources is None or step.sources.model.n_sources == count
    return Run(1, result, step.hidden if is_same_count else (), removed)


def _channel_checks(saved: SavedSources, result: Result) -> list[Check]:
    """Warn if the saved signatures are for other contrasts, or other echo or frame times."""
    recorded, current = saved_channels(saved), channels_of(result.prepared)
    if recorded.differs_in_contrast(current):
        finding = f"The recipe's model is for {recorded}, but this data has {current}."
        return [Check("Channels", "warning", finding, "Open the same contrasts, or fit again.")]
    old, new = saved.axis, result.prepared.axis
    if not old or not new:
        return []
    tolerance = AXIS_TOLERANCE * np.abs(old.values).max()
    if old.kind == new.kind and np.allclose(old.values, new.values, rtol=0, atol=tolerance):
        return []
    finding = (
        f"The channels differ from the recipe's in {old.label}, so its signatures may not apply."
    )
    return [Check("Channels", "warning", finding, "Refit the signatures to this data.")]


def saved_channels(saved: SavedSources) -> Channels:
    return Channels(saved.model.n_channels, saved.axis, saved.contrasts)


def matches(saved: SavedSources, result: Result) -> list[Match] | None:
    """A match for each saved source, or None if the two models cannot be compared."""
    old, new = saved.model, result.fit.model
    old_channels, new_channels = saved_channels(saved), channels_of(result.prepared)
    if old.n_sources != new.n_sources or old_channels.differs_in_contrast(new_channels):
        return None
    required = np.full(old.n_sources, MIN_SIMILARITY)
    if old.gives_memberships and old.n_channels == new.n_channels:
        # Scanner gains differ between exams, so the maps are compared and not the mean intensities.
        problem = problem_for(result.inputs, result.settings)
        expected = method_named(result.method).compute_maps(problem, old)
        positions = spread_positions(result.subject, result.data.n_samples, COMPARED_SAMPLES)
        pair = (maps.reshape(len(maps), -1)[:, positions] for maps in (expected, result.sources))
        similarity = correlations(*pair, signed=True)
        required = np.full(old.n_sources, MIN_MAP_CORRELATION)
    elif old.mixing is not None and new.mixing is not None:
        signatures = old.mixing
        if old_channels.cover(new_channels).any():
            signatures = interpolate_curves(signatures, old_channels, new_channels)
        elif old_channels.count != new_channels.count:
            return None
        similarity = _cosines(signatures, new.mixing)
        closest = (_cosines(signatures, signatures) * (1 - np.eye(old.n_sources))).max(1)
        required = np.maximum(required, np.cos(MAX_ANGLE_FRACTION * np.arccos(closest)))
    elif old.n_channels == new.n_channels:
        data = result.prepared
        samples = data.samples(np.random.default_rng(0).choice(data.n_samples, COMPARED_SAMPLES))
        similarity = correlations(old.apply(samples), new.apply(samples))
    else:
        return None
    return [Match(j, value, bool(value < required[i])) for i, j, value in best_pairs(similarity)]


def in_saved_order(fitted: Result, saved: SavedSources) -> Result:
    """Give the sources the order, names and colours of the saved ones, and add a check."""
    pairs = matches(saved, fitted)
    if pairs is not None:
        fitted = fitted.reordered([match.source for match in pairs])
        fitted = replace(fitted, names=saved.names, colours=saved.colours)
    return replace(fitted, checks=(_match_check(saved, pairs), *fitted.checks))


def _match_check(saved: SavedSources, pairs: list[Match] | None) -> Check:
    if pairs is None:
        return Check(
            TOPIC,
            "warning",
            "The sources could not be matched to the expected ones, since the channels or the "
            "number of sources differ.",
            "They keep their own numbering, so look at them before comparing data sets.",
        )
    poor = tuple(i for i, match in enumerate(pairs) if match.poor)
    if poor:
        finding = f"No source here is a close match for {', '.join(map(source_name, poor))}."
        advice = "The name may not fit. Look at the map, or keep the signatures fixed."
        return Check(TOPIC, "warning", finding, advice, poor)
    lowest = min(match.similarity for match in pairs)
    return Check(
        TOPIC, "good", f"Every source matches the expected one (similarity {lowest:.3f} or more)."
    )


def _cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b = (rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-300) for rows in (first, second))
    return np.minimum(np.abs(a.T @ b), 1)
