"""Recording how a workspace's regions were made, and making them again on any data."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from bss_gui.core.check import Check
from bss_gui.core.errors import BssError
from bss_gui.core.progress import tracked
from bss_gui.methods.sampling.foreground import brightness_of, has_one_gain
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.regions.making import voxels_from
from bss_gui.workflow.regions.region import Region
from bss_gui.workflow.regions.steps import Combine, Step, Threshold, flattened, is_transferable
from bss_gui.workflow.storage.migrations.format_2_regions import SavedClassifier
from bss_gui.workflow.workspace import Workspace


@dataclass(frozen=True, eq=False)
class PlannedRegion:
    name: str
    colour: str
    steps: tuple[Step, ...]
    voxels: np.ndarray | None = None  # Stored only if the steps do not reproduce them.


@dataclass(frozen=True, eq=False)
class RegionPlan:
    """The regions of a plan, stored as steps where possible, since voxel masks show anatomy."""

    regions: tuple[PlannedRegion, ...] = ()
    classifier: SavedClassifier | None = None  # Only classes from release 0.2.0 have one.
    voxel_size: tuple[float, ...] | None = None
    # The original scan's typical intensity for each thresholded layer. Scanner units are arbitrary,
    # so on another scan the thresholds are multiplied by the ratio of its intensity to this one.
    brightness: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(level > 0 for level in self.brightness.values()):
            raise ValueError("a scan's brightness is not positive")


def region_plan(workspace: Workspace) -> RegionPlan:
    """Record the regions. Their steps are run again, as they may have used an earlier run."""
    plan = RegionPlan(
        regions=tuple(PlannedRegion(r.name, r.colour, r.steps) for r in workspace.regions),
        voxel_size=workspace.voxel_size,
        brightness=_layer_brightness(_thresholded_layers(workspace.regions), workspace),
    )
    remade, _ = recreate_regions(plan, replace(workspace, regions=()), is_original=True)
    repeated = remade.regions
    planned = tuple(
        entry
        if any(r.steps is entry.steps and np.array_equal(r.voxels, region.voxels) for r in repeated)
        else replace(entry, voxels=region.voxels)
        for entry, region in zip(plan.regions, workspace.regions, strict=True)
    )
    return replace(plan, regions=planned, classifier=SavedClassifier.of(workspace))


def recreate_regions(
    plan: RegionPlan, workspace: Workspace, *, is_original: bool = False
) -> tuple[Workspace, tuple[Check, ...]]:
    """Add the plan's regions to the workspace, and return a warning for each that failed.

    The workspace must already have its run and measurements. `is_original` says that the plan
    was recorded on this same data, so that drawn and clicked regions are valid too. A region whose
    name the workspace already has is left as it is.
    """
    checks: list[Check] = []
    has_size = plan.voxel_size is not None and len(plan.voxel_size) == len(workspace.data.grid)
    if has_size and (is_original or not workspace.data.spacing):
        workspace = replace(workspace, voxel_size=workspace.voxel_size or plan.voxel_size)
    if plan.classifier:
        workspace, checks = plan.classifier.apply(workspace, is_original=is_original)
    regions = list(workspace.regions)
    existing_names = {region.name for region in regions}
    factors = {} if is_original else _gain_factors(plan, workspace)
    for entry in tracked(plan.regions):
        if entry.name in existing_names:
            continue
        if factors:
            entry = replace(entry, steps=_scale_thresholds(entry.steps, factors))
        try:
            voxels = _region_voxels(entry, workspace, is_original=is_original)
        except BssError as error:
            checks.append(Check("Regions", "warning", f"{entry.name} was not made. {error}"))
            continue
        regions.append(Region(entry.name, entry.colour, voxels, steps=entry.steps))
        if not voxels.any():
            finding = f"{entry.name} is empty: its steps select no voxel of this data."
            checks.append(Check("Regions", "warning", finding))
    if _thresholded_layers(regions[len(workspace.regions) :]) & factors.keys():
        finding = "Thresholds in the scanner's units were scaled to this scan's brightness."
        checks.append(Check("Regions", "note", finding))
    return replace(workspace, regions=tuple(regions)), tuple(checks)


def _gain_factors(plan: RegionPlan, workspace: Workspace) -> dict[str, float]:
    current = _layer_brightness(_thresholded_layers(plan.regions), workspace)
    return {
        key: current[key] / recorded for key, recorded in plan.brightness.items() if key in current
    }


def _region_voxels(entry: PlannedRegion, workspace: Workspace, *, is_original: bool) -> np.ndarray:
    if is_original and entry.voxels is not None and entry.voxels.shape == workspace.data.grid:
        return entry.voxels.astype(bool, copy=False)
    if not is_original and not is_transferable(entry.steps):
        raise BssError("It was drawn, clicked or loaded on other data. Make it again on this data.")
    if entry.voxels is not None:
        raise BssError(
            "It was made from maps or classes that the recipe does not hold. Make it again."
        )
    return voxels_from(entry.steps, workspace)


def _thresholded_layers(regions: Iterable[Region | PlannedRegion]) -> set[str]:
    steps = (step for region in regions for step in flattened(region.steps))
    return {step.layer for step in steps if isinstance(step, Threshold)}


def _layer_brightness(keys: set[str], workspace: Workspace) -> dict[str, float]:
    """The scan's typical intensity for each of these layers that is in arbitrary units, by key."""
    layers = [layer for layer in layers_of(workspace) if layer.key in keys and not layer.unit]
    corrected = workspace.inputs.corrected
    brightness: dict[str, float] = {}
    if channels := [layer.key for layer in layers if layer.kind == "channel"]:
        levels = brightness_of(corrected, has_one_gain(corrected))
        kept = zip(workspace.inputs.kept_channels, levels, strict=True)
        brightness |= {
            f"channel/{i}": float(level) for i, level in kept if f"channel/{i}" in channels
        }
    sources = [layer.key for layer in layers if layer.kind == "source"]
    # Sources that are not abundances have unit variance, whatever the gain.
    if sources and workspace.run and workspace.run.result.fit.model.gives_abundances:
        result = workspace.run.result
        # After baseline subtraction, the intensity reflects enhancement and not only the gain.
        signal = corrected if result.corrections.baseline_frames else result.prepared
        level = brightness_of(signal, has_one_gain(corrected)).mean()
        brightness |= dict.fromkeys(sources, float(level))
    return brightness


def _scale_thresholds(steps: tuple[Step, ...], factors: Mapping[str, float]) -> tuple[Step, ...]:
    """Multiply the limits of each threshold by its layer's factor, if there is one."""

    def scale_step(step: Step) -> Step:
        if isinstance(step, Combine):
            return replace(step, steps=_scale_thresholds(step.steps, factors))
        if not isinstance(step, Threshold) or step.layer not in factors:
            return step
        low, high = (
            None if limit is None else float(f"{limit * factors[step.layer]:.6g}")
            for limit in (step.low, step.high)
        )
        return replace(step, low=low, high=high)

    return tuple(map(scale_step, steps))
