"""Upgrading recipes from format 2 to format 3."""

from typing import Any


def recipe_2(body: dict[str, Any]) -> None:
    """Upgrade the body of a format 2 recipe in place."""
