"""Asking for files, starting where the user last was, and the list of recent ones."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

RECENT_COUNT = 8
Kinds = Mapping[str, Sequence[str]]
"""The suffixes of each kind of file, by its label."""


def _filters(kinds: Kinds) -> list[str]:
    return [f"{label} ({' '.join(f'*{end}' for end in ends)})" for label, ends in kinds.items()]


def _last_folder() -> str:
    return str(QSettings().value("last_folder", str(Path.home())))


def _remembered(name: str) -> Path:
    QSettings().setValue("last_folder", str(Path(name).parent))
    return Path(name)


def ask_files(parent: QWidget, title: str, kinds: Kinds) -> list[Path]:
    # Scanners' files often have no suffix, so everything is shown first.
    filters = ";;".join(["All files (*)", *_filters(kinds)])
    names, _ = QFileDialog.getOpenFileNames(parent, title, _last_folder(), filters)
    return [_remembered(name) for name in names]


def ask_folder(parent: QWidget, title: str) -> list[Path]:
    name = QFileDialog.getExistingDirectory(parent, title, _last_folder())
    return [_remembered(name)] if name else []


def ask_new_file(parent: QWidget, title: str, stem: str, kinds: Kinds) -> Path | None:
    """A path that ends in one of the suffixes. If it exists, the user has agreed to replace it."""
    dialog = QFileDialog(parent, title, _last_folder())
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    suffixes = dict(zip(_filters(kinds), (ends[0] for ends in kinds.values()), strict=True))
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix(next(iter(suffixes.values())))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.selectFile(stem.replace(".", "_"))
    names = dialog.selectedFiles() if dialog.exec() else []
    suffix = suffixes.get(dialog.selectedNameFilter(), next(iter(suffixes.values())))
    dialog.deleteLater()
    if not names:
        return None
    path = _remembered(names[0])
    if path.name.lower().endswith(tuple(end for ends in kinds.values() for end in ends)):
        return path
    # The dialog takes the end of "study.v2" for a suffix, and so has asked about another file.
    path = path.with_name(path.name + suffix)
    return None if os.path.lexists(path) and not _may_replace(parent, title, path) else path


def _may_replace(parent: QWidget, title: str, path: Path) -> bool:
    button, question = QMessageBox.StandardButton, f"{path.name} already exists. Replace it?"
    box = QMessageBox(QMessageBox.Icon.Warning, title, question, button.Yes | button.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(button.No)
    answer = box.exec()
    box.deleteLater()
    return answer == button.Yes


def recent() -> list[list[Path]]:
    """What was opened, the latest first. Each entry is the paths of one data set or project."""
    return [list(map(Path, entry)) for entry in json.loads(str(QSettings().value("recent", "[]")))]


def note_recent(paths: Sequence[Path]) -> None:
    latest = [path.absolute() for path in paths]
    entries = [latest, *(entry for entry in recent() if entry != latest)][:RECENT_COUNT]
    QSettings().setValue("recent", json.dumps(entries, default=str))
    _remembered(str(latest[0]))


def menu_label(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return f"{paths[0].parent.name}/{paths[0].name}{more}".replace("&", "&&")
