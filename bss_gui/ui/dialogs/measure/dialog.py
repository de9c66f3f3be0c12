"""The Measure dialog, in which the user chooses a signal model and reviews its constants."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from PySide6.QtWidgets import QComboBox, QLayout, QWidget

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.check import source_name
from bss_gui.core.errors import BssError
from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import Setting, build
from bss_gui.io.formats.registry import READABLE
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS, channels_for, models_for
from bss_gui.methods.quantities.constants import typical_constants
from bss_gui.methods.quantities.signal_model import AifOrigin, FitOptions
from bss_gui.methods.quantities.t1_weighting import unsupported_sequence
from bss_gui.ui.dialogs.base import Dialog
from bss_gui.ui.dialogs.measure.input_box import AskForFiles, InputBox
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import ComboBox
from bss_gui.ui.widgets.keyboard import commit_text_edit
from bss_gui.ui.widgets.layout import column
from bss_gui.ui.widgets.settings_form import SettingsForm
from bss_gui.ui.widgets.text import caption, show_note
from bss_gui.workflow.measure.request import (
    CONSTANTS,
    CURVE_SUFFIXES,
    SEQUENCE_PARAMETERS,
    MeasureRequest,
    constants_for,
    constants_in_files,
    options_for,
)
from bss_gui.workflow.workspace import Workspace

WIDTH = 430
PREVIOUS = "previous"  # Selects the map or AIF of the previous measurement's request.
PARKER_LABEL = "Parker’s population curve"
TOO_FEW_CHANNELS = "No model can be fitted to the channels in use. Tick more in the Data panel."
# The defaults of these depend on the field strength, so their fields are empty until typed in.
# "t10" is the T1 of the tissue before the contrast agent arrives.
TYPICAL_CONSTANTS = ("t10", "blood_t1", "relaxivity")
FIELDS: dict[str, Setting] = CONSTANTS | {
    name: replace(CONSTANTS[name], default=None, optional=True) for name in TYPICAL_CONSTANTS
}


@dataclass(frozen=True)
class ChosenSource:
    """A source of the current separation, as an entry in the list of AIFs."""

    index: int


class MeasureDialog(Dialog):
    """Starts with the previous measurement's choices, and starts a measurement when accepted.

    Call `refresh` before each showing, because the regions and kept channels may have changed.
    """

    def __init__(self, document: Document, parent: QWidget) -> None:
        super().__init__("Measure", parent, "Measure")
        self._document = document
        self._has_invalid_entry = False
        self._acquisition = _kept_acquisition(self._document.loaded_workspace)
        measurements = self._document.loaded_workspace.measurements
        self._previous = measurements[-1].request if measurements else None
        self.model = ComboBox(min_characters=20)
        self.help, self.problem = caption(lines=2), caption()
        self.aif = InputBox("Where the arterial input function (AIF) comes from")
        self.t1 = InputBox("A T1 map in ms, or a scan with several flip angles or inversion times")
        self.b1 = InputBox("The actual flip angle over the nominal one, as a ratio or in percent")
        self._boxes = {"artery": self.aif, "t10": self.t1, "b1": self.b1}  # By their keywords.
        self.constants = SettingsForm(FIELDS.values())
        self.constants.show_values(self._previous.constants if self._previous else {})
        rows, editors = self.constants.rows, self.constants.editors
        rows.insertRow(0, "Model", self.model)
        rows.insertRow(1, "", self.help)
        rows.insertRow(2, "Arterial input (AIF)", self.aif)
        for key, label, box in (
            ("echo_time", "B1 map", self.b1),
            ("t10", "Tissue T1 from", self.t1),
        ):
            rows.insertRow(cast(Any, rows.getWidgetPosition(editors[key]))[0], label, box)
        self.problem.setFixedWidth(WIDTH)
        self.setLayout(layout := column(self.constants, self.problem, self.buttons, margin=12))
        layout.setSizeConstraint(QLayout.SizeConstraint.SetFixedSize)
        self.model.currentIndexChanged.connect(self._update_form)
        for widget in (self.aif, self.t1, self.b1, self.constants):
            widget.changed.connect(self._update_form)
        self.constants.refused.connect(self._on_invalid_entry)
        document.data_changed.connect(self._discard)

    def _discard(self) -> None:
        self.setParent(None)  # The deletion is deferred, so the window could still find it.
        self.deleteLater()

    def refresh(self) -> None:
        """Offer the models that can be fitted to the kept channels."""
        self._acquisition = _kept_acquisition(self._document.loaded_workspace)
        labels = {name: SIGNAL_MODELS[name].label for name in models_for(self._acquisition)}
        previous_model = self._previous.model if self._previous else None
        self.model.set_entries(labels, self.model.currentData() or previous_model)
        self._update_form()

    @property
    def new_inputs(self) -> dict[str, Any]:
        """The newly chosen AIF, T1 and B1 inputs by keyword. The worker reads any files later."""
        return {
            keyword: value
            for keyword, value in self._inputs().items()
            if not (value in (PREVIOUS, "sources") or isinstance(value, ChosenSource))
        }

    @property
    def request(self) -> MeasureRequest:
        """The model, the changed constants, and any inputs kept from the previous measurement."""
        values, inputs = self.constants.values, self._inputs()
        blank = MeasureRequest(model=self.model.currentData())
        aif_request, t10_request, b1_request = (
            self._previous if self._previous and inputs.get(key) == PREVIOUS else blank
            for key in ("artery", "t10", "b1")
        )
        changed = [key for key in self._constants_in_use() if values[key] != FIELDS[key].default]
        if isinstance(source := inputs.get("artery"), ChosenSource):
            aif_request = replace(aif_request, aif_source=source.index)
        return replace(
            aif_request,
            model=blank.model,
            constants={key: values[key] for key in changed},
            t10_map=t10_request.t10_map,
            b1_map=b1_request.b1_map,
        )

    def _update_form(self) -> None:
        """Show only the fields that the chosen model uses."""
        name = self.model.currentData()
        self._offer_inputs()
        self.constants.show_only(self._constants_in_use())
        for key, box in self._boxes.items():
            self.constants.rows.setRowVisible(box, key in self._keywords_in_use())
        if name:
            self._show_defaults(name)
        self.help.setText(SIGNAL_MODELS[name].help if name else "")
        uses_sources = "artery" in self._inputs() and self._aif_origin() == "sources"
        needs_separation = uses_sources and self._document.run is None
        self.accept_button.setText("Separate and measure" if needs_separation else "Measure")
        self.accept_button.setEnabled(bool(name))
        self._has_invalid_entry = False
        self._show_problem("" if name else TOO_FEW_CHANNELS)

    def _show_defaults(self, model: str) -> None:
        """Show in each empty field the value that will be used, and where it comes from."""
        in_files, editors = constants_in_files(model, self._acquisition), self.constants.editors
        constants = self._options().constants
        hints = dict.fromkeys(SEQUENCE_PARAMETERS, "Needed: not in the files")
        hints["field_strength"] = "Not in the files"
        hints["echo_type"] = "Not in the files: names the map T2 or T2*"
        hints["sequence"] = "Not in the files: spoiled gradient echo"
        if unsupported_sequence(self._acquisition):
            hints["sequence"] = "The files’ sequence has no model"
        hints |= {key: f"{CONSTANTS[key].shown(x)}, from the files" for key, x in in_files.items()}
        tesla = constants.field_strength
        for key in TYPICAL_CONSTANTS:
            value = typical_constants(tesla)[key] if tesla else CONSTANTS[key].default
            hints[key] = f"{value:g}, " + (f"typical at {tesla:g} T" if tesla else "assumed")
        for key, hint in hints.items():
            if isinstance(editor := editors[key], QComboBox):
                editor.setItemText(0, hint)
            else:
                editor.setProperty("placeholderText", hint)

    def _options(self) -> FitOptions:
        values = {key: value for key, value in self.constants.values.items() if value is not None}
        draft = MeasureRequest(
            model=self.model.currentData(), aif_origin=self._aif_origin(), constants=values
        )
        return options_for(draft, self._acquisition)

    def _inputs(self) -> dict[str, Any]:
        keywords = self._keywords_in_use()
        return {key: box.value for key, box in self._boxes.items() if key in keywords and box.value}

    def _keywords_in_use(self) -> set[str]:
        if not (name := self.model.currentData()):
            return set()
        return channels_for(name, self._acquisition)[0].keywords_in_use(self._options())

    def _constants_in_use(self) -> list[str]:
        """Return the model's constants in form order. A T1 map replaces the single value of T1."""
        keywords = self._keywords_in_use() - ({"t10"} if self.t1.value else set())
        return [key for key in CONSTANTS if key in keywords]

    def _aif_origin(self) -> AifOrigin:
        selection = self.aif.value
        if selection == PREVIOUS and self._previous:
            return self._previous.aif_origin
        if isinstance(selection, ChosenSource):
            return "sources"
        if selection in ("sources", "parker"):
            return selection
        is_table = isinstance(selection, list) and selection[0].suffix.lower() in CURVE_SUFFIXES
        return "curve" if is_table else "region"

    def _offer_inputs(self) -> None:
        previous, origin = self._previous, self._document.loaded_workspace.data.origin
        self._offer_aifs()
        t1_maps: dict[str, Any] = {"One value": None}
        b1_maps: dict[str, Any] = {"None": None}
        choices = (*origin.choices, *origin.offers)
        if any(choice.option in ("variable", "series") for choice in choices):
            t1_maps["Measured from another scan in these files"] = list(origin.paths)
        same_map = "The same map as last time"
        if previous and previous.t10_map is not None:
            t1_maps[same_map] = PREVIOUS
        if previous and previous.b1_map is not None:
            b1_maps[same_map] = PREVIOUS
        t1_dialogs: dict[str, AskForFiles] = {
            "A map or scan from files…": self._ask_for_files,
            "A map or scan from a folder…": partial(paths.ask_folder, self, "Choose the folder"),
        }
        self.t1.offer(t1_maps, t1_dialogs, same_map)
        self.b1.offer(b1_maps, {"From a file…": self._ask_for_files}, same_map)

    def _offer_aifs(self) -> None:
        name, previous, default = self.model.currentData(), self._previous, ""
        aifs: dict[str, Any] = {"Found among the sources": "sources"}
        if name and (contrast := SIGNAL_MODELS[name].contrast) and contrast.is_absolute:
            aifs[PARKER_LABEL] = "parker"
        if run := self._document.loaded_workspace.run:
            for i in run.shown:
                name = run.result.names[i]
                label = name if name == source_name(i) else f"Source {i + 1}, “{name}”"
                aifs[label] = ChosenSource(i)
                default = label if previous and previous.aif_source == i else default
        if previous and previous.aif_origin == "parker":
            default = PARKER_LABEL
        elif previous and previous.aif_origin != "sources":
            region_name = previous.aif_region_name
            default = f"Region “{region_name}”" if region_name else "As last time"
            aifs[default] = PREVIOUS
        regions = self._document.loaded_workspace.regions
        aifs |= {f"Region “{region.name}”": region for region in regions}
        self.aif.offer(aifs, {"A curve or mask from a file…": self._ask_for_files}, default)

    def _ask_for_files(self) -> list[Path]:
        return paths.ask_files(self, "Choose the files", READABLE)

    def submit(self) -> None:
        commit_text_edit()
        # An invalid entry has just been replaced by the old value, which the user must see first.
        if self._has_invalid_entry:
            self._has_invalid_entry = False
            return
        in_files = constants_in_files(self.model.currentData(), self._acquisition)
        for key in self._constants_in_use():
            is_known = key in in_files or self.constants.values[key] is not None
            if key in SEQUENCE_PARAMETERS and not is_known:
                self._show_problem(f"Type “{CONSTANTS[key].label}” from the scan's protocol.")
                self.constants.editors[key].setFocus()
                return
        try:
            constants_for(replace(self.request, aif_origin=self._aif_origin()), self._acquisition)
        except BssError as error:
            self._show_problem(str(error))
        else:
            self.accept()
            self._document.commands.measure(self.request, **self.new_inputs)

    def _on_invalid_entry(self, message: str) -> None:
        self._has_invalid_entry = True
        self._show_problem(message)

    def _show_problem(self, text: str) -> None:
        show_note(self.problem, text, is_warning=True)


def _kept_acquisition(workspace: Workspace) -> Acquisition:
    """The acquisition parameters of the channels that are ticked in the Data panel."""
    kept = build(Preparation, workspace.settings).kept_channels(workspace.data.n_channels)
    return workspace.data.acquisition.with_channels(kept)
