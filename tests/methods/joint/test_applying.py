import numpy as np
import pytest

from bss_gui import BssError, Dataset
from bss_gui.core.axis import ChannelAxis
from bss_gui.methods.joint.applying import adapt_model
from bss_gui.methods.joint.channels import Channels
from bss_gui.methods.models.non_negative import NonNegativeModel
from tests.workflow.batch.subjects import USUAL_TIMES, curves_at, tissues

STUDY = Channels(20, ChannelAxis("time", tuple(USUAL_TIMES)))
MODEL = NonNegativeModel(curves_at(USUAL_TIMES), np.ones(20))


@pytest.mark.parametrize("times", [np.arange(0, 200, 7.0), np.arange(0, 400, 15.0)[::-1]])
def test_signatures_follow_a_subject_to_other_times_and_beyond_the_last(rng, times):
    maps = tissues(rng, 24)
    data = Dataset(np.tensordot(curves_at(times), maps, 1), axis=ChannelAxis("time", tuple(times)))
    model = adapt_model(MODEL, STUDY, data, None)
    np.testing.assert_allclose(model.mixing, curves_at(times), atol=0.03)
    np.testing.assert_allclose(
        model.apply(data.samples(slice(None))), maps.reshape(3, -1), atol=0.03
    )


@pytest.mark.parametrize("axis", [None, ChannelAxis("echo_time", tuple(range(0, 240, 20)))])
def test_other_channels_are_refused(rng, axis):
    with pytest.raises(BssError, match=r"It has 12 channels.*20 channels \(time 0 to 228 s\)"):
        adapt_model(MODEL, STUDY, Dataset(rng.random((12, 8, 8)), axis=axis), None)
