"""CAMNS, as the registry lists it."""

from bss_gui.methods.camns.settings import CamnsSettings
from bss_gui.methods.method import PEAK_OF_ONE, Method
from bss_gui.methods.models.non_negative import NonNegativeModel

CAMNS = Method(
    label="CAMNS",
    help="For sources that are never negative and add up: tissues, dyes, spectra.",
    description="convex analysis of mixtures of non-negative sources (CAMNS) [1, 2]",
    citations=(
        "T.-H. Chan, W.-K. Ma, C.-Y. Chi and Y. Wang. A convex analysis based criterion for "
        "blind separation of non-negative sources. IEEE International Conference on Acoustics, "
        "Speech and Signal Processing, 2007.",
        "T.-H. Chan, W.-K. Ma, C.-Y. Chi and Y. Wang. A convex analysis framework for blind "
        "separation of non-negative sources. IEEE Transactions on Signal Processing 56(10), "
        "5120–5134, 2008.",
    ),
    scaling=PEAK_OF_ONE,
    models=(NonNegativeModel,),
    settings=CamnsSettings,
    module="bss_gui.methods.camns.fitting",
    libraries=("numpy.fft", "scipy.ndimage", "scipy.optimize"),
)
