"""The dialog in which the user chooses sources and how to mix them, with a live preview."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QLabel,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QTabWidget,
    QWidget,
)

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted, size_text
from bss_gui.core.settings import build, declared
from bss_gui.io.formats.registry import READABLE
from bss_gui.ui.dialogs.mixing.preview import MAX_SHOWN, MixturesPreview, thumbnail
from bss_gui.ui.state.worker import Worker
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import column, push_button, row, with_properties
from bss_gui.ui.widgets.messages import show_error
from bss_gui.ui.widgets.settings_form import SettingsForm
from bss_gui.ui.widgets.text import caption, set_coloured_text
from bss_gui.ui.widgets.theme import theme_of
from bss_gui.workflow.mixing.experiment import MixingSettings, experiment_workspace, mix_sources
from bss_gui.workflow.mixing.sources import (
    DEFAULT_PICTURES,
    DEFAULT_SOUNDS,
    PICTURES,
    SOUNDS,
    Source,
    on_common_grid,
    read_source,
)
from bss_gui.workflow.workspace import Workspace

TITLE = "Mix your own"
INTRODUCTION = (
    "Tick the sources and choose how to mix them. The program then separates the mixtures "
    "without seeing the sources, and scores every run against them, from 0 to 1."
)


class SourceList(QListWidget):
    """Sources of one kind, each with a thumbnail and a tick box."""

    def __init__(self, name: str, icon_size: QSize) -> None:
        super().__init__()
        with_properties(self, accessibleName=name, iconSize=icon_size, spacing=1)
        self.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._sources: list[Dataset] = []

    @property
    def ticked(self) -> list[Dataset]:
        states = (self.item(i).checkState() for i in range(self.count()))
        pairs = zip(self._sources, states, strict=True)
        return [source for source, state in pairs if state == Qt.CheckState.Checked]

    def add_source(self, source: Dataset, label: str, *, ticked: bool) -> None:
        item = QListWidgetItem(thumbnail(source.values[0], self.iconSize(), self), label)
        item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
        self._sources.append(source)
        self.addItem(item)

    def untick_all(self) -> None:
        with QSignalBlocker(self):
            for index in range(self.count()):
                self.item(index).setCheckState(Qt.CheckState.Unchecked)


class MixingDialog(QDialog):
    """Once it is accepted, `workspace` has the mixtures, with the sources as its reference."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle(TITLE)
        self.workspace: Workspace | None = None
        self.worker = Worker(self)
        self.pictures = SourceList("Pictures", QSize(36, 36))
        self.sounds = SourceList("Sounds", QSize(96, 36))
        self.tabs = with_properties(QTabWidget(), minimumSize=QSize(300, 285))
        for sources in (self.pictures, self.sounds):
            self.tabs.addTab(sources, sources.accessibleName())
            sources.itemChanged.connect(self._mix)
        self.tabs.currentChanged.connect(self._mix)
        self.add_button = push_button("Add files…", "Mix your own pictures or sounds")
        self.add_button.clicked.connect(self._choose_files)
        self.form = SettingsForm(declared(MixingSettings))
        self.form.changed.connect(self._mix)
        self.form.refused.connect(self._warn)
        self.preview, self.status = MixturesPreview(), caption()
        buttons = QDialogButtonBox()
        buttons.addButton(push_button("Cancel"), QDialogButtonBox.ButtonRole.RejectRole)
        self.separate = buttons.addButton("Separate", QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self._accept_when_mixed)
        buttons.rejected.connect(self.reject)
        self._lay_out(buttons)
        self.separate.setDefault(True)
        self.pictures.setFocus()
        self._accept_when_ready = False
        self.separate.setEnabled(False)
        built_in = [*PICTURES, *SOUNDS]
        self.worker.start(
            TITLE, partial(_read_sources, built_in), self._add_built_in, self._show_failure
        )

    def done(self, result: int) -> None:
        self.worker.stop()
        super().done(result)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Make Enter in a text field update the preview instead of accepting the dialog."""
        is_enter = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if not (is_enter and isinstance(self.focusWidget(), QLineEdit)):
            super().keyPressEvent(event)

    def _lay_out(self, buttons: QDialogButtonBox) -> None:
        choices = column(self.tabs, row(self.add_button, None), self.form, grow=self.tabs)
        choices.setSpacing(8)
        mixtures = column(QLabel("Mixtures"), self.preview, self.status, grow=self.preview)
        body = row(choices, mixtures, grow=mixtures)
        body.setSpacing(16)
        layout = column(caption(INTRODUCTION), body, buttons, margin=12, grow=body)
        layout.setSpacing(10)
        self.setLayout(layout)
        self.resize(780, 580)

    def _list_for(self, source: Dataset) -> SourceList:
        return self.sounds if source.is_signal else self.pictures

    def _add_built_in(self, sources: list[Dataset]) -> None:
        for source in sources:
            ticked = source.name in (*DEFAULT_PICTURES, *DEFAULT_SOUNDS)
            self._list_for(source).add_source(source, source.name.capitalize(), ticked=ticked)
        self._mix()

    def _choose_files(self) -> None:
        if files := paths.ask_files(self, "Add pictures or sounds", READABLE):
            on_failure = partial(show_error, self, TITLE)
            self.worker.start(TITLE, partial(_read_sources, files), self._add_files, on_failure)

    def _add_files(self, sources: list[Dataset]) -> None:
        """Add the files as ticked sources. Several at once replace the earlier choice."""
        source_list = self._list_for(sources[-1])
        if len(sources) > 1:
            source_list.untick_all()
        for source in sources:
            self._list_for(source).add_source(source, source.name, ticked=True)
        self.tabs.setCurrentWidget(source_list)
        source_list.scrollToBottom()
        self._mix()

    def _mix(self) -> None:
        """Queue the mixing of the current choices. Jobs that are outdated by then do nothing."""
        sources = (self.pictures, self.sounds)[self.tabs.currentIndex()].ticked
        settings = build(MixingSettings, self.form.values)
        request = self._request = (sources, settings)
        self.workspace = None

        def job() -> Workspace | BssError | None:
            if request is not self._request:
                return None
            try:
                data = mix_sources(on_common_grid(sources), settings)
            except BssError as error:
                return error
            return experiment_workspace(data, settings)

        def show(outcome: Workspace | BssError | None) -> None:
            if request is self._request and outcome is not None:
                self._show_outcome(outcome)

        self.worker.start(TITLE, job, show, self._show_failure)

    def _show_outcome(self, outcome: Workspace | BssError) -> None:
        if isinstance(outcome, BssError):
            self._show_failure(outcome)
            return
        self.workspace = outcome
        self.preview.show_data(outcome.data)
        self.separate.setEnabled(True)
        set_coloured_text(self.status, _summary(outcome.data), theme_of(self).muted)
        if self._accept_when_ready:
            self.accept()

    def _show_failure(self, error: Exception) -> None:
        self._accept_when_ready = False
        self.preview.show_data(None)
        self.separate.setEnabled(False)
        if isinstance(error, BssError):
            self._warn(str(error))
        else:
            show_error(self, TITLE, error)

    def _warn(self, message: str) -> None:
        set_coloured_text(self.status, message, theme_of(self).warning)

    def _accept_when_mixed(self) -> None:
        """Clicking the button commits a half-typed setting, whose mixtures may not be ready yet."""
        self._accept_when_ready = True
        if self.workspace:
            self.accept()


def _read_sources(sources: Sequence[Source]) -> list[Dataset]:
    return [read_source(source) for source in sources]


def _summary(data: Dataset) -> str:
    assert data.truth is not None
    size = counted(data.n_samples, "sample") if data.is_signal else f"{size_text(data.grid)} pixels"
    text = f"{data.n_channels} mixtures of {len(data.truth)} sources, each of {size}."
    if data.n_channels > MAX_SHOWN:
        text += f" The first {MAX_SHOWN} are shown."
    if data.n_channels < len(data.truth):
        text += " With fewer mixtures than sources, some sources cannot be recovered."
    return text
