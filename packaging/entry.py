"""The bundle's entry point, which runs `bss` or `bss-gui` according to the executable's name."""

import os
import sys
from pathlib import Path

if sys.platform == "linux":
    # The dynamic loader has already read the path to the bundled libraries. External programs, such
    # as a file manager, must not inherit it, and batch worker processes set it again themselves.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

if Path(sys.argv[0]).stem.lower() == "bss":
    from bss_gui.cli import main
else:
    from bss_gui.ui.app import main

sys.exit(main())
