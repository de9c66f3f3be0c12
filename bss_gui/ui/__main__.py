"""Lets `python -m bss_gui.ui` start the window."""

from bss_gui.ui.app import main

if __name__ == "__main__":
    raise SystemExit(main())
