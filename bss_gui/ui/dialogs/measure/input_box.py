"""A combo box that offers a measurement's possible inputs, including files to be chosen."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal

from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import ComboBox

AskForFiles = Callable[[], list[Path]]


class InputBox(ComboBox):
    """A list of inputs. Some entries open a file dialog and add the chosen files to the list."""

    changed = Signal()

    def __init__(self, tip: str) -> None:
        super().__init__(tip, min_characters=20)
        self._inputs: dict[str, Any] = {}
        self._files: dict[str, list[Path]] = {}
        self._label = ""  # The selected input, which is restored if a file dialog is cancelled.
        self.activated.connect(self._on_activated)

    @property
    def value(self) -> Any:
        return self._inputs.get(self._label)

    def offer(
        self, inputs: dict[str, Any], file_dialogs: dict[str, AskForFiles], default: str = ""
    ) -> None:
        """Replace the entries, which are keyed by label. The selection is kept if possible."""
        self._inputs = inputs | self._files | file_dialogs
        self.set_entries(list(self._inputs))
        self._select(next(key for key in (self._label, default, *inputs) if key in self._inputs))

    def _on_activated(self) -> None:
        label = self.currentText()
        if callable(ask := self._inputs[label]):
            files = ask()
            label = paths.short_label(files) if files else self._label
            if label not in self._inputs:
                self._inputs[label] = self._files[label] = files
                self.insertItem(self.currentIndex(), label)
        self._select(label)
        self.changed.emit()

    def _select(self, label: str) -> None:
        self._label = label
        self.setCurrentIndex(self.findText(label))
