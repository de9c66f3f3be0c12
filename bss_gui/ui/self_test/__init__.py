"""`bss-gui --self-test`. It uses every part, since a bundle that lacks one still starts."""

from bss_gui.ui.self_test.runner import self_test

__all__ = ["self_test"]
