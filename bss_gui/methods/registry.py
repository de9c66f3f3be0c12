"""The separation methods. A new one is a package with a `fitting` module, and a line here.

`fitting.fit(data, settings, *, n_sources, mask, fit_mask, seed, progress)` finds a model, and
`fitting.adopt(data, model, *, mask, fit_mask, seed, progress)` describes a given one.
"""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from bss_gui.core.errors import BssError
from bss_gui.methods.camns.settings import CamnsSettings
from bss_gui.methods.mcca.settings import KernelMccaSettings, MccaSettings


@dataclass(frozen=True)
class Method:
    label: str
    help: str
    settings: type
    package: str

    @property
    def fitting(self) -> ModuleType:
        return import_module(f"bss_gui.methods.{self.package}.fitting")


METHODS = {
    "camns": Method(
        "CAMNS",
        "For sources that are never negative and add up: tissues, dyes, spectra.",
        CamnsSettings,
        "camns",
    ),
    "kernel-mcca": Method(
        "Kernel MCCA",
        "For sources that differ in rhythm or texture, even if the mixing is not linear.",
        KernelMccaSettings,
        "mcca",
    ),
    "mcca": Method(
        "Linear MCCA",
        "For sources that differ in rhythm or texture and are mixed linearly: EEG, ECG, sound.",
        MccaSettings,
        "mcca",
    ),
}


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise BssError(f"There is no method {name!r}. The methods are: {', '.join(METHODS)}.")
    return METHODS[name]
