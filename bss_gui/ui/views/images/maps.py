"""Renders the tiles of the maps panel for each display mode.

A share is the fraction of a pixel's signal that one source explains. The backdrop is whether a map
is drawn alone, or over a channel as an overlay or an outline.
"""

import math
import time
from dataclasses import replace
from functools import partial

import numpy as np

from bss_gui.core import rendering
from bss_gui.core.model import Model
from bss_gui.core.planes import Plane
from bss_gui.core.rendering import ColourScale
from bss_gui.core.result import Result
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.images.channels import channel_image
from bss_gui.ui.views.images.tiles import ARBITRARY_UNITS, ColourBarSpec, Tile
from bss_gui.workflow.derived_maps import residual_map, shares_of
from bss_gui.workflow.layers import AREA_KINDS, Layer, areas_in_slice, layers_of
from bss_gui.workflow.styles import layer_index, run_key, sampled_values
from bss_gui.workflow.workspace import Workspace

# The kind of layer that each display mode shows.
LAYER_KINDS = {"maps": "source", "composite": "source", "shares": "share", "measured": "measured"}
OUTLINE_COLOUR = "#ffd23f"  # This is used for a layer that has no colour of its own.

# A live preview adapts its number of pixels so that solving one slice takes about this long.
TARGET_SECONDS = 0.008
INITIAL_PIXEL_BUDGET = 2500


class PreviewMaps:
    """Applies a preview model to the visible slice while a polytope corner is dragged."""

    def __init__(self) -> None:
        self._pixel_budget = float(INITIAL_PIXEL_BUDGET)

    def reset(self) -> None:
        self._pixel_budget = INITIAL_PIXEL_BUDGET

    def solve(self, model: Model, result: Result, plane: Plane, n_planes: int) -> np.ndarray:
        """Return the model's maps (n, rows, columns) of a slice, subsampled if that is slow."""
        step = math.ceil(math.sqrt(n_planes * math.prod(plane.shape) / self._pixel_budget))
        start = time.perf_counter()
        channels = plane.read(result.prepared, step=step)
        maps = model.apply(channels.reshape(len(channels), -1)).reshape(-1, *channels.shape[1:])
        pixels_per_frame = channels[0].size * TARGET_SECONDS / (time.perf_counter() - start)
        # The geometric mean with the previous budget smooths out the variation in the timing.
        smoothed_budget = math.sqrt(self._pixel_budget * pixels_per_frame)
        self._pixel_budget = max(smoothed_budget, INITIAL_PIXEL_BUDGET / 4)
        rows, columns = plane.shape
        maps = maps.repeat(step, 2).repeat(step, 1)[:, :rows, :columns]
        return maps if result.mask is None else maps * plane.cut(result.mask)


def is_mode_available(workspace: Workspace, mode: str) -> bool:
    """Whether a display mode applies. Tissue memberships have neither shares nor a residual."""
    has_memberships = workspace.run and workspace.run.result.fit.model.gives_memberships
    return not (has_memberships and mode in ("shares", "residual"))


def empty_message(workspace: Workspace, mode: str) -> str:
    """Return the reason why this mode has nothing to show, or an empty string if it has."""
    run = workspace.run
    if mode == "measured":
        return "" if workspace.measurements else "Press Measure to make maps such as T2 or Ktrans."
    if mode == "regions":
        return "" if workspace.regions or workspace.classes else "There are no regions or tissues."
    if run is None:
        return "Press Separate to find the sources."
    if not is_mode_available(workspace, mode):
        return "Tissue maps have neither shares of the signal nor a residual."
    if mode == "residual":
        return "" if run.result.mixing is not None else "A nonlinear model has no residual."
    return "" if run.shown else "All sources are hidden. Tick them under Runs to show them."


def layer_bar(document: Document, workspace: Workspace, layer: Layer) -> ColourBarSpec:
    key, scale = document.colour_scales.layer_scale(workspace, layer)
    is_arbitrary = layer.kind == "source" and not layer.is_membership
    unit = layer.unit or (ARBITRARY_UNITS if is_arbitrary else "")
    return ColourBarSpec(scale, unit, layer.name, key, partial(sampled_values, workspace, layer))


