"""Soft tissue classification of aligned, bias-corrected images. See docs/tissues.md."""

from bss_gui.methods.tissues.description import describe_tissues
from bss_gui.methods.tissues.examples import add_examples
from bss_gui.methods.tissues.fitting import fit_tissues
from bss_gui.methods.tissues.model import TissueModel

__all__ = ["TissueModel", "add_examples", "describe_tissues", "fit_tissues"]
