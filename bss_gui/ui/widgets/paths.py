"""File dialogs that start in the last folder used, and the list of recently opened files."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from bss_gui.io.formats.registry import READABLE

MAX_RECENT = 8
Kinds = Mapping[str, Sequence[str]]
"""The suffixes of each kind of file, by its label."""


def _filters(kinds: Kinds) -> list[str]:
    return [
        f"{label} ({' '.join(f'*{ending}' for ending in endings)})"
        for label, endings in kinds.items()
    ]


def _last_folder() -> str:
    return str(QSettings().value("last_folder", str(Path.home())))


def _remember_folder(name: str) -> Path:
    """Start the next dialog in this file's folder, and return the file's path."""
    QSettings().setValue("last_folder", str(Path(name).parent))
    return Path(name)


def ask_files(parent: QWidget, title: str, kinds: Kinds) -> list[Path]:
    # DICOM files often have no suffix, so the default filter shows all files.
    filters = ";;".join(["All files (*)", *_filters(kinds)])
    names, _ = QFileDialog.getOpenFileNames(parent, title, _last_folder(), filters)
    return [_remember_folder(name) for name in names]


def ask_folder(parent: QWidget, title: str) -> list[Path]:
    name = QFileDialog.getExistingDirectory(parent, title, _last_folder())
    return [_remember_folder(name)] if name else []


def ask_new_file(parent: QWidget, title: str, stem: str, kinds: Kinds) -> Path | None:
    """Ask where to save, and return a path with one of the suffixes, or None if cancelled.

    If the file exists, the user has agreed to replace it.
    """
    dialog = QFileDialog(parent, title, _last_folder())
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    suffixes = dict(zip(_filters(kinds), (endings[0] for endings in kinds.values()), strict=True))
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix(next(iter(suffixes.values())))
    dialog.filterSelected.connect(lambda label: dialog.setDefaultSuffix(suffixes[label]))
    dialog.selectFile(stem.replace(".", "_"))
    names = dialog.selectedFiles() if dialog.exec() else []
    suffix = suffixes.get(dialog.selectedNameFilter(), next(iter(suffixes.values())))
    dialog.deleteLater()
    if not names:
        return None
    path = _remember_folder(names[0])
    if path.name.lower().endswith(tuple(chain(*kinds.values()))):
        return path
    # Qt mistakes the end of "study.v2" for a suffix, so it has confirmed a different file name.
    path = path.with_name(path.name + suffix)
    return None if os.path.lexists(path) and not _confirm_replace(parent, title, path) else path


def _confirm_replace(parent: QWidget, title: str, path: Path) -> bool:
    button, question = QMessageBox.StandardButton, f"{path.name} already exists. Replace it?"
    box = QMessageBox(QMessageBox.Icon.Warning, title, question, button.Yes | button.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(button.No)
    answer = box.exec()
    box.deleteLater()
    return answer == button.Yes


def recent() -> list[list[Path]]:
    """The paths of each dataset or project that was opened, the most recent first."""
    return [list(map(Path, entry)) for entry in json.loads(str(QSettings().value("recent", "[]")))]


def add_recent(paths: Sequence[Path]) -> None:
    """Put these paths at the top of the list of recent files."""
    latest = [path.absolute() for path in paths]
    entries = [latest, *(entry for entry in recent() if entry != latest)][:MAX_RECENT]
    QSettings().setValue("recent", json.dumps(entries, default=str))
    _remember_folder(str(latest[0]))


def short_label(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return f"{paths[0].parent.name}/{paths[0].name}{more}"


def dropped_paths(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]


def locate_answers(
    parent: QWidget, title: str, retry: Callable[[list[Path]], object]
) -> dict[str, Callable[[], None]]:
    """Return `messages.ask` buttons for finding moved data. `retry` receives the chosen paths."""

    def retry_with(new_paths: list[Path]) -> None:
        if new_paths:
            retry(new_paths)

    return {
        "Find the files…": lambda: retry_with(ask_files(parent, title, READABLE)),
        "Find the folder…": lambda: retry_with(ask_folder(parent, title)),
    }
