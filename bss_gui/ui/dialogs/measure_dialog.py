"""Choosing a model, and seeing and changing everything that it assumes."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QLayout, QWidget

from bss_gui.io.formats.registry import READABLE
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS, channels_for, models_for
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import column
from bss_gui.ui.widgets.keyboard import finish_typing
from bss_gui.ui.widgets.settings_form import SettingsForm
from bss_gui.ui.widgets.text import caption, say
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.measure.assumptions import (
    CONSTANTS,
    FROM_FILES,
    constants_in_use,
    stated_by_files,
)
from bss_gui.workflow.measure.request import CURVE_SUFFIXES, MeasureRequest

WIDTH = 430
KEPT = "kept"  # An input of the last measurement, which its request still holds.
Ask = Callable[[], list[Path]]


class InputBox(QComboBox):
    """A list of inputs, in which some entries ask for files and add them to the list."""

    changed = Signal()

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._inputs: dict[str, Any] = {}
        self._files: dict[str, list[Path]] = {}
        self._label = ""
        self.activated.connect(self._chosen)

    @property
    def value(self) -> Any:
        return self._inputs.get(self._label)

    def offer(self, inputs: dict[str, Any], asks: dict[str, Ask], first: str = "") -> None:
        """The entry that was chosen stays so, if it is still there."""
        self._inputs = inputs | self._files | asks
        with QSignalBlocker(self):
            self.clear()
            self.addItems(list(self._inputs))
        self._show(next(x for x in (self._label, first, *inputs) if x in self._inputs))

    def _chosen(self) -> None:
        label = self.currentText()
        if callable(ask := self._inputs[label]):
            files = ask()
            label = paths.menu_label(files).replace("&&", "&") if files else self._label
            if label not in self._inputs:
                self._inputs[label] = self._files[label] = files
                self.insertItem(self.currentIndex(), label)
        self._show(label)
        self.changed.emit()

    def _show(self, label: str) -> None:
        self._label = label
        self.setCurrentIndex(self.findText(label))


class MeasureDialog(QDialog):
    """It starts from the last measurement. Once accepted, `request` and `given` say what to do."""

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Measure")
        assert document.workspace is not None
        self._document, self.data = document, document.workspace.data
        models, done = models_for(self.data.acquisition), document.workspace.measurements
        self._last = done[-1].request if done else MeasureRequest(model=models[0])
        self._was_refused = False
        self.model, self.help, self.problem = QComboBox(), caption(), caption()
        for name in models:
            self.model.addItem(SIGNAL_MODELS[name].label, name)
        self.model.setCurrentIndex(max(self.model.findData(self._last.model), 0))
        self.artery = InputBox("Where the input function comes from")
        self.t1 = InputBox("A T1 map in ms, or a scan with several flip angles or inversion times")
        self.b1 = InputBox("The true flip angle over the nominal one, as a ratio or in percent")
        self.constants = SettingsForm(CONSTANTS.values())
        self.constants.show_values(self._last.constants)
        self._form: Any = self.constants.layout()
        assert isinstance(self._form, QFormLayout)
        self._form.setVerticalSpacing(6)
        self._form.insertRow(0, "Model", self.model)
        self._form.insertRow(1, "", self.help)
        self._form.insertRow(2, "Artery", self.artery)
        self._form.insertRow(6, "B1 map", self.b1)
        self._form.insertRow(7, "Tissue T1 from", self.t1)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        self.start = buttons.addButton("Measure", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._start)
        buttons.rejected.connect(self.reject)
        self.problem.setFixedWidth(WIDTH)
        self.help.setFixedHeight(2 * self.fontMetrics().lineSpacing())
        self.setLayout(layout := column(self.constants, self.problem, buttons, margin=12))
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.model.currentIndexChanged.connect(self.refresh)
        for changing in (self.artery, self.t1, self.b1, self.constants):
            changing.changed.connect(self.refresh)
        self.constants.refused.connect(self._refuse)

    def refresh(self) -> None:
        """Show only what the chosen model uses."""
        name, editors = self.model.currentData(), self.constants.editors
        self._offer_inputs()
        in_use, stated = self._in_use(), stated_by_files(name, self.data.acquisition)
        for key, editor in editors.items():
            self._form.setRowVisible(editor, key in in_use)
        for key in FROM_FILES:
            hint = (
                f"{stated[key]:g}, from the files" if key in stated else "Needed: not in the files"
            )
            editors[key].setProperty("placeholderText", hint)
        self._form.setRowVisible(self.artery, SIGNAL_MODELS[name].contrast is not None)
        self._form.setRowVisible(self.t1, "relaxivity" in in_use)
        self._form.setRowVisible(self.b1, "repetition_time" in in_use)
        self.help.setText(SIGNAL_MODELS[name].help)
        separates = self.uses_sources and self._document.run is None
        self.start.setText("Separate and measure" if separates else "Measure")
        self._was_refused = False
        self._complain("")

    @property
    def uses_sources(self) -> bool:
        return self._inputs().get("artery") == "sources"

    @property
    def given(self) -> dict[str, Any]:
        """Keywords of `quantify`, some of which name files that are still to be read."""
        return {key: value for key, value in self._inputs().items() if value != KEPT}

    @property
    def request(self) -> MeasureRequest:
        values, inputs, last = self.constants.values, self._inputs(), self._last
        constants = {k: values[k] for k in self._in_use() if values[k] != CONSTANTS[k].default}
        request = last if inputs.get("artery") == KEPT else MeasureRequest(model=last.model)
        return replace(
            request,
            model=self.model.currentData(),
            constants=constants,
            t10_map=last.t10_map if inputs.get("t10") == KEPT else None,
            b1_map=last.b1_map if inputs.get("b1") == KEPT else None,
        )

    def _inputs(self) -> dict[str, Any]:
        in_use = self._in_use()
        inputs = {
            "artery": SIGNAL_MODELS[self.model.currentData()].contrast and self.artery.value,
            "t10": "relaxivity" in in_use and self.t1.value,
            "b1": "repetition_time" in in_use and self.b1.value,
        }
        return {key: value for key, value in inputs.items() if value}

    def _in_use(self) -> list[str]:
        name, chosen = self.model.currentData(), self.artery.value
        if chosen == KEPT:
            chosen = self._last.artery
        elif not isinstance(chosen, str):
            chosen = (
                "curve"
                if isinstance(chosen, list) and chosen[0].suffix.lower() in CURVE_SUFFIXES
                else "region"
            )
        draft = MeasureRequest(model=name, artery=chosen, constants=self.constants.values)
        used = constants_in_use(draft, channels_for(name, self.data.acquisition)[0])
        return [item.name for item in used if item.name != "t10" or not self.t1.value]

    def _offer_inputs(self) -> None:
        workspace, last, origin = self._document.workspace, self._last, self.data.origin
        regions = {f"Region “{r.name}”": r for r in (workspace.regions if workspace else ())}
        arteries: dict[str, Any] = {"Found among the sources": "sources"}
        if SIGNAL_MODELS[self.model.currentData()].contrast == "t1":
            arteries["Parker’s population curve"] = "parker"
        first = {"parker": "Parker’s population curve"}.get(last.artery, "")
        if last.artery in ("region", "curve"):
            first = f"Region “{last.artery_name}”" if last.artery_name else "As last time"
            arteries[first] = KEPT
        files: Ask = lambda: paths.ask_files(self, "Choose the files", READABLE)  # noqa: E731
        self.artery.offer(arteries | regions, {"A curve or mask from a file…": files}, first)
        maps: dict[str, Any] = {"One value": None}
        if any(
            choice.option in ("variable", "series") for choice in (*origin.choices, *origin.offers)
        ):
            maps["Measured from another scan in these files"] = list(origin.paths)
        kept = {"The same map as last time": KEPT}
        folder: Ask = lambda: paths.ask_folder(self, "Choose the scan's folder")  # noqa: E731
        asks = {"A map or scan from files…": files, "A map or scan from a folder…": folder}
        self.t1.offer(maps | (kept if last.t10_map is not None else {}), asks, *kept)
        self.b1.offer(
            {"None": None} | (kept if last.b1_map is not None else {}),
            {"From a file…": files},
            *kept,
        )

    def _start(self) -> None:
        finish_typing()
        if self._was_refused:  # The old value is back, and must not be used unseen.
            self._was_refused = False
            return
        stated = stated_by_files(self.model.currentData(), self.data.acquisition)
        for key in self._in_use():
            if key in FROM_FILES and key not in stated and self.constants.values[key] is None:
                self._complain(f"Type “{CONSTANTS[key].label}” from the scan's protocol.")
                self.constants.editors[key].setFocus()
                return
        self.accept()

    def _refuse(self, text: str) -> None:
        self._was_refused = True
        self._complain(text)

    def _complain(self, text: str) -> None:
        say(self.problem, text, theme_of(self).warning)
