"""The status bar, which shows the values under the cursor and the progress of the running job."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QStatusBar

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import format_number
from bss_gui.ui.dialogs.base import ProgressBar
from bss_gui.ui.state.document import Document
from bss_gui.ui.state.view_state import Position
from bss_gui.ui.widgets.controls import push_button
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import ElidedCaption, caption, with_unit

MESSAGE_MILLISECONDS = 8000

if TYPE_CHECKING:
    from bss_gui.workflow.workspace import Workspace


def _position_text(data: Dataset, position: Position) -> str:
    if data.is_signal:
        return data.sample_axis.in_words(position[0])
    names = ("slice", "row", "column")[-len(position) :]
    axes = zip(names, position, data.grid, strict=True)
    text = ", ".join(f"{name} {index + 1}" for name, index, size in axes if size > 1).capitalize()
    if data.affine is not None and data.oriented:
        x, y, z, _ = data.affine @ [*position, 1]
        text += f"  (x {x:z.1f}, y {y:z.1f}, z {z:z.1f} mm)"
    return text


def _map_values(workspace: "Workspace", mode: str, position: Position) -> Iterator[str]:
    """Describe the values at one position of the maps that this display mode shows."""
    from bss_gui.workflow.layers import layers_of

    run = workspace.run
    if mode == "measured":
        for layer in (layer for layer in layers_of(workspace) if layer.kind == "measured"):
            value = float(layer.read(position))
            text = with_unit(format_number(value, 4), layer.unit)
            yield f"{layer.name}: {'no value' if math.isnan(value) else text}"
    elif mode == "regions":
        if (classes := workspace.classes) and (label := classes.labels[position]):
            yield classes.tissues[label - 1].name
        yield from (region.name for region in workspace.regions if region.voxels[position])
    elif run:
        values = [(float(run.result.sources[i][position]), run.result.names[i]) for i in run.shown]
        if run.result.fit.model.gives_memberships:
            largest_first = sorted(values, reverse=True)  # Those that round to 0.00 are omitted.
            yield from (f"{name}: {value:.2f}" for value, name in largest_first if value >= 0.005)
        else:
            yield from (f"{name}: {format_number(value, 4)}" for value, name in values)


class StatusBar(QStatusBar):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.readout, self.step = ElidedCaption(), caption(wrap=False)
        self.readout.setContentsMargins(4, 0, 0, 0)
        self.bar = ProgressBar(document.worker)
        self.bar.setMaximumSize(180, 14)
        self.cancel = push_button("Cancel", document.worker.cancel, "Stop the work in progress")
        self.setMinimumHeight(self.cancel.sizeHint().height() + 4)
        self.addWidget(self.readout, 1)
        for widget in (self.step, self.bar, self.cancel):
            self.addPermanentWidget(widget)
        view, worker = document.view, document.worker
        document.status_message.connect(self.show_status)
        worker.busy_changed.connect(self._show_busy)
        worker.progressed.connect(self._show_progress)
        worker.cancelled.connect(lambda: self.show_status("Cancelled. Nothing was changed."))
        view.cursor_changed.connect(self.clearMessage)
        view_changes = view.cursor_changed, view.channel_changed, view.display_changed
        Refresher(self, self._show_readout, *view_changes, document.changed)
        self._show_busy(False)

    def show_status(self, text: str) -> None:
        self.showMessage(text, MESSAGE_MILLISECONDS)

    def _show_busy(self, busy: bool) -> None:
        if busy:
            self.clearMessage()
        for widget in (self.step, self.cancel):
            widget.setVisible(busy)

    def _show_progress(self, fraction: float, step: str) -> None:
        self.step.setText(step[:60])

    def _show_readout(self) -> None:
        document, view = self._document, self._document.view
        if (workspace := document.workspace) is None:
            self.readout.clear()
            return
        data, (displayed, index) = workspace.data, document.displayed_channel(view.channel)
        unit = data.channel_units[view.channel] if data.channel_units else ""
        value = with_unit(format_number(float(displayed.read(index, *view.probe)), 5), unit)
        version = " as loaded" if document.is_corrected and displayed is data else ""
        parts = [
            _position_text(data, view.probe),
            f"{data.channel_label(view.channel)}{version}: {value}",
            *_map_values(workspace, view.display_options.mode, view.probe),
        ]
        self.readout.setText("     ".join(parts))
