"""MOVED"""

from bss_gui.methods.models.kernel import Kernel as Kernel  # MOVED
