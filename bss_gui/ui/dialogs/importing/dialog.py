"""The dialog for choosing import options, with a preview of the data that they give."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QKeyEvent, QPalette
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QDialog,
    QDialogButtonBox,
    QLineEdit,
    QPlainTextEdit,
    QProgressBar,
    QWidget,
)

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.load_options import AmbiguousInput, Choice, LoadOptions
from bss_gui.core.summary import describe_acquisition
from bss_gui.methods.exam import is_exam
from bss_gui.ui.dialogs.importing.choices import ChannelList, ChoiceBox
from bss_gui.ui.dialogs.importing.fields import ImportFields
from bss_gui.ui.dialogs.importing.preview import Preview, summary_of
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets.controls import column, row
from bss_gui.ui.widgets.messages import show_error
from bss_gui.ui.widgets.text import caption, set_coloured_text
from bss_gui.ui.widgets.theme import theme_of

# These options change what is read. Changing one resets those that come after it.
_READING = (
    "exam", "decimal_mark", "series", "variable", "component", "channel_axis", "image_size",
    "first_column", "triggers", "reference",
)  # fmt: skip
# These options only relabel the data, so the preview does not have to read the files again.
_LABELLING = ("channel_times", "axis_kind", "sample_rate")
_DEBOUNCE_MILLISECONDS = 250
_MAX_SKIPPED_SHOWN = 500


class ImportDialog(QDialog):
    """After the dialog is accepted, `data` is the dataset, or the original if nothing changed."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: LoadOptions,
        choices: Sequence[Choice],
        data: Dataset | None,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Import {paths[0].name}" if len(paths) == 1 else "Import")
        self.data = data
        self.boxes: dict[str, ChoiceBox] = {}
        self.worker = Worker(self)
        self._paths, self._values = tuple(paths), asdict(options)
        self._read: Dataset | None = None  # The previewed data, with all channels in file order.
        self._error = ""
        self._build()
        self._add_choices(choices)
        if data is None:  # Try the most likely choices immediately.
            self._values |= {choice.option: choice.chosen for choice in choices}
        if data is None or any(self._values[name] for name in ("channel_order", *_LABELLING)):
            self._reload()
        else:
            self._show_data(data)
        self.resize(1040 if self._has_questions else 760, 600)
        [*(box.list for box in self.boxes.values()), self.channels.list][0].setFocus()

    def accept(self) -> None:
        if not self.open_button.isEnabled():
            return
        options = LoadOptions(**self._values)
        ready = [
            data for data in (self.data, self._read) if data and data.origin.options == options
        ]
        if ready:
            self._finish(ready[0])
        else:
            self._load(self._values, self._finish)

    def done(self, result: int) -> None:
        self._debounce.stop()
        self.worker.stop()
        self._read = None
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Make Enter in a field update the preview instead of accepting the dialog."""
        typing = isinstance(self.focusWidget(), QLineEdit | QAbstractSpinBox)
        if not (typing and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)):
            super().keyPressEvent(event)

    @property
    def _has_questions(self) -> bool:
        return bool(self.boxes.keys() - {"component"})

    def _build(self) -> None:
        self.channels, self.form, self.preview = ChannelList(), ImportFields(), Preview()
        self.summary, self.status = caption(), caption()
        self.summary.setForegroundRole(QPalette.ColorRole.WindowText)
        self.notes = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.notes.setAccessibleName("Notes")
        self.notes.setFixedHeight(5 * self.fontMetrics().lineSpacing() + 12)
        self.progress = QProgressBar(textVisible=False)
        self.progress.setMaximumWidth(160)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.open_button = buttons.addButton("Open", buttons.ButtonRole.AcceptRole)
        self._questions = column(None)
        self._questions.setSpacing(10)
        middle = self._middle = column(self.channels, self.form, grow=self.channels)
        right = column(self.summary, self.preview, grow=self.preview)
        self._columns = row(self._questions, middle, right)
        footer = row(self.status, buttons, grow=self.status)
        whole = column(self._columns, self.notes, footer, margin=14, grow=self._columns)
        for layout in (middle, self._columns, footer, whole):
            layout.setSpacing(12)
        self._columns.setStretch(1, 3)
        self._columns.setStretch(2, 5)
        self.setLayout(whole)
        self.open_button.setDefault(True)
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MILLISECONDS)
        self._debounce.timeout.connect(self._reload)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.channels.changed.connect(self._reorder)
        self.channels.picked.connect(self._draw)
        self.channels.reference_chosen.connect(partial(self._change, "reference"))
        self.form.changed.connect(self._change)
        self.form.refused.connect(self._show_invalid)
        self.worker.busy_changed.connect(self._refresh)
        self.worker.progressed.connect(self._show_progress)

    def _add_choices(self, choices: Sequence[Choice]) -> None:
        for choice in choices:
            if choice.option not in self.boxes:
                box = self.boxes[choice.option] = ChoiceBox(choice)
                box.changed.connect(self._change)
                if choice.option == "component":  # This short list needs no column of its own.
                    self._middle.insertWidget(0, box)
                else:
                    self._questions.insertWidget(
                        self._questions.count() - 1, box, 100 * box.is_long
                    )
        self._columns.setStretch(0, 5 * self._has_questions)

    def _change(self, name: str, value: Any) -> None:
        self._values[name], self._error = value, ""
        # The value was typed, so the list has to follow.
        if name in self.boxes and self.boxes[name].value != value:
            self.boxes[name].select(value)
        if name in _READING:
            later = _READING[_READING.index(name) + 1 :]
            if later:  # The last option, the reference, leaves the list of channels as it is.
                self._values |= dict.fromkeys([*later, "channel_order", "channel_times"])
            for box in [self.boxes.pop(option) for option in later if option in self.boxes]:
                box.hide()
                box.deleteLater()
            self.worker.cancel()
            self._read = None
            self._debounce.start()
        self._refresh()

    def _reorder(self) -> None:
        order = self.channels.order
        natural = order == tuple(range(1, self.channels.list.count() + 1))
        self._change("channel_order", None if natural else order)

    def _show_invalid(self, message: str) -> None:
        self._show_status(message, is_error=True)
        # The click on Open that ended the edit must not open the data without the rejected value.
        self.open_button.setEnabled(False)
        QTimer.singleShot(2 * _DEBOUNCE_MILLISECONDS, self, self._update_open_button)

    def _reload(self) -> None:
        if all(box.value is not None or self._values[name] for name, box in self.boxes.items()):
            self._load({name: self._values[name] for name in _READING}, self._show_data)
        self._refresh()

    def _load(self, values: dict[str, Any], then: Callable[[Dataset], None]) -> None:
        paths, options = self._paths, dict(values)
        self.worker.start(
            "Reading",
            lambda: bss_gui.load(paths, **options),
            then,
            self._show_failure,
        )

    def _show_data(self, data: Dataset) -> None:
        self._read = data
        self._add_choices((*data.origin.choices, *data.origin.offers))
        files = data.origin.channel_files
        self.channels.show_channels(data.channel_names, self._values["channel_order"], files)
        contrasts = data.channel_names if is_exam(data) else ()
        self.channels.show_reference(contrasts, data.reference_channel)
        self.notes.setPlainText(_notes_on(data))
        self._refresh()

    def _show_failure(self, error: Exception) -> None:
        if isinstance(error, AmbiguousInput):
            self._add_choices(error.choices)
        if isinstance(error, BssError):
            self._error = _without_flags(str(error))
        else:
            self._error = "The files could not be read this way."
            show_error(self, "Opening", error)

    def _show_progress(self, fraction: float, step: str) -> None:
        self.progress.setValue(round(100 * fraction))
        self._show_status(f"{step}…")

    def _finish(self, data: Dataset) -> None:
        self.data = data
        super().accept()

    def _refresh(self) -> None:
        busy = self.worker.busy or self._debounce.isActive()
        self.progress.setVisible(busy)
        self.channels.setEnabled(self._read is not None and not busy)
        if self._read is None and not busy:
            self.channels.show_channels(())
            self.notes.clear()
        self.notes.setVisible(bool(self.notes.toPlainText()))
        self.form.show_values(self._values)
        self._update_open_button()
        if busy:
            self._show_status("Reading…")
        else:
            self.form.show_for(self._read, self._values, self.boxes)
            self._draw()
            self._show_status(
                self._blocking_reason() or self._hint(), is_error=bool(self._blocking_reason())
            )

    def _update_open_button(self) -> None:
        ready = self._read is not None and not self.worker.busy
        self.open_button.setEnabled(ready and not self._blocking_reason())

    def _blocking_reason(self) -> str:
        count, times = len(self.channels.order), self._values["channel_times"]
        if self._error or self._read is None:
            return self._error
        if not count:
            return "Tick at least one channel."
        if times and len(times) != count:
            return f"There are {len(times)} times for {count} channels. Give one for each."
        return ""

    def _hint(self) -> str:
        if self._read is None:
            return "Choose from the list on the left."
        if len(self.channels.order) == 1:
            return "One channel can be viewed, but it takes at least two to separate."
        is_settled = self._read.axis or self._read.is_signal or self._values["channel_times"]
        if not (is_settled or self._values["axis_kind"] == "contrast" or is_exam(self._read)):
            return "Channel times are optional. Type an even run as first:step:last, like 7:7:392."
        if self._values["channel_times"] and not (self._read.axis or self._values["axis_kind"]):
            return "These are taken as seconds. For echo times, change “Channels differ in”."
        return ""

    def _draw(self) -> None:
        if self._read is None:
            self.preview.show_nothing()
            self.summary.setText("Preview")
            return
        rate = self._values["sample_rate"] or self._read.sample_rate
        data = replace(self._read, sample_rate=rate)
        self.preview.show_channel(data, self.channels.current)
        self.summary.setText(summary_of(data, len(self.channels.order)))
        if data.axis or data.origin.set_aside:
            self.summary.setText(f"{self.summary.text()}\n{describe_acquisition(data)}")

    def _show_status(self, text: str, *, is_error: bool = False) -> None:
        theme = theme_of(self)
        set_coloured_text(self.status, text, theme.warning if is_error else theme.muted)


def _without_flags(message: str) -> str:
    """Remove the parts of an error message that are about command-line flags."""
    sentences = re.split(r"(?<=\.) ", message.partition("\n")[0])
    return " ".join(sentence for sentence in sentences if " --" not in sentence) or sentences[0]


def _notes_on(data: Dataset) -> str:
    skipped = data.origin.skipped
    lines = [*data.origin.notes, *(f"Skipped {entry}" for entry in skipped[:_MAX_SKIPPED_SHOWN])]
    if more := skipped[_MAX_SKIPPED_SHOWN:]:
        lines.append(f"Skipped {len(more):,} more.")
    return "\n".join(lines)
