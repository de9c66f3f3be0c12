"""What the user asks to have measured, and the constants that follow from it and from the files."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.errors import BssError
from bss_gui.core.settings import build, declared, refuse_unknown
from bss_gui.methods.quantities.catalogue import channels_for, models_named
from bss_gui.methods.quantities.constants import Constants, check_constants, typical_constants
from bss_gui.methods.quantities.input_function import InputFunction
from bss_gui.methods.quantities.signal_model import AifOrigin, FitOptions

CONSTANTS = {item.name: item for item in declared(Constants)}
# These constants have no default. They must come from the files or from the user.
SEQUENCE_PARAMETERS = ("repetition_time", "flip_angle", "echo_time", "saturation_delay")
# An AIF file with one of these suffixes is a table. Any other is a mask of arterial voxels.
CURVE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True, eq=False, kw_only=True)
class MeasureRequest:
    """A model and the inputs that the user gave for it. Recipes and projects store this.

    Attributes:
        model: The name of a signal model.
        constants: The fields of `Constants` that the user gave.
        t10_map: The pre-contrast T1 in ms, on the grid.
        b1_map: The actual flip angle divided by the nominal one, on the grid.
        aif_origin: Where the arterial input function (AIF) comes from.
        aif_region_name: The name of the AIF's region, by which a recipe finds it in other data.
        aif_source: The index of the source to take the AIF from. With None, it is searched for.
        aif_voxels: The AIF's region, as a boolean array on the grid.
        aif_curve: The AIF itself, if it was given as a curve.
    """

    model: str
    constants: Mapping[str, Any] = field(default_factory=dict)
    t10_map: np.ndarray | None = None
    b1_map: np.ndarray | None = None
    aif_origin: AifOrigin = "sources"
    aif_region_name: str = ""
    aif_source: int | None = None
    aif_voxels: np.ndarray | None = None
    aif_curve: InputFunction | None = None

    def __post_init__(self) -> None:
        # Each of these calls raises a BssError if a name or a value is invalid.
        models_named(self.model)
        refuse_unknown(self.constants, [Constants])
        check_constants(self.constants)
        build(Constants, self.constants)

    @property
    def searches_for_aif(self) -> bool:
        """Whether the user left the choice of the AIF to the program."""
        return self.aif_origin == "sources" and self.aif_source is None

    @property
    def options(self) -> FitOptions:
        return FitOptions(
            constants=build(Constants, self.constants),
            aif_origin=self.aif_origin,
            has_t10_map=self.t10_map is not None,
            has_b1_map=self.b1_map is not None,
        )


def constants_in_files(model: str, acquisition: Acquisition) -> dict[str, Any]:
    """The constants that the files state for the channels which the model would fit."""
    signal_model, channels = channels_for(model, acquisition)
    stated = signal_model.constants_in_files(acquisition.with_channels(channels))
    return {name: value for name, value in stated.items() if value}


def options_for(request: MeasureRequest, acquisition: Acquisition) -> FitOptions:
    """The request's options, completed with the kind of sequence and the field strength.

    These decide which other constants are needed, and what their defaults are.
    """
    in_files = constants_in_files(request.model, acquisition)
    values = {name: value for name, value in in_files.items() if name not in SEQUENCE_PARAMETERS}
    values |= {name: value for name, value in request.constants.items() if value is not None}
    if tesla := build(Constants, values).field_strength:
        values = typical_constants(tesla) | values
    return replace(request.options, constants=build(Constants, values))


def constants_for(request: MeasureRequest, acquisition: Acquisition) -> Constants:
    """Take each constant from the user, or else from the files, or else from its default."""
    model, channels = channels_for(request.model, acquisition)
    options, fitted = options_for(request, acquisition), acquisition.with_channels(channels)
    model.check_sequence(fitted, options)
    in_use = model.keywords_in_use(options)
    in_files = constants_in_files(request.model, acquisition)
    values = dict(vars(options.constants))
    needed = [name for name in SEQUENCE_PARAMETERS if name in in_use and values[name] is None]
    if missing := [name for name in needed if name not in in_files]:
        labels = " and ".join(f"“{CONSTANTS[name].label}”" for name in missing)
        message = f"{model.label} needs {labels}, which the files do not state."
        if "repetition_time" in missing and (stated := fitted.constant("repetition_time")):
            message += (
                f" Their {stated:g} ms is too long for the time between excitations: it is the "
                "time between volumes, or in the wrong unit."
            )
        raise BssError(f"{message} Give {' and '.join(missing)} from the scan's protocol.")
    values |= {name: in_files[name] for name in needed}
    check_constants(values)
    return build(Constants, values)
