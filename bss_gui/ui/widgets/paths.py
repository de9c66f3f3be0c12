"""Asking for files, starting where the user last was, and the list of recent ones."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QFileDialog, QWidget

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
    """The dialog adds the suffix itself, so that its question about replacing is a true one."""
    dialog = QFileDialog(parent, title, _last_folder())
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    suffixes = dict(zip(_filters(kinds), (ends[0] for ends in kinds.values()), strict=True))
    dialog.setNameFilters(list(suffixes))
    dialog.setDefaultSuffix(next(iter(suffixes.values())))
    dialog.filterSelected.connect(lambda chosen: dialog.setDefaultSuffix(suffixes[chosen]))
    dialog.selectFile(stem.replace(".", "_"))
    names = dialog.selectedFiles() if dialog.exec() else []
    dialog.deleteLater()
    return _remembered(names[0]) if names else None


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
