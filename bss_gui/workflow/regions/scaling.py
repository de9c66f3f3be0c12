"""Carrying thresholds in a scanner's arbitrary units to a scan with another gain."""

from collections.abc import Mapping
from dataclasses import replace

from bss_gui.methods.classes.brightness import brightness_of, has_one_gain
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.regions.steps import Combine, Step, Threshold, flattened
from bss_gui.workflow.workspace import Workspace


def threshold_brightness(steps: tuple[Step, ...], workspace: Workspace) -> dict[str, float]:
    """The scan's brightness, for each layer in arbitrary units that the steps threshold."""
    keys = {step.layer for step in flattened(steps) if isinstance(step, Threshold)}
    layers = [layer for layer in layers_of(workspace) if layer.key in keys and not layer.unit]
    data, found = workspace.data, dict[str, float]()
    if channels := [layer.key for layer in layers if layer.kind == "channel"]:
        levels = brightness_of(data, has_one_gain(data))
        found |= {key: float(levels[int(key.removeprefix("channel/"))]) for key in channels}
    sources = [layer.key for layer in layers if layer.kind == "source"]
    # Sources that are not amounts have a spread of 1, whatever the gain.
    if sources and workspace.run and workspace.run.result.fit.model.gives_amounts:
        result = workspace.run.result
        # What is left once a baseline is subtracted tells of the tissue, and not of the gain.
        signal = data if result.corrections.baseline_frames else result.prepared
        found |= dict.fromkeys(sources, float(brightness_of(signal, has_one_gain(data)).mean()))
    return found


def scaled(steps: tuple[Step, ...], factors: Mapping[str, float]) -> tuple[Step, ...]:
    """With the limits on each layer multiplied by its factor, if it has one."""

    def one(step: Step) -> Step:
        if isinstance(step, Combine):
            return replace(step, steps=scaled(step.steps, factors))
        if not isinstance(step, Threshold) or step.layer not in factors:
            return step
        limits = step.low, step.high
        low, high = (at and float(f"{at * factors[step.layer]:.6g}") for at in limits)
        return replace(step, low=low, high=high)

    return tuple(map(one, steps))
