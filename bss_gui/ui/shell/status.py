"""The status bar, which shows the values under the cursor and the progress of the running job."""

import math

from PySide6.QtWidgets import QProgressBar, QPushButton, QStatusBar

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import format_number
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets.controls import with_properties
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import caption, single_line_caption, with_unit

MESSAGE_MILLISECONDS = 8000
MAX_LISTED_SOURCES = 6


def _position_text(data: Dataset, position: tuple[int, ...]) -> str:
    if data.is_signal:
        return data.sample_axis.in_words(position[0])
    names = ("slice", "row", "column")[-len(position) :]
    steps = zip(names, position, data.grid, strict=True)
    text = ", ".join(f"{name} {index + 1}" for name, index, size in steps if size > 1).capitalize()
    if data.affine is not None and data.oriented:
        x, y, z, _ = data.affine @ [*position, 1]
        text += f"  (x {x:z.1f}, y {y:z.1f}, z {z:z.1f} mm)"
    return text


class StatusBar(QStatusBar):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.readout, self.step = single_line_caption(), caption(wrap=False)
        self.readout.setIndent(4)
        self.bar = with_properties(
            QProgressBar(), maximum=1000, textVisible=False, maximumWidth=180, maximumHeight=14
        )
        self.cancel = with_properties(QPushButton("Cancel"), toolTip="Stop the work in progress")
        self.setMinimumHeight(self.cancel.sizeHint().height() + 4)
        self.addWidget(self.readout, 1)
        for widget in (self.step, self.bar, self.cancel):
            self.addPermanentWidget(widget)
        view, worker = document.view, document.worker
        self.cancel.clicked.connect(worker.cancel)
        worker.busy_changed.connect(self._show_busy)
        worker.progressed.connect(self._show_progress)
        worker.cancelled.connect(lambda: self.show_status("Cancelled. Nothing was changed."))
        view.cursor_changed.connect(self.clearMessage)
        Refresher(
            self,
            self._show_readout,
            view.cursor_changed,
            view.channel_changed,
            view.display_changed,
            document.run_changed,
            document.inputs_changed,
            document.measured,
            document.regions_changed,
        )
        self._show_busy(False)

    def show_status(self, text: str) -> None:
        self.showMessage(text, MESSAGE_MILLISECONDS)

    def _show_busy(self, busy: bool) -> None:
        if busy:
            self.clearMessage()
        for widget in (self.step, self.bar, self.cancel):
            widget.setVisible(busy)

    def _show_progress(self, fraction: float, step: str) -> None:
        self.bar.setValue(round(1000 * fraction))
        self.step.setText(step[:60])

    def _show_readout(self) -> None:
        # Returning early keeps the import of the layer modules out of start-up.
        if self._document.workspace is None:
            self.readout.clear()
            return
        from bss_gui.workflow.layers import layers_of

        data, run, view = self._document.data, self._document.run, self._document.view
        workspace, parts = self._document.workspace, []
        if data:
            displayed, index = self._document.displayed_channel(view.channel)
            value = float(displayed.read(index, *view.probe))
            unit = data.channel_units[view.channel] if data.channel_units else ""
            reading = with_unit(format_number(value, 5), unit)
            loaded = " as loaded" if self._document.is_corrected and displayed is data else ""
            parts = [
                _position_text(data, view.probe),
                f"{data.channel_label(view.channel)}{loaded}: {reading}",
            ]
        if workspace and view.display_options.mode == "measured":
            measured_layers = [layer for layer in layers_of(workspace) if layer.kind == "measured"]
            for layer in measured_layers:
                value = float(layer.read(view.probe))
                number = (
                    "no value"
                    if math.isnan(value)
                    else with_unit(format_number(value, 4), layer.unit)
                )
                parts.append(f"{layer.name}: {number}")
        elif workspace and view.display_options.mode == "regions":
            if (classes := workspace.classes) and (label := classes.labels[view.probe]):
                parts.append(classes.tissues[label - 1].name)
            parts += [region.name for region in workspace.regions if region.voxels[view.probe]]
        elif run and run.result.fit.model.gives_memberships:
            maps, names = run.result.sources, run.result.names
            memberships = [(float(maps[i][view.probe]), names[i]) for i in run.shown]
            parts += [
                f"{name}: {membership:.2f}"
                for membership, name in sorted(memberships, reverse=True)
                if membership >= 0.005
            ]
        elif run:
            values = [source[view.probe] for source in run.result.sources]
            listed = run.shown[:MAX_LISTED_SOURCES]
            parts += [f"{run.result.names[i]}: {format_number(values[i], 4)}" for i in listed]
        self.readout.setText("     ".join(parts))
