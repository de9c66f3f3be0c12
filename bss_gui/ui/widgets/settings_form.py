"""A form that builds an editor for each declared `Setting`."""

from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox, QWidget

from bss_gui.core.errors import BssError
from bss_gui.core.settings import Setting
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.layout import form_layout
from bss_gui.ui.widgets.text import escape_html

TRISTATE_LABELS = {None: "Automatic", True: "On", False: "Off"}
MAX_INTEGER = 2**31 - 1  # The largest value that a QSpinBox can hold.
Editor = QCheckBox | QComboBox | QSpinBox | QLineEdit


class SettingsForm(QWidget):
    changed = Signal(str, object)  # A setting's name and its new, validated value.
    refused = Signal(str)  # The reason why a typed value is invalid. The old value is restored.

    def __init__(self, settings: Iterable[Setting]) -> None:
        super().__init__()
        self.settings = {setting.name: setting for setting in settings}
        self.values: dict[str, Any] = {}
        self.editors: dict[str, Editor] = {}
        layout = self.rows = form_layout()
        self.setLayout(layout)
        layout.setVerticalSpacing(4)
        layout.setRowWrapPolicy(QFormLayout.RowWrapPolicy.WrapLongRows)
        for name, setting in self.settings.items():
            editor = self.editors[name] = self._make_editor(setting)
            editor.setObjectName(name)
            editor.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            editor.installEventFilter(self)
            editor.setToolTip(escape_html(setting.help))
            if isinstance(editor, QCheckBox):
                layout.addRow(editor)
            else:
                # A wide combo box then wraps below its label instead of being truncated.
                width = min(editor.sizeHint().width(), 200) if setting.choices else 70
                editor.setMinimumWidth(width)
                layout.addRow(setting.label, editor)
        self.show_values({})

    def show_values(self, values: Mapping[str, Any]) -> None:
        """Display these values and the other settings' defaults, without emitting signals."""
        for name, setting in self.settings.items():
            value = self.values[name] = values.get(name, setting.default)
            editor = self.editors[name]
            with QSignalBlocker(editor):
                if isinstance(editor, QCheckBox):
                    editor.setChecked(value)
                elif isinstance(editor, QComboBox):
                    editor.setCurrentIndex(max(editor.findData(value), 0))
                elif isinstance(editor, QSpinBox):
                    # Setting an unchanged value would move the caret while the user is typing.
                    if editor.value() != (number := editor.minimum() if value is None else value):
                        editor.setValue(number)
                else:
                    editor.setText("" if value in (None, ()) else setting.shown(value))

    def show_only(self, names: Collection[str]) -> None:
        for name, editor in self.editors.items():
            self.rows.setRowVisible(editor, name in names)

    def changed_names(self) -> list[str]:
        return [name for name, item in self.settings.items() if self.values[name] != item.default]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        assert isinstance(watched, QWidget)
        if event.type() == QEvent.Type.Wheel and not watched.hasFocus():
            event.ignore()  # Scrolling the form must not change the editor under the mouse.
            return True
        is_digit = isinstance(event, QKeyEvent) and event.text().isdigit()
        # A spin box would reject a digit that is typed into its special value text.
        if is_digit and isinstance(watched, QSpinBox) and not watched.cleanText().isdigit():
            watched.selectAll()
        return False

    def _make_editor(self, setting: Setting) -> Editor:
        on_edited = partial(self._on_edited, setting)
        if setting.kind is bool and not setting.optional:
            box = QCheckBox(setting.label)
            box.toggled.connect(on_edited)
            return box
        choices: Any = TRISTATE_LABELS if setting.kind is bool else setting.choices
        if choices and not setting.many:
            combo = ComboBox(
                entries={None: setting.unset} | choices if setting.optional else choices
            )
            combo.currentIndexChanged.connect(on_edited)
            return combo
        if setting.kind is int and not setting.many:
            spin = QSpinBox()
            minimum = int(setting.low or 0)  # Integer settings are counts, so none is negative.
            if setting.optional:
                minimum -= 1  # This extra value means that the setting is unset.
            spin.setRange(minimum, MAX_INTEGER if setting.high is None else int(setting.high))
            spin.setSpecialValueText(setting.unset if setting.optional else "")
            spin.valueChanged.connect(on_edited)
            return spin
        line = QLineEdit(placeholderText=setting.shown(setting.default).capitalize())
        line.editingFinished.connect(on_edited)
        return line

    def _on_edited(self, setting: Setting, *_: object) -> None:
        try:
            value = self._read(setting)
        except BssError as error:
            self.show_values(self.values)
            self.refused.emit(str(error))
            return
        if value != self.values[setting.name]:
            self.values[setting.name] = value
            self.changed.emit(setting.name, value)

    def _read(self, setting: Setting) -> Any:
        editor = self.editors[setting.name]
        if isinstance(editor, QCheckBox):
            return editor.isChecked()
        if isinstance(editor, QComboBox):
            return editor.currentData()
        if isinstance(editor, QSpinBox):
            automatic = setting.optional and editor.value() == editor.minimum()
            return None if automatic else editor.value()
        # An empty field shows the default as its placeholder, so it stands for that.
        return setting.parsed(editor.text()) if editor.text().strip() else setting.default
