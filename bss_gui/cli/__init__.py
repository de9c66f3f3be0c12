"""The `bss` command."""

from bss_gui.cli.program import main

__all__ = ["main"]
