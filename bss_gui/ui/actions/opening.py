"""The window's actions for opening data, examples and projects."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QWidget

import bss_gui
from bss_gui.core.dataset import Dataset
from bss_gui.core.load_options import AmbiguousInput
from bss_gui.io.atomic import file_stamp
from bss_gui.io.formats.registry import READABLE
from bss_gui.ui.actions.saving import Saving
from bss_gui.ui.actions.study import Studies
from bss_gui.ui.state.commands import with_cached_classes
from bss_gui.ui.state.document import Document
from bss_gui.ui.widgets import paths
from bss_gui.ui.widgets.messages import ask, show_error
from bss_gui.workflow.examples import example
from bss_gui.workflow.storage import PROJECT_SUFFIX

if TYPE_CHECKING:
    from bss_gui.workflow.workspace import Workspace


class Opening:
    """Opens files in a background job, after offering to save the current work."""

    def __init__(
        self, window: QWidget, document: Document, saving: Saving, studies: Studies
    ) -> None:
        self._window, self._document = window, document
        self._saving, self._studies = saving, studies

    def choose_files(self) -> None:
        self.open(paths.ask_files(self._window, "Open", {"Projects": [PROJECT_SUFFIX], **READABLE}))

    def choose_folder(self) -> None:
        self.open(paths.ask_folder(self._window, "Open a folder"))

    def open(self, files: Sequence[Path]) -> None:
        from bss_gui.workflow.batch.inputs import is_study

        if len(files) == 1 and files[0].suffix.lower() == PROJECT_SUFFIX:
            self._saving.confirm_close(partial(self.open_project, files[0]))
        elif len(files) == 1 and is_study(files[0]):
            self._studies.open(files[0])
        elif files:
            self._saving.confirm_close(partial(self._load, files))

    def open_example(self, name: str) -> None:
        from bss_gui.workflow.workspace import workspace_for

        def make() -> Workspace:
            data = example(name)
            return replace(workspace_for(data), reference=data.truth)

        if not self._document.worker.busy:
            start = partial(self._document.worker.start, replaces_workspace=True)
            self._saving.confirm_close(
                partial(start, "Making the example", make, self._open_and_separate)
            )

    def mix_your_own(self) -> None:
        from bss_gui.ui.dialogs.mixing_dialog import MixingDialog

        def use_mixtures() -> None:
            if workspace := dialog.workspace:
                self._saving.confirm_close(partial(self._open_and_separate, workspace))

        dialog = MixingDialog(self._window)
        dialog.accepted.connect(use_mixtures)
        dialog.open_once()

    def _open_and_separate(self, workspace: Workspace) -> None:
        """Open generated data and separate it. It can be made again, so it need not be saved."""
        self._document.open(workspace)
        self._document.commands.separate(disposable=True)

    def close_data(self) -> None:
        self._saving.confirm_close(lambda: self._document.open(None))

    def change_import_options(self) -> None:
        if data := self._document.data:
            self._ask_import_options(data.origin.paths, data, self._reopen)

    def open_project(self, path: Path, *, recovered: bool = False, **options: Any) -> None:
        from bss_gui.workflow.storage.project import DataChanged, DataMissing, open_project

        retry = partial(self.open_project, path, recovered=recovered, **options)

        stamp = file_stamp(path)

        def show(workspace: Workspace) -> None:
            self._document.open(workspace, path)
            self._saving.stamp = stamp
            if recovered:
                self._saving.adopt_recovery_copy(path)
                return
            paths.add_recent([path])
            # Moved or changed data makes the project unsaved. Changed data also detaches it from
            # its file, because saving over that would lose the runs and measurements.
            if options:
                self._document.mark_saved(None, None if "accept_changed" in options else path)

        def on_failure(error: Exception) -> None:
            window, title = self._window, "Opening the project"
            answers = paths.locate_answers(window, title, lambda found: retry(data_paths=found))
            if isinstance(error, DataMissing):
                ask(window, title, str(error), answers)
            elif isinstance(error, DataChanged):
                accept = {"Use the changed data": lambda: retry(accept_changed=True)}
                ask(window, title, str(error), answers | accept)
            else:
                show_error(window, title, error)

        self._document.worker.start(
            "Opening the project",
            lambda: with_cached_classes(open_project(path, **options)),
            show,
            on_failure,
            replaces_workspace=True,
        )

    def _load(self, files: Sequence[Path]) -> None:
        def on_loaded(data: Dataset) -> None:
            if data.origin.choices:
                self._ask_import_options(files, data, self._open_dataset)
            else:
                self._open_dataset(data)

        def on_failure(error: Exception) -> None:
            if isinstance(error, AmbiguousInput) and error.choices:
                self._ask_import_options(files, error, self._open_dataset)
            else:
                show_error(self._window, "Opening", error)

        self._document.worker.start(
            "Opening", lambda: bss_gui.load(files), on_loaded, on_failure, replaces_workspace=True
        )

    def _ask_import_options(
        self,
        files: Sequence[Path],
        first_attempt: Dataset | AmbiguousInput,
        on_accepted: Callable[[Dataset], None],
    ) -> None:
        from bss_gui.ui.dialogs.importing.dialog import ImportDialog

        dialog = ImportDialog(files, first_attempt, self._window)
        dialog.accepted.connect(lambda: on_accepted(dialog.data) if dialog.data else None)
        dialog.open_once()

    def _reopen(self, data: Dataset) -> None:
        """Apply new import options. Work is kept if only channel times or sample rate changed."""
        workspace = self._document.workspace
        if workspace is None or not workspace.reads_like(data):
            self._saving.confirm_close(partial(self._open_dataset, data))
        elif data is not workspace.data:
            self._document.update_times(workspace.labelled_like(data))

    def _open_dataset(self, data: Dataset) -> None:
        from bss_gui.workflow.workspace import workspace_for

        self._document.open(workspace_for(data))
        paths.add_recent(data.origin.paths)
