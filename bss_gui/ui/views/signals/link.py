"""One time axis for the mixtures and the sources."""

from bss_gui.ui.views.signals.traces import Traces


def link(mixtures: Traces, sources: Traces) -> None:
    """Make each follow the other's panning, zooming and switch to the power spectrum."""
    sources.set_stretch(mixtures.stretch)
    mixtures.stretch_changed.connect(sources.set_stretch)
    sources.stretch_changed.connect(mixtures.set_stretch)
