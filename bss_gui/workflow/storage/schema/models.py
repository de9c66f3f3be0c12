"""The three kinds of model."""

from bss_gui.methods.models.affine import AffineMap, AffineModel
from bss_gui.methods.models.kernel import KernelModel
from bss_gui.methods.models.kernel_functions import Kernel
from bss_gui.methods.models.non_negative import NonNegativeModel
from bss_gui.workflow.storage.codecs import (
    ARRAY,
    NUMBER,
    one_of,
    optional,
    record,
    tagged,
)

_AFFINE_MAP = record(AffineMap, mean=ARRAY, matrix=ARRAY)
_KERNEL = record(
    Kernel,
    kind=one_of("gaussian", "polynomial", "additive"),
    directions=ARRAY,
    offsets=ARRAY,
    shape=NUMBER,
)
MODEL = tagged(
    {
        NonNegativeModel.tag: record(
            NonNegativeModel, mixing=ARRAY, weights=optional(ARRAY), ceiling=optional(NUMBER)
        ),
        AffineModel.tag: record(AffineModel, unmixing=_AFFINE_MAP, signatures=ARRAY),
        KernelModel.tag: record(
            KernelModel,
            whitening=_AFFINE_MAP,
            kernel=_KERNEL,
            weights=ARRAY,
            offsets=ARRAY,
            curves=optional(ARRAY),
        ),
    }
)
