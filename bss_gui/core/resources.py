"""Locates the data files that ship with the program."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]


def resource_folder(folder: str) -> Path:
    """Return `resources` or `docs`: inside the installed package, or beside it in a checkout."""
    inside = _PACKAGE / folder
    return inside if inside.is_dir() else _PACKAGE.parent / folder
