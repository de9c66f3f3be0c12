"""Uniform access to all that is shown on the grid: voxelwise maps, regions and classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from bss_gui.core.errors import BssError
from bss_gui.core.planes import Plane
from bss_gui.workflow.derived_maps import share_maps
from bss_gui.workflow.workspace import Workspace

Index = tuple[Any, ...]
AREA_KINDS = ("classes", "regions")  # The masks that are overlaid on images, from bottom to top.


@dataclass(frozen=True, eq=False)
class Layer:
    """One map. Projects and recipes refer to it by its key, such as "source/0" or "measured/t2"."""

    # A share is a source's percentage of the signal. A measured map is a parameter such as T2.
    kind: Literal["channel", "source", "share", "measured"]
    key: str
    name: str
    unit: str
    colour: str | None  # The source's colour. Other layers are drawn in grey or with a colour map.
    # Returns the values at a grid index, or all of them for (). Missing values are NaN.
    read: Callable[[Index], np.ndarray]
    is_membership: bool = False  # The values are class probabilities, from 0 to 1.

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def layers_of(workspace: Workspace) -> list[Layer]:
    """List the current run's sources and shares, the measured maps and the corrected channels."""
    data, layers = workspace.data, []
    if run := workspace.run:
        result, units = run.result, set(data.channel_units)
        unit = units.pop() if len(units) == 1 and result.fit.model.gives_abundances else ""
        is_membership = result.fit.model.gives_memberships
        sources = list(enumerate(zip(result.names, result.colours, strict=True)))
        for i, (name, colour) in sources:
            read = result.sources[i].__getitem__
            layers.append(Layer("source", f"source/{i}", name, unit, colour, read, is_membership))

        def share(i: int, index: Index) -> np.ndarray:
            return 100 * share_maps(result, index)[i]

        # Memberships sum to 1 already, so their shares would only repeat them.
        for i, (name, colour) in () if is_membership else sources:
            layers.append(
                Layer("share", f"share/{i}", f"{name} share", "%", colour, partial(share, i))
            )

    for measurement in workspace.measurements:
        for name, quantity in measurement.quantities.items():
            key, read = f"measured/{name}", measurement.maps[name].__getitem__
            layers.append(Layer("measured", key, quantity.label, quantity.unit, None, read))

    inputs = workspace.inputs
    corrected, rows = inputs.corrected, {i: row for row, i in enumerate(inputs.kept_channels)}

    def channel(i: int, index: Index) -> np.ndarray:
        # A channel that was left out of the analysis can still be shown, as it was loaded.
        return corrected.read(rows[i], *index) if i in rows else data.read(i, *index)

    for i in range(data.n_channels):
        unit = data.channel_units[i] if data.channel_units else ""
        layers.append(
            Layer("channel", f"channel/{i}", data.channel_label(i), unit, None, partial(channel, i))
        )
    return layers


def layer_named(workspace: Workspace, key: str) -> Layer:
    for layer in layers_of(workspace):
        if layer.key == key:
            return layer
    raise BssError(f"There is no map {key!r} here. Separate or measure the data first.")


class SliceArea(NamedTuple):
    """The pixels of one region or tissue class in one slice."""

    name: str
    colour: str
    inside: np.ndarray


def areas_in_slice(workspace: Workspace, kind: str, plane: Plane) -> list[SliceArea]:
    if kind == "regions":
        return [SliceArea(r.name, r.colour, plane.cut(r.voxels)) for r in workspace.regions]
    if workspace.classes is None:
        return []
    labels, tissues = plane.cut(workspace.classes.labels), workspace.classes.tissues
    return [SliceArea(t.name, t.colour, labels == label) for label, t in enumerate(tissues, 1)]
