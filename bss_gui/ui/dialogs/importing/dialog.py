"""The dialog for choosing import options, with a preview of the data that they give."""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QPlainTextEdit, QWidget

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted
from bss_gui.core.load_options import AmbiguousInput, Choice, LoadOptions
from bss_gui.core.summary import describe_acquisition
from bss_gui.methods.exam import is_exam
from bss_gui.ui.dialogs.base import Dialog, ProgressBar, resize_within_screen
from bss_gui.ui.dialogs.importing.choices import ChannelList, ChoiceBox
from bss_gui.ui.dialogs.importing.fields import ImportFields
from bss_gui.ui.dialogs.importing.preview import Preview
from bss_gui.ui.widgets.controls import with_properties
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.messages import show_error
from bss_gui.ui.widgets.text import caption, describe_size, show_note

# These options change what is read. Changing one resets those that come after it.
_READING_OPTIONS = (
    "exam", "decimal_mark", "series", "variable", "component", "channel_axis", "image_size",
    "first_column", "triggers", "reference",
)  # fmt: skip
# These options only reorder or relabel the data, so the preview need not read the files again.
_LABELLING_OPTIONS = ("channel_order", "channel_times", "axis_kind", "sample_rate")
_DEBOUNCE_MILLISECONDS = 250
_MAX_SKIPPED_SHOWN = 500