class MapTiles:
    """Builds the tiles of one plane for the current display mode."""

    def __init__(self, document: Document) -> None:
        self._document, self._preview = document, PreviewMaps()

    def layers(self) -> list[Layer]:
        """Return the layers of the current mode, without the hidden sources."""
        workspace = self._document.loaded_workspace
        kind = LAYER_KINDS.get(self._document.view.display_options.mode)
        layers = [layer for layer in layers_of(workspace) if layer.kind == kind]
        if workspace.run and kind in ("source", "share"):
            return [layers[i] for i in workspace.run.shown]
        return layers

    def tiles_on(self, plane: Plane) -> list[Tile]:
        options = self._document.view.display_options
        if options.mode == "regions":
            return [self._regions_tile(plane)]
        preview = self._preview_maps(plane)
        if options.mode == "residual":
            return [self._residual_tile(plane, preview)]
        layers = self.layers()
        layers = [layer for layer in layers if layer.key == options.enlarged] or layers
        values = [self._values(layer, plane, preview) for layer in layers]
        anatomy = None if options.backdrop == "none" else self._anatomy(plane)
        if options.mode == "composite":
            return [self._composite_tile(plane, layers, values, anatomy)]
        return [
            self._layer_tile(plane, *pair, anatomy) for pair in zip(layers, values, strict=True)
        ]

    def _anatomy(self, plane: Plane) -> np.ndarray:
        return channel_image(self._document, self._document.view.channel).render(plane)

    def _preview_maps(self, plane: Plane) -> np.ndarray | None:
        view, result = self._document.view, self._document.result
        if view.preview_model is None or result is None or view.display_options.mode == "measured":
            self._preview.reset()
            return None
        return self._preview.solve(view.preview_model, result, plane, len(view.planes()))

    def _values(self, layer: Layer, plane: Plane, preview: np.ndarray | None) -> np.ndarray:
        model = self._document.view.preview_model
        if preview is None or model is None:
            return plane.orient(layer.read(plane.index))
        maps = 100 * shares_of(preview, model.mixing) if layer.kind == "share" else preview
        return maps[layer_index(layer)]

    def _layer_tile(
        self, plane: Plane, layer: Layer, values: np.ndarray, anatomy: np.ndarray | None
    ) -> Tile:
        options = self._document.view.display_options
        bar = layer_bar(self._document, self._document.loaded_workspace, layer)
        outlines: tuple[tuple[np.ndarray, str], ...] = ()
        if anatomy is None:
            colours = bar.scale.paint(values)
        elif options.backdrop == "overlay":
            colours = bar.scale.paint_over(anatomy, values, options.opacity)
        else:
            colours = anatomy
            outlines = ((bar.scale.is_above_threshold(values), layer.colour or OUTLINE_COLOUR),)
        return Tile(
            plane,
            colours,
            ((self._title(layer), layer.colour),),
            replace(bar, thresholded=anatomy is not None),
            layer.key,
            sources=() if layer.kind == "measured" else (layer_index(layer),),
            outlines=outlines,
            description=self._description(layer),
            tooltip=self._tooltip(layer),
        )

    def _title(self, layer: Layer) -> str:
        """The layer's name, with a mark if it shows a source that is unreliable."""
        result = self._document.result
        if result is None or layer.kind == "measured":
            return layer.name
        return result.verdict.marked(layer_index(layer), layer.name)

    def _description(self, layer: Layer) -> str:
        result = self._document.result
        descriptions = result.fit.source_descriptions if result and layer.kind == "source" else ()
        return descriptions[layer_index(layer)] if descriptions else ""

    def _tooltip(self, layer: Layer) -> str:
        result = self._document.result
        if result is None or layer.kind == "measured":
            return ""
        verdict = f"{layer.name} is {result.verdict.of_source(layer_index(layer))}."
        description = self._description(layer)
        return f"{verdict} Contrast pattern: {description}." if description else verdict

    def _composite_tile(
        self,
        plane: Plane,
        layers: list[Layer],
        values: list[np.ndarray],
        anatomy: np.ndarray | None,
    ) -> Tile:
        options = self._document.view.display_options
        colours = [layer.colour or "" for layer in layers]
        workspace = self._document.loaded_workspace
        bars = [layer_bar(self._document, workspace, layer) for layer in layers]
        scales = [replace(b.scale, colour_map=c) for b, c in zip(bars, colours, strict=True)]
        labels = tuple((self._title(layer), layer.colour) for layer in layers)
        composite_bars = tuple(replace(bar, thresholded=anatomy is not None) for bar in bars)
        outlines: tuple[tuple[np.ndarray, str], ...] = ()
        if anatomy is None:
            image = rendering.composite(values, colours, [scale.limits for scale in scales])
        elif options.backdrop == "overlay":
            image = rendering.overlay_strongest(anatomy, values, scales, options.opacity)
        else:
            image = anatomy
            outlines = tuple(
                (s.is_above_threshold(v), s.colour_map) for s, v in zip(scales, values, strict=True)
            )
        return Tile(plane, image, labels, outlines=outlines, composite_bars=composite_bars)

    def _regions_tile(self, plane: Plane) -> Tile:
        workspace = self._document.loaded_workspace
        areas = [area for kind in AREA_KINDS for area in areas_in_slice(workspace, kind, plane)]
        image = rendering.fill_areas(self._anatomy(plane), ((a.inside, a.colour) for a in areas))
        return Tile(plane, image, tuple(dict.fromkeys((area.name, area.colour) for area in areas)))

    def _residual_tile(self, plane: Plane, preview: np.ndarray | None) -> Tile:
        run = self._document.run
        assert run is not None
        mixing = (self._document.view.preview_model or run.result.fit.model).mixing
        assert mixing is not None
        maps = plane.cut(run.result.sources) if preview is None else preview
        image, key = residual_map(run.result, plane, mixing, maps), run_key(run.number, "residual")
        # The scale has headroom, so that a residual of pure noise looks dim.
        scale = self._document.colour_scales.scale(
            run.result.fit,
            key,
            lambda: ColourScale(rendering.display_limits(1.5 * image), "inferno"),
        )
        bar = ColourBarSpec(scale, ARBITRARY_UNITS, "Residual", key, image.ravel)
        return Tile(plane, scale.paint(image), (("Residual, RMS over channels", None),), bar)
