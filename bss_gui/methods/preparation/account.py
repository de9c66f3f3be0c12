"""MOVED"""

from bss_gui.methods.preparation.description import MEDIAN_POSITION as MEDIAN_POSITION  # MOVED
from bss_gui.methods.preparation.description import format_distance as distance  # noqa: F401  MOVED
from bss_gui.methods.preparation.description import format_range as span  # noqa: F401  MOVED
from bss_gui.methods.preparation.description import methods_sentences as methods_sentences  # MOVED
from bss_gui.methods.preparation.description import steps_taken as steps_taken  # MOVED
from bss_gui.methods.preparation.description import weighting_checks as weighting_checks  # MOVED
