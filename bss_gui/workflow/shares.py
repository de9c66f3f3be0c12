"""MOVED"""

from bss_gui.workflow.derived_maps import share_maps as share_maps  # MOVED
from bss_gui.workflow.derived_maps import shares_of as shares_of  # MOVED
