"""From a model and its constants to the code that fits it."""

import numpy as np

from bss_gui.core.acquisition import Acquisition
from bss_gui.methods.quantities.bolus_tracking import BolusTracking
from bss_gui.methods.quantities.catalogue import SIGNAL_MODELS
from bss_gui.methods.quantities.concentration import (
    AgentEffect,
    FromSignal,
    SusceptibilityContrast,
    T1Contrast,
)
from bss_gui.methods.quantities.constants import Constants
from bss_gui.methods.quantities.diffusion import Adc, Ivim
from bss_gui.methods.quantities.estimates import Fitter
from bss_gui.methods.quantities.inversion import InversionRecovery
from bss_gui.methods.quantities.kinetics import Kinetics
from bss_gui.methods.quantities.relaxation import (
    EchoDecay,
    FlipAngles,
    SaturationRecovery,
)
from bss_gui.methods.quantities.uptake import Uptake
from bss_gui.workflow.measure.measurement import MeasureSetup

_DECAY_LABELS = {"spin echo": "T2", "gradient echo": "T2*"}


def fitter_for(setup: MeasureSetup, acquisition: Acquisition) -> Fitter:
    x, constants = np.array(setup.axis_values), setup.constants
    match setup.request.model, setup.axis_kind:
        case "t2", _:
            return EchoDecay(x, _DECAY_LABELS.get(acquisition.constant("sequence"), "T2 or T2*"))
        case "t1", "inversion_time":
            return InversionRecovery(x, bool(constants.look_locker))
        case "t1", "repetition_time":
            return SaturationRecovery(x)
        case "t1", _:
            assert constants.repetition_time
            return FlipAngles(x, constants.repetition_time, setup.request.b1_map is not None)
        case "adc", _:
            return Adc(x)
        case "ivim", _:
            return Ivim(x)
        case "uptake", _:
            return Uptake(
                x, constants.baseline_frames or 1, constants.is_concentration, setup.bolus_sign
            )
        case "dsc", _:
            assert setup.input_function
            fitter: Fitter = BolusTracking(x, setup.input_function, constants.transit_shape or 1)
        case _:
            fitter = kinetics_for(setup, None if constants.fit_delay else constants.delay)
    contrast = contrast_for(setup.request.model, constants, constants.t10)
    return FromSignal(fitter, contrast, constants.baseline_frames or 1) if contrast else fitter


def kinetics_for(setup: MeasureSetup, delay: float | None) -> Kinetics:
    model, seconds = SIGNAL_MODELS[setup.request.model], np.array(setup.axis_values)
    assert setup.input_function
    terms = {"backflux": model.backflux, "plasma": model.plasma}
    return Kinetics(seconds, setup.input_function, delay=delay, **terms)


def contrast_for(model: str, constants: Constants, t10: float) -> AgentEffect | None:
    """None if the data is concentration already."""
    if constants.is_concentration:
        return None
    if SIGNAL_MODELS[model].contrast == "susceptibility":
        # It is only unknown where the artery is in the same images, and then it cancels.
        return SusceptibilityContrast(constants.echo_time or 1)
    assert constants.repetition_time and constants.flip_angle
    return T1Contrast(constants.repetition_time, constants.flip_angle, t10, constants.relaxivity)
