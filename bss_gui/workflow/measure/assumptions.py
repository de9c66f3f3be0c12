"""Which constants a request rests on, and where each one's value comes from."""

from typing import Any

from bss_gui.core.acquisition import Acquisition
from bss_gui.core.errors import BssError
from bss_gui.core.settings import Setting, build, declared
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS, channels_for
from bss_gui.methods.quantities.constants import Constants
from bss_gui.workflow.measure.request import MeasureRequest

FROM_FILES = ("repetition_time", "flip_angle", "echo_time")
CONSTANTS = {item.name: item for item in declared(Constants)}


def constants_in_use(request: MeasureRequest, axis_kind: str) -> list[Setting]:
    contrast, given = SIGNAL_MODELS[request.model].contrast, build(Constants, request.constants)
    from_signal, in_image = not given.is_concentration, request.artery in ("sources", "region")
    leaks, converts = contrast == "t1", contrast == "t1" and from_signal
    used = {
        "repetition_time": converts or axis_kind == "flip_angle",
        "flip_angle": converts,
        "echo_time": contrast == "susceptibility" and from_signal and not in_image,
        "t10": converts and request.t10_map is None,
        "blood_t1": converts and in_image,
        "relaxivity": converts,
        "haematocrit": leaks and request.artery != "curve",
        "dose": leaks and request.artery != "curve",
        "baseline_frames": (from_signal and contrast is not None) or request.model == "uptake",
        "delay": leaks and not given.fit_delay,
        "fit_delay": leaks,
        "transit_shape": contrast == "susceptibility",
        "is_concentration": axis_kind == "time",
        "look_locker": axis_kind == "inversion_time",
    }
    return [CONSTANTS[name] for name, in_use in used.items() if in_use]


def takes_b1(request: MeasureRequest, axis_kind: str) -> bool:
    return CONSTANTS["repetition_time"] in constants_in_use(request, axis_kind)


def stated_by_files(model: str, acquisition: Acquisition) -> dict[str, Any]:
    """The constants that all channels of the model share."""
    fitted = acquisition.with_channels(channels_for(model, acquisition)[1])
    return {name: value for name in FROM_FILES if (value := fitted.constant(name))}


def constants_for(request: MeasureRequest, acquisition: Acquisition) -> Constants:
    """The user's over the files' over the defaults. TR, TE and the flip angle have no default."""
    kind = channels_for(request.model, acquisition)[0]
    needed = [item for item in constants_in_use(request, kind) if item.name in FROM_FILES]
    stated = stated_by_files(request.model, acquisition)
    values = {item.name: stated.get(item.name) for item in needed}
    values |= {name: value for name, value in request.constants.items() if value is not None}
    if missing := [item for item in needed if values[item.name] is None]:
        labels = " and ".join(f"“{item.label}”" for item in missing)
        names = " and ".join(item.name for item in missing)
        raise BssError(
            f"{SIGNAL_MODELS[request.model].label} needs {labels}, which the files do not state. "
            f"Give {names} from the scan's protocol."
        )
    return build(Constants, values)
