"""Collects and validates the settings of `separate`: general, preparation and per-method."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from bss_gui.core.errors import BssError
from bss_gui.core.limits import MAX_SOURCES
from bss_gui.core.prepared import Preparation
from bss_gui.core.settings import Setting, build, declared, refuse_unknown, setting
from bss_gui.methods.registry import METHODS, method_named


@dataclass(frozen=True)
class General:
    """The settings that all methods share."""

    n_sources: int | None = setting(
        None,
        "Sources",
        "How many sources to find. Automatic estimates it from the data.",
        low=1,
        high=MAX_SOURCES,
        flag="--sources",
    )
    seed: int = setting(
        0,
        "Random seed",
        "Picks the samples that the fit looks at. The same seed gives the same result.",
        low=0,
        high=2**31 - 1,
    )
    denoise: bool = setting(
        False,
        "Denoise the maps",
        "Smooth noise away while keeping edges. Fine detail may blur.",
        only_for="intensities",
    )


# The preparation settings that affect a measurement. The others only concern a separation's fit.
MEASURE_PREPARATION = tuple(
    item.name
    for item in declared(Preparation)
    if item.name not in ("baseline_frames", "equalise_gains", "photon_noise")
)


def groups_of(method: str) -> tuple[type, ...]:
    """The dataclasses that declare the settings that apply to a method."""
    return General, Preparation, method_named(method).settings


def all_groups() -> tuple[type, ...]:
    return tuple(dict.fromkeys(group for method in METHODS for group in groups_of(method)))


def every_setting() -> dict[str, Setting]:
    """The settings of the preparation and of all methods, by name."""
    return {item.name: item for group in all_groups() for item in declared(group)}


def refuse_inapplicable(values: Mapping[str, Any], method: str) -> None:
    """Refuse a setting that belongs to another method, since it would have no effect."""
    refuse_unknown(values, all_groups())
    if values.get("denoise") and method_named(method).gives_memberships:
        raise BssError("Tissue maps are smoothed by their model, so denoise does not apply.")
    for name in sorted(values.keys() - full_settings(method, {}).keys()):
        owners = " or ".join(other for other in METHODS if name in full_settings(other, {}))
        flag = every_setting()[name].flag
        raise BssError(f"The setting {name!r}, or {flag}, is for --method {owners}, not {method}.")


def full_settings(method: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """Return all of a method's settings, validated from `values` or else with their defaults."""
    if method_named(method).gives_memberships:  # The tissue model smooths its maps already.
        values = {**values, "denoise": False}
    groups: list[Any] = [build(group, values) for group in groups_of(method)]
    return {name: value for group in groups for name, value in asdict(group).items()}
