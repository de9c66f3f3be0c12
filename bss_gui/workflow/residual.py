"""MOVED"""

from bss_gui.workflow.derived_maps import residual_map as residual_map  # MOVED
