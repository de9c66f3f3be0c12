"""MOVED to labelling.py."""

from bss_gui.io.channels.labelling import names_of  # noqa: F401  MOVED
