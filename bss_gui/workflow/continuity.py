"""Relating a new run to earlier ones: matching their sources, and naming how the runs differ."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from bss_gui.core.check import source_name
from bss_gui.core.display import Style
from bss_gui.core.formatting import counted
from bss_gui.core.result import Result, colour_of
from bss_gui.core.settings import Setting, declared
from bss_gui.methods.registry import METHODS
from bss_gui.workflow.settings import groups_of
from bss_gui.workflow.styles import run_key
from bss_gui.workflow.workspace import Run, Workspace

# Maps that correlate more than this share about half of their variance, and are the same source.
MIN_MATCH_CORRELATION = 0.7
# A match in a recent run is preferred, unless an older run has one that is closer by this much.
RECENCY_MARGIN = 0.15
COMPARED_SAMPLES = 20_000
REMEMBERED_RUNS = 6


def next_run(workspace: Workspace, result: Result) -> Run:
    """Make a run in which the sources that were seen before keep their identity.

    That is their position, name and colour, and whether they are hidden or marked for removal.
    """
    number = max((run.number for run in workspace.runs), default=0) + 1
    shown, size = workspace.run, len(result.sources)
    matches = _matched_sources(result, workspace)
    if shown and result.adjusted and result.fit.model.gives_abundances:
        in_place = all(new == old for new, (run, old) in matches.items() if run is shown)
        if in_place and result.names == shown.result.names:
            # A source whose signature was dragged keeps its identity.
            return Run(number, result, shown.hidden, shown.removed)
    # These sources are named by their known signatures.
    given = {new: result.names[new] for new in result.fit.known_sources}
    matches = {
        new: (run, old)
        for new, (run, old) in matches.items()
        if new in given or run.result.names[old] not in given.values()
    }
    names = {new: run.result.names[old] for new, (run, old) in matches.items()} | given
    colours = {new: run.result.colours[old] for new, (run, old) in matches.items()}
    order = _order({new: old for new, (_, old) in matches.items()}, size)
    for new in (new for new in order if new not in matches):
        free = next(i for i in count() if source_name(i) not in names.values())
        unused = (
            colour
            for colour in map(colour_of, (free, *range(size)))
            if colour not in colours.values()
        )
        names.setdefault(new, source_name(free))
        colours[new] = next(unused, colour_of(free))
    result = replace(
        result if order == sorted(order) else result.reordered(order),
        names=tuple(names[new] for new in order),
        colours=tuple(colours[new] for new in order),
    )
    hidden = [order.index(new) for new, (run, old) in matches.items() if old in run.hidden]
    removed = [order.index(new) for new, (run, old) in matches.items() if old in run.removed]
    return Run(number, result, tuple(sorted(hidden)), tuple(sorted(removed)))


def carried_styles(workspace: Workspace, run: Run, styles: Mapping[str, Style]) -> dict[str, Style]:
    """The styles, with those of earlier sources copied to the matching sources of `run`.

    `run` is new, or is about to replace the workspace's run of the same number.
    """
    own_prefix = run_key(run.number, "")
    carried = {key: style for key, style in styles.items() if not key.startswith(own_prefix)}
    if not any(key.startswith("run/") for key in styles):
        return carried
    for new, (earlier, old) in _matched_sources(run.result, workspace).items():
        for kind in ("source", "share"):
            if style := styles.get(run_key(earlier.number, f"{kind}/{old}")):
                limits_apply = kind == "share" or _units(earlier.result) == _units(run.result)
                kept = style if limits_apply else Style(colour_map=style.colour_map)
                carried[run_key(run.number, f"{kind}/{new}")] = kept
    return carried


def _units(result: Result) -> tuple[bool, ...]:
    """Display limits can be carried between two runs only if this is equal for both."""
    model = result.fit.model
    return model.gives_abundances, model.gives_memberships, result.corrections.keeps_units


def _matched_sources(result: Result, workspace: Workspace) -> dict[int, tuple[Run, int]]:
    """Map each source that matches one in a recent run to that run and its index there."""
    runs = sorted(workspace.runs, key=lambda run: (run is not workspace.run, -run.number))
    matches: dict[int, tuple[Run, int]] = {}
    is_tissues = result.fit.model.gives_memberships
    # A marked tissue is identified by its name, however much another example has changed its map.
    if is_tissues and (shown := workspace.run):
        for new in result.fit.known_sources:
            if result.names[new] in shown.result.names:
                matches[new] = shown, shown.result.names.index(result.names[new])
    tables = [_correlations(result, run.result) for run in runs[:REMEMBERED_RUNS]]
    closest = np.max([np.zeros(len(result.sources)), *(table.max(1) for table in tables)], 0)
    required = np.maximum(closest - RECENCY_MARGIN, MIN_MATCH_CORRELATION)
    for run, correlations in zip(runs, tables, strict=False):
        for new, old in enumerate(correlations.argmax(1).tolist()):
            is_close = correlations[new, old] > required[new]
            mutual = is_close and correlations[:, old].argmax() == new
            taken = any(
                other.result.names[i] == run.result.names[old]
                or (other is not run and other.result.colours[i] == run.result.colours[old])
                for other, i in matches.values()
            )
            # The name of a marked tissue goes with its marks, and no other tissue inherits it.
            is_known = (
                run.result.fit.model.gives_memberships and old in run.result.fit.known_sources
            )
            was_marked = is_known and not run.result.adjusted
            if mutual and new not in matches and not taken and not (is_tissues and was_marked):
                matches[new] = run, old
    return matches


def _correlations(first: Result, second: Result) -> np.ndarray:
    """The correlations between two results' maps.

    They are computed within both foregrounds, because a shared background makes all maps correlate.
    The sign is ignored unless both results are non-negative.
    """
    size = first.data.n_samples
    places = np.arange(0, size, size // (5 * COMPARED_SAMPLES) | 1)
    for subject in (first.subject, second.subject):
        if subject is not None and (inside := subject.reshape(-1)[places]).sum() > 2:
            places = places[inside]
    places = places[:: len(places) // COMPARED_SAMPLES | 1]
    rows = [each.sources.reshape(len(each.sources), -1)[:, places] for each in (first, second)]
    with np.errstate(invalid="ignore", divide="ignore"):
        table = np.corrcoef(np.nan_to_num(np.vstack(rows)))[: len(rows[0]), len(rows[0]) :]
    models = first.fit.model, second.fit.model
    signed = all(model.gives_abundances or model.gives_memberships for model in models)
    return np.nan_to_num(table if signed else abs(table))


def _order(old_places: dict[int, int], size: int) -> list[int]:
    """An order in which matched sources keep their old positions, and new ones fill the gaps."""
    places = dict(old_places)
    gaps = (place for place in count() if place not in old_places.values())
    places |= {new: next(gaps) for new in range(size) if new not in places}
    return sorted(places, key=places.__getitem__)


def run_title(run: Run, runs: Sequence[Run], separator: str = ", ") -> str:
    """A title such as "2. CAMNS, 4 sources, denoise the maps, mask".

    `runs` are all the runs on this data. The `separator` comes before each non-default setting.
    """
    result = run.result
    is_tissues = result.fit.model.gives_memberships
    sources = counted(len(result.sources), "tissue" if is_tissues else "source")
    parts = [f"{run.number}. {METHODS[result.method].label_for(result.fit)}, {sources}"]
    parts += [
        _describe_setting(setting, value)
        for group in groups_of(result.method)
        for setting in declared(group)
        if setting.name != "n_sources"
        and (value := result.settings.get(setting.name, setting.default)) != setting.default
    ]
    for words, field in (("mask", "mask"), ("fitted on selection", "fit_mask")):
        if (area := getattr(result, field)) is not None:
            number = _mask_number(area, [getattr(other.result, field) for other in runs])
            parts.append(words if number == 1 else f"{words} {number}")
    if n_known := len(result.fit.known_sources):
        parts.append(f"{n_known} marked" if is_tissues else counted(n_known, "known signature"))
    if result.adjusted:
        candidate = result.fit.candidate
        parts.append(candidate.name if candidate else "adjusted")
    return separator.join(parts)


def _describe_setting(setting: Setting, value: object) -> str:
    label = setting.label[0].lower() + setting.label[1:]
    if setting.kind is bool:
        return label if value else f"{label}: off"
    return f"{label}: {setting.shown(value)}"


def _mask_number(area: np.ndarray, areas: Sequence[np.ndarray | None]) -> int:
    """The number of `area` among the distinct masks in `areas`, counted from 1."""
    distinct: list[np.ndarray] = []
    for other in (*areas, area):
        if other is not None and not any(_equal(other, seen) for seen in distinct):
            distinct.append(other)
    return next(number for number, seen in enumerate(distinct, 1) if _equal(area, seen))


def _equal(first: np.ndarray, second: np.ndarray) -> bool:
    return first is second or np.array_equal(first, second)
