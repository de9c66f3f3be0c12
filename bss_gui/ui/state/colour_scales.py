"""The colour scale of each displayed layer: a cached automatic scale plus the user's overrides.

A layer is one displayable image, such as a channel, a source's map or a measured map.
"""

from collections.abc import Callable
from dataclasses import replace
from weakref import ReferenceType, ref

from PySide6.QtCore import QObject

from bss_gui.core.dataset import Dataset
from bss_gui.core.display import Style
from bss_gui.core.rendering import ColourScale
from bss_gui.ui.state.workspace_state import WorkspaceState
from bss_gui.workflow.layers import Layer
from bss_gui.workflow.styles import (
    automatic_scale,
    channel_key,
    channel_scale,
    run_key,
    style_key,
    styled,
)
from bss_gui.workflow.workspace import Workspace


class ColourScales(QObject):
    def __init__(self, document: WorkspaceState) -> None:
        super().__init__(document)
        self._document = document
        self._automatic: dict[str, tuple[ReferenceType[object], ColourScale]] = {}
        document.runs_changed.connect(self._drop_deleted_run_styles)

    def scale(self, owner: object, key: str, automatic: Callable[[], ColourScale]) -> ColourScale:
        """Return the scale for a key of `Display.styles`.

        `automatic` computes the default scale. Its result is cached until `owner`, the object that
        holds the values, is replaced by another.
        """
        if key not in self._automatic or self._automatic[key][0]() is not owner:
            self._automatic[key] = ref(owner), automatic()
        return self.current(key)

    def automatic(self, key: str) -> ColourScale:
        return self._automatic[key][1]

    def current(self, key: str) -> ColourScale:
        style = self._document.view.display_options.styles.get(key, Style())
        return styled(self.automatic(key), style)

    def channel_scale(
        self, data: Dataset, channel: int, prefix: str = ""
    ) -> tuple[str, ColourScale]:
        """Return the key and scale. A `prefix` gives a corrected channel a scale of its own."""
        key = prefix + channel_key(data, channel)
        return key, self.scale(data, key, lambda: channel_scale(data, channel))

    def layer_scale(self, workspace: Workspace, layer: Layer) -> tuple[str, ColourScale]:
        key, owner = style_key(workspace, layer), _values_owner(workspace, layer)
        self.scale(owner, key, lambda: automatic_scale(workspace, layer))
        if layer.colour:  # The user may have changed the source's colour since it was cached.
            recoloured = replace(self.automatic(key), colour_map=layer.colour)
            self._automatic[key] = ref(owner), recoloured
        return key, self.current(key)

    def reset(self) -> None:
        """Restore the automatic limits and thresholds, but keep the chosen colour maps."""
        styles = self._document.view.display_options.styles
        kept = {
            key: Style(colour_map=style.colour_map)
            for key, style in styles.items()
            if style.colour_map
        }
        self._document.view.set_display(styles=kept)

    def _drop_deleted_run_styles(self) -> None:
        """Drop the styles of deleted runs, because a later run may reuse their numbers."""
        workspace, view = self._document.workspace, self._document.view
        run_prefixes = tuple(run_key(run.number, "") for run in workspace.runs) if workspace else ()
        kept = {
            key: style
            for key, style in view.display_options.styles.items()
            if key.startswith(run_prefixes) or not key.startswith("run/")
        }
        view.set_display(styles=kept)


def _values_owner(workspace: Workspace, layer: Layer) -> object:
    if layer.kind == "measured":
        return next(m for m in workspace.measurements if layer.key.partition("/")[2] in m.maps)
    return workspace.run.result.fit if workspace.run and layer.kind != "channel" else workspace.data
