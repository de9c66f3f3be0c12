"""The dialog in which the user chooses sources and how to mix them, with a live preview."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon, QPainter, QPaintEvent
from PySide6.QtWidgets import QLabel, QTabWidget, QWidget

from bss_gui.core.dataset import Dataset
from bss_gui.core.errors import BssError
from bss_gui.core.formatting import counted, size_text
from bss_gui.core.settings import build, declared
from bss_gui.io.formats.registry import READABLE
from bss_gui.ui.dialogs.base import Dialog, resize_within_screen
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.controls import CheckList, push_button, with_properties
from bss_gui.ui.widgets.layout import column, row
from bss_gui.ui.widgets.messages import show_error
from bss_gui.ui.widgets.settings_form import SettingsForm
from bss_gui.ui.widgets.text import caption, show_note
from bss_gui.ui.widgets.thumbnails import thumbnail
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

MAX_PREVIEWS = 6
PREVIEW_GAP = 6  # Pixels.


class MixturesPreview(QWidget):
    """The first mixtures: pictures in a grid, or waveforms one above the other."""

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("Preview of the mixtures")
        self.setMinimumSize(380, 340)
        self._channels: np.ndarray = np.empty((0, 0))

    def show_data(self, data: Dataset | None) -> None:
        self._channels = data.read(slice(MAX_PREVIEWS)) if data else np.empty((0, 0))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (count := len(self._channels)):
            return
        columns = 1 if self._channels.ndim == 2 else math.ceil(math.sqrt(count))
        width, height = self.width() // columns, self.height() // math.ceil(count / columns)
        size = QSize(width - PREVIEW_GAP, height - PREVIEW_GAP)
        with QPainter(self) as painter:
            for index, values in enumerate(self._channels):
                y, x = divmod(index, columns)
                painter.drawPixmap(x * width, y * height, thumbnail(values, size, self))


class SourceList(CheckList):
    """Sources of one kind, each with a thumbnail and a check box."""

    def __init__(self, name: str, icon_size: QSize) -> None:
        super().__init__(name)
        self.setIconSize(icon_size)
        self.setSelectionMode(self.SelectionMode.NoSelection)
        self._sources: list[Dataset] = []

    @property
    def ticked(self) -> list[Dataset]:
        return [self._sources[index] for index in self.checked_rows()]

    def add_source(self, source: Dataset, label: str, *, ticked: bool) -> None:
        self._sources.append(source)
        self.add(label, QIcon(thumbnail(source.values[0], self.iconSize(), self)), checked=ticked)


class MixingDialog(Dialog):
    """Once it is accepted, `workspace` has the mixtures, with the sources as its reference."""

    has_preview = True

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(TITLE, parent, "Separate")
        self.workspace: Workspace | None = None
        self.pictures = SourceList("Pictures", QSize(36, 36))
        self.sounds = SourceList("Sounds", QSize(96, 36))
        self.tabs = with_properties(QTabWidget(), minimumSize=QSize(300, 285))
        for sources in (self.pictures, self.sounds):
            self.tabs.addTab(sources, sources.accessibleName())
            sources.itemChanged.connect(self._mix)
        self.tabs.currentChanged.connect(self._mix)
        self.add_button = push_button("Add files…", self._choose_files, "Mix your own files")
        self.form = SettingsForm(declared(MixingSettings))
        self.form.changed.connect(self._mix)
        self.form.refused.connect(self._warn)
        self.preview, self.status = MixturesPreview(), caption()
        choices = column(
            self.tabs, row(self.add_button, None), self.form, spacing=8, grow=self.tabs
        )
        mixtures = column(QLabel("Mixtures"), self.preview, self.status, grow=self.preview)
        body = row(choices, mixtures, spacing=16, grow=mixtures)
        parts = caption(INTRODUCTION), body, self.buttons
        self.setLayout(column(*parts, margin=12, spacing=10, grow=body))
        resize_within_screen(self, 780, 580)
        self.pictures.setFocus()
        self.accept_button.setEnabled(False)
        read_built_in = partial(_read_sources, [*PICTURES, *SOUNDS])
        self.worker.start(TITLE, read_built_in, self._add_built_in, self._show_failure)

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
            source_list.check_all(checked=False)
        for source in sources:
            self._list_for(source).add_source(source, source.name, ticked=True)
        self.tabs.setCurrentWidget(source_list)
        source_list.scrollToBottom()
        self._mix()

    def _mix(self) -> None:
        """Queue the mixing of the current choices. Jobs that are outdated by then do nothing."""
        sources = (self.pictures, self.sounds)[self.tabs.currentIndex()].ticked
        settings = self._latest_settings = build(MixingSettings, self.form.values)
        self.workspace = None

        def job() -> Workspace | BssError | None:
            if settings is not self._latest_settings:
                return None
            try:
                mixtures = mix_sources(on_common_grid(sources), settings)
                return experiment_workspace(mixtures, settings)
            except BssError as error:
                return error

        def show(outcome: Workspace | BssError | None) -> None:
            if settings is self._latest_settings and outcome is not None:
                self._show_outcome(outcome)

        self.worker.start(TITLE, job, show, self._show_failure)

    def _show_outcome(self, outcome: Workspace | BssError) -> None:
        if isinstance(outcome, BssError):
            self._show_failure(outcome)
            return
        self.workspace = outcome
        self.preview.show_data(outcome.data)
        self.accept_button.setEnabled(True)
        show_note(self.status, _summary(outcome.data))

    def _show_failure(self, error: Exception) -> None:
        self.preview.show_data(None)
        self.accept_button.setEnabled(False)
        if isinstance(error, BssError):
            self._warn(str(error))
        else:
            show_error(self, TITLE, error)

    def _warn(self, message: str) -> None:
        show_note(self.status, message, is_warning=True)

    def submit(self) -> None:
        """Clicking the button commits a half-typed setting, whose mixtures may not be ready yet."""
        self.worker.when_idle(
            lambda: self.accept() if self.workspace and self.isVisible() else None
        )


def _read_sources(sources: Sequence[Source]) -> list[Dataset]:
    return [read_source(source) for source in sources]


def _summary(data: Dataset) -> str:
    assert data.truth is not None
    size = counted(data.n_samples, "sample") if data.is_signal else f"{size_text(data.grid)} pixels"
    text = f"{data.n_channels} mixtures of {len(data.truth)} sources, each of {size}."
    if data.n_channels > MAX_PREVIEWS:
        text += f" The first {MAX_PREVIEWS} are shown."
    if data.n_channels < len(data.truth):
        text += " With fewer mixtures than sources, some sources cannot be recovered."
    return text