class ImportDialog(Dialog):
    """After the dialog is accepted, `data` is the dataset, or the original if nothing changed.

    `first_attempt` is what reading the files has given so far: data, or a request for choices.
    """

    has_preview = True

    def __init__(
        self,
        paths: Sequence[Path],
        first_attempt: Dataset | AmbiguousInput,
        parent: QWidget | None = None,
    ) -> None:
        super().__init__(f"Import {paths[0].name}" if len(paths) == 1 else "Import", parent, "Open")
        self.data = data = first_attempt if isinstance(first_attempt, Dataset) else None
        self.boxes: dict[str, ChoiceBox] = {}
        self._paths = tuple(paths)
        self._values = asdict(data.origin.options if data else LoadOptions())
        self._preview_data: Dataset | None = None  # It has all channels, in file order.
        self._error = ""
        self._build_widgets()
        if isinstance(first_attempt, Dataset):
            self._add_choices(first_attempt.origin.choices)
        else:  # Try the most likely choices immediately.
            self._add_choices(first_attempt.choices)
            self._values |= {choice.option: choice.chosen for choice in first_attempt.choices}
        if data and not any(self._values[name] for name in _LABELLING_OPTIONS):
            self._show_data(data)
        else:
            self._reload()
        resize_within_screen(self, 1040 if self._has_choice_column else 760, 600)
        next(iter(self.boxes.values()), self.channels).list.setFocus()

    def accept(self) -> None:
        if not self.accept_button.isEnabled():
            return
        for data in (self.data, self._preview_data):
            if data and data.origin.options == LoadOptions(**self._values):
                self._finish(data)
                return
        self._load(self._values, self._finish)

    def done(self, result: int) -> None:
        self._debounce.stop()
        self._preview_data = None
        super().done(result)

    @property
    def _has_choice_column(self) -> bool:
        return bool(self.boxes.keys() - {"component"})

    def _build_widgets(self) -> None:
        self.channels, self.form, self.preview = ChannelList(), ImportFields(), Preview()
        self.summary, self.status = caption(), caption()
        self.summary.setForegroundRole(QPalette.ColorRole.WindowText)
        self.notes = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.notes.setAccessibleName("Notes")
        self.notes.setFixedHeight(5 * self.fontMetrics().lineSpacing() + 12)
        self.progress = with_properties(ProgressBar(self.worker), maximumWidth=160)
        self._choice_column = column(None, spacing=10)
        self._channel_column = column(self.channels, self.form, spacing=12, grow=self.channels)
        preview = column(self.summary, self.preview, grow=self.preview)
        body = self._columns = row(self._choice_column, self._channel_column, preview, spacing=12)
        body.setStretch(1, 3)
        body.setStretch(2, 5)
        footer = row(self.status, self.progress, self.buttons, spacing=12, grow=self.status)
        self.setLayout(column(body, self.notes, footer, margin=14, spacing=12, grow=body))
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MILLISECONDS)
        self._debounce.timeout.connect(self._reload)
        self.channels.changed.connect(self._reorder)
        self.channels.current_changed.connect(self._draw_preview)
        self.channels.reference_chosen.connect(partial(self._set_option, "reference"))
        self.form.changed.connect(self._set_option)
        self.form.refused.connect(self._show_invalid)
        self.worker.busy_changed.connect(self._refresh)
        self.worker.progressed.connect(lambda _, step: show_note(self.status, f"{step}…"))

    def _add_choices(self, choices: Sequence[Choice]) -> None:
        for choice in choices:
            if choice.option not in self.boxes:
                box = self.boxes[choice.option] = ChoiceBox(choice)
                box.changed.connect(self._set_option)
                if choice.option == "component":  # This short list needs no column of its own.
                    self._channel_column.insertWidget(0, box)
                else:
                    stretch = 100 if box.is_scrollable else 0
                    self._choice_column.insertWidget(self._choice_column.count() - 1, box, stretch)
        self._columns.setStretch(0, 5 if self._has_choice_column else 0)

    def _set_option(self, name: str, value: Any) -> None:
        self._values[name] = value
        self._error = ""
        # A value that was typed into a field must also be selected in the option's list.
        if name in self.boxes and self.boxes[name].value != value:
            self.boxes[name].select(value)
        if name in _READING_OPTIONS:
            later_options = _READING_OPTIONS[_READING_OPTIONS.index(name) + 1 :]
            if later_options:  # The last option, the reference, keeps the list of channels.
                self._values |= dict.fromkeys([*later_options, "channel_order", "channel_times"])
            for box in [self.boxes.pop(option) for option in later_options if option in self.boxes]:
                box.hide()
                box.deleteLater()
            self.worker.cancel()
            self._preview_data = None
            self._debounce.start()
        self._refresh()

    def _reorder(self) -> None:
        order = self.channels.order
        is_file_order = order == tuple(range(1, self.channels.list.count() + 1))
        self._set_option("channel_order", None if is_file_order else order)

    def _show_invalid(self, message: str) -> None:
        show_note(self.status, message, is_warning=True)
        # The click on Open that ended the edit must not open the data without the rejected value.
        self.accept_button.setEnabled(False)
        QTimer.singleShot(2 * _DEBOUNCE_MILLISECONDS, self, self._update_open_button)

    def _reload(self) -> None:
        if all(box.value is not None or self._values[name] for name, box in self.boxes.items()):
            self._load({name: self._values[name] for name in _READING_OPTIONS}, self._show_data)
        self._refresh()

    def _load(self, values: dict[str, Any], on_loaded: Callable[[Dataset], None]) -> None:
        paths, options = self._paths, dict(values)
        self.worker.start(
            "Reading", lambda: bss_gui.load(paths, **options), on_loaded, self._show_failure
        )

    def _show_data(self, data: Dataset) -> None:
        self._preview_data = data
        self._add_choices((*data.origin.choices, *data.origin.offers))
        files = data.origin.channel_files
        self.channels.show_channels(data.channel_names, self._values["channel_order"], files)
        contrasts = data.channel_names if is_exam(data) else ()
        self.channels.show_reference(contrasts, data.reference_channel)
        self.notes.setPlainText(_import_notes(data))
        self._refresh()

    def _show_failure(self, error: Exception) -> None:
        if isinstance(error, AmbiguousInput):
            self._add_choices(error.choices)
        if isinstance(error, BssError):
            self._error = _without_flags(str(error))
        else:
            self._error = "The files could not be read this way."
            show_error(self, "Opening", error)

    def _finish(self, data: Dataset) -> None:
        self.data = data
        super().accept()

    def _refresh(self) -> None:
        busy = self.worker.busy or self._debounce.isActive()
        self.progress.setVisible(busy)
        self.channels.setEnabled(self._preview_data is not None and not busy)
        if self._preview_data is None and not busy:
            self.channels.show_channels(())
            self.notes.clear()
        self.notes.setVisible(bool(self.notes.toPlainText()))
        self.form.show_values(self._values)
        self._update_open_button()
        if busy:
            show_note(self.status, "Reading…")
        else:
            self.form.show_for(self._preview_data, self._values, self.boxes)
            self._draw_preview()
            problem = self._blocking_reason()
            show_note(self.status, problem or self._hint(), is_warning=bool(problem))

    def _update_open_button(self) -> None:
        ready = self._preview_data is not None and not self.worker.busy
        self.accept_button.setEnabled(ready and not self._blocking_reason())

    def _blocking_reason(self) -> str:
        count, times = len(self.channels.order), self._values["channel_times"]
        if self._error or self._preview_data is None:
            return self._error
        if not count:
            return "Tick at least one channel."
        if times and len(times) != count:
            return f"There are {len(times)} times for {count} channels. Give one for each."
        return ""

    def _hint(self) -> str:
        times, kind = self._values["channel_times"], self._values["axis_kind"]
        if (data := self._preview_data) is None:
            return "Choose from the list on the left."
        if len(self.channels.order) == 1:
            return "One channel can be viewed, but separation needs at least two."
        if not (data.axis or data.is_signal or times or kind == "contrast" or is_exam(data)):
            return "Channel times are optional. Type a range as first:step:last, such as 7:7:392."
        if times and not (data.axis or kind):
            return "These are taken as seconds. For echo times, change “Channels differ in”."
        return ""

    def _draw_preview(self) -> None:
        if self._preview_data is None:
            self.preview.show_nothing()
            self.summary.setText("Preview")
            return
        rate = self._values["sample_rate"] or self._preview_data.sample_rate
        data = replace(self._preview_data, sample_rate=rate)
        self.preview.show_channel(data, self.channels.current)
        channels = counted(len(self.channels.order), "channel")
        self.summary.setText(f"{channels} of {describe_size(data)}")
        if data.axis or data.origin.skipped_components:
            self.summary.setText(f"{self.summary.text()}\n{describe_acquisition(data)}")


def _without_flags(message: str) -> str:
    """Remove the parts of an error message that are about command-line flags."""
    sentences = re.split(r"(?<=\.) ", message.partition("\n")[0])
    return " ".join(sentence for sentence in sentences if " --" not in sentence) or sentences[0]


def _import_notes(data: Dataset) -> str:
    skipped = data.origin.skipped
    lines = [*data.origin.notes, *(f"Skipped {entry}" for entry in skipped[:_MAX_SKIPPED_SHOWN])]
    if more := skipped[_MAX_SKIPPED_SHOWN:]:
        lines.append(f"Skipped {len(more):,} more.")
    return "\n".join(lines)
