"""Linking trace views."""

from bss_gui.ui.views.signals.traces import Traces


def link(mixtures: Traces, sources: Traces) -> None:
    """Synchronise the panning, zooming and power spectrum mode of two trace views."""
    sources.set_stretch(mixtures.stretch)
    mixtures.stretch_changed.connect(sources.set_stretch)
    sources.stretch_changed.connect(mixtures.set_stretch)
