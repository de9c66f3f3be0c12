"""Where the bundle starts. The name that it is called by decides between `bss` and `bss-gui`."""

import os
import sys
from pathlib import Path

if sys.platform == "linux":
    # The loader has read the path to our libraries. A file manager that we open must not get it,
    # and a batch's processes set it again for themselves.
    os.environ.pop("LD_LIBRARY_PATH", None)
    if original := os.environ.pop("LD_LIBRARY_PATH_ORIG", None):
        os.environ["LD_LIBRARY_PATH"] = original
    os.environ["PYINSTALLER_RESET_ENVIRONMENT"] = "1"

if Path(sys.argv[0]).stem.lower() == "bss":
    from bss_gui.cli import main
else:
    from bss_gui.ui.app import main

sys.exit(main())
