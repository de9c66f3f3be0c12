from tests.io.formats.minimal_files import (  # noqa: F401  MOVED  # fmt: skip
    write_brainvision,
    write_eeglab,
    write_minc,
    write_workbook,
)
