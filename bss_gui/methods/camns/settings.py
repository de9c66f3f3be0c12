"""The settings of CAMNS."""

from dataclasses import dataclass

from bss_gui.core.settings import setting

WAYS = {
    "auto": "Automatically",
    "pure-regions": "From the purest tissue",
    "soft-faces": "By a noise-tolerant fit",
    "exact": "By an exact fit",
    "paper": "By the paper's search",
}


@dataclass(frozen=True)
class CamnsSettings:
    way: str = setting(
        "auto",
        "Find the signatures",
        "The purest tissue suits real scans, the noise-tolerant fit suits true mixtures such as "
        "dyes, and the exact fit suits data without noise. Automatically takes the one that the "
        "data bears out. The paper's search finds 2 or 3 sources in data without noise.",
        choices=WAYS,
    )
