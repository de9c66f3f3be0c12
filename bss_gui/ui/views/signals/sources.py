"""The Sources panel for recordings, with a check box on each source to remove it."""

from collections.abc import Sequence

import numpy as np

from bss_gui.core.dataset import Dataset
from bss_gui.core.formatting import strip_common_words
from bss_gui.core.result import Result
from bss_gui.ui.actions.outputs import Outputs
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.signals.lanes import Lane, Row
from bss_gui.ui.views.signals.scalp import LEGEND, ScalpMap, scalp_maps
from bss_gui.ui.views.signals.traces import Traces
from bss_gui.ui.widgets.controls import push_button
from bss_gui.ui.widgets.refresh import Refresher
from bss_gui.ui.widgets.text import ElidedCaption, escape_html
from bss_gui.workflow.cleaning import NOT_INVERTIBLE

MAX_AMPLITUDE_VALUES = 1 << 20  # This many values are enough to estimate the channels' amplitudes.


class SourceTraces(Traces):
    empty_message = "Press Separate to see the sources."

    def __init__(self, document: Document) -> None:
        changes = document.run_changed, document.view.preview_model_changed
        super().__init__(document, "Sources", *changes)
        self._annotation_cache: tuple[Result, list[str], Sequence[ScalpMap]] | None = None
        outputs, self.hint = Outputs(self, document), ElidedCaption()
        tip = "Save the channels without the removed sources"
        self.save = push_button("Save cleaned…", outputs.save_cleaned, tip)
        self.maps = push_button("Scalp maps…", outputs.remove_sources, LEGEND)
        self.tools.addWidget(self.hint, 1)
        self.tools.addWidget(self.maps)
        self.tools.addWidget(self.save)
        self.figure.names.ticked.connect(self._toggle_removal)
        Refresher(self, self._show_removal, document.run_changed)

    def content(self) -> tuple[Dataset, Sequence[Row]] | None:
        run = self.document.run
        if run is None:
            self._annotation_cache = None
            return None
        result, is_linear = run.result, run.result.mixing is not None
        (notes, maps), verdict = self._annotations(result), result.verdict
        rows = [
            Row(
                i,
                verdict.marked(i, result.names[i], brief=True),
                result.colours[i],
                dimmed=i in run.removed,
                note=notes[i],
                ticked=i in run.removed if is_linear else None,
                scalp=maps[i] if maps else None,
            )
            for i in run.shown
        ]
        return Dataset(result.sources), rows

    def preview(self, rows: Sequence[Row]) -> list[Lane] | None:
        model, result = self.document.view.preview_model, self.document.result
        if model is None or result is None:
            return None
        x, y = self.transformed_envelope(result.prepared, model.apply)
        return [Lane(Row(row.channel, row.name, row.colour), x, y[row.channel]) for row in rows]

    def pick(self, position: int, row: Row) -> None:
        super().pick(position, row)
        self.document.view.show_layer(f"source/{row.channel}")

    def _annotations(self, result: Result) -> tuple[list[str], Sequence[ScalpMap]]:
        """Each source's note and scalp map. They are cached, since every pan redraws the lanes."""
        if self._annotation_cache is None or self._annotation_cache[0] is not result:
            self._annotation_cache = result, _strongest_channels(result), scalp_maps(result)
        return self._annotation_cache[1:]

    def _toggle_removal(self, lane: int) -> None:
        source = self.rows[lane].channel
        self.document.view.show_layer(f"source/{source}")
        self.document.toggle_removal(source)

    def _show_removal(self) -> None:
        run = self.document.run
        if run is None:
            return
        self.maps.setVisible(bool(self._annotations(run.result)[1]))
        is_filtered = run.result.corrections.filter_sections is not None
        self.save.setVisible(bool(run.removed) or is_filtered)
        self.save.setText("Save cleaned…" if run.removed else "Save filtered…")
        hint, tip = "Tick sources to remove", ""
        if run.removed:
            hint = f"{len(run.removed)} removed"
        elif run.result.mixing is None:
            hint, tip = "Nonlinear sources cannot be removed", NOT_INVERTIBLE
        self.hint.setText(hint)
        self.hint.setToolTip(escape_html(tip) if tip else "")


def _strongest_channels(result: Result) -> list[str]:
    """Label each source with the channel of which it makes up the largest share.

    The largest weight would mislead where channels differ in amplitude: a foetal ECG weighs as much
    on a chest lead as on the abdomen, but is lost there in the mother's far larger beat.
    """
    data = result.prepared
    if result.mixing is None or result.fit.model.gives_abundances:
        return [""] * len(result.names)
    samples = data.samples(slice(None, None, data.stored.size // MAX_AMPLITUDE_VALUES + 1), float)
    amplitudes = np.ma.masked_invalid(samples).std(axis=1).filled(0)
    shares = np.abs(result.mixing) / np.where(amplitudes > 0, amplitudes, np.inf)[:, None]
    names = strip_common_words(data.channel_names)
    strongest = [names[i] for i in shares.argmax(0)]
    return [f"at no. {name}" if name.isdigit() else f"at {name}" for name in strongest]
