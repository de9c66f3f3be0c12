"""The settings of CAMNS."""

from dataclasses import dataclass

from bss_gui.core.settings import setting

WAYS = {
    "auto": "Automatic",
    "exact": "Exact",
    "soft-faces": "Soft faces",
    "pure-regions": "Pure regions",
    "paper": "As in the paper",
}


@dataclass(frozen=True)
class CamnsSettings:
    way: str = setting(
        "auto",
        "Way to find the corners",
        "Exact suits data without noise, soft faces suits noisy data that is a true mixture, and "
        "pure regions suits real tissue. Automatic chooses among them and says which. The paper's "
        "own search finds 2 or 3 sources in data without noise.",
        choices=WAYS,
    )
