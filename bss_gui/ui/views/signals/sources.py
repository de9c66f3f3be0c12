"""The separated sources as traces."""

from collections.abc import Sequence

from bss_gui.core.dataset import Dataset
from bss_gui.ui.state.document import Document
from bss_gui.ui.views.signals.lanes import Lane
from bss_gui.ui.views.signals.traces import Row, Traces


class SourceTraces(Traces):
    nothing_to_show = "Press Separate to see the sources."

    def __init__(self, document: Document) -> None:
        super().__init__(document, "Sources", document.run_changed, document.view.trial_changed)

    def content(self) -> tuple[Dataset, Sequence[Row]] | None:
        run = self.document.run
        if run is None:
            return None
        result = run.result
        rows = [Row(i, result.names[i], result.colours[i]) for i in run.shown]
        return Dataset(result.sources), rows

    def preview(self, rows: Sequence[Row]) -> list[Lane] | None:
        trial, result = self.document.view.trial, self.document.result
        if trial is None or result is None:
            return None
        x, y = self.transformed(result.prepared, trial.apply)
        return [Lane(row.name, row.colour, x, y[row.channel]) for row in rows]
