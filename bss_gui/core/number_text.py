from bss_gui.core.formatting import format_number as brief  # noqa: F401  MOVED
from bss_gui.core.formatting import power_of_ten  # noqa: F401  MOVED
