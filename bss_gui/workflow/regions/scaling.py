"""Rescales thresholds in arbitrary scanner units, so they apply to a scan with another gain."""

from collections.abc import Mapping
from dataclasses import replace

from bss_gui.methods.sampling.brightness import brightness_of, has_one_gain
from bss_gui.workflow.layers import layers_of
from bss_gui.workflow.regions.steps import Combine, Step, Threshold, flattened
from bss_gui.workflow.workspace import Workspace


def threshold_brightness(steps: tuple[Step, ...], workspace: Workspace) -> dict[str, float]:
    """The scan's intensity scale for each thresholded layer in arbitrary units, by layer key."""
    keys = {step.layer for step in flattened(steps) if isinstance(step, Threshold)}
    layers = [layer for layer in layers_of(workspace) if layer.key in keys and not layer.unit]
    data = workspace.inputs.corrected
    brightness: dict[str, float] = {}
    if channels := [layer.key for layer in layers if layer.kind == "channel"]:
        levels = brightness_of(data, has_one_gain(data))
        kept = zip(workspace.inputs.kept_channels, levels, strict=True)
        brightness |= {
            f"channel/{i}": float(level) for i, level in kept if f"channel/{i}" in channels
        }
    sources = [layer.key for layer in layers if layer.kind == "source"]
    # Sources that are not abundances have unit variance, whatever the gain.
    if sources and workspace.run and workspace.run.result.fit.model.gives_abundances:
        result = workspace.run.result
        # After baseline subtraction, the intensity reflects enhancement and not only the gain.
        signal = data if result.corrections.baseline_frames else result.prepared
        brightness |= dict.fromkeys(
            sources, float(brightness_of(signal, has_one_gain(data)).mean())
        )
    return brightness


def scale_thresholds(steps: tuple[Step, ...], factors: Mapping[str, float]) -> tuple[Step, ...]:
    """Multiply the limits of each threshold by its layer's factor, if there is one."""

    def scale_step(step: Step) -> Step:
        if isinstance(step, Combine):
            return replace(step, steps=scale_thresholds(step.steps, factors))
        if not isinstance(step, Threshold) or step.layer not in factors:
            return step
        low, high = (
            None if limit is None else float(f"{limit * factors[step.layer]:.6g}")
            for limit in (step.low, step.high)
        )
        return replace(step, low=low, high=high)

    return tuple(map(scale_step, steps))
