from bss_gui.core.formatting import (
    counted,  # noqa: F401  MOVED
    size_text,  # noqa: F401  MOVED
)
from bss_gui.core.formatting import strip_common_words as distinct_parts  # noqa: F401  MOVED
from bss_gui.core.formatting import truncated_list as first_few  # noqa: F401  MOVED
