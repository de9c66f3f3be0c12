"""MOVED"""

from bss_gui.core.result import checks_of as checks_of  # MOVED
