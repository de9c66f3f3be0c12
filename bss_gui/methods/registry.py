"""The separation methods, in the order in which they are offered."""

from bss_gui.core.errors import BssError
from bss_gui.core.model import Model
from bss_gui.methods.camns.method import Camns
from bss_gui.methods.ica import Ica
from bss_gui.methods.mcca.method import KernelMcca, LinearMcca
from bss_gui.methods.method import Method
from bss_gui.methods.nmf import Nmf
from bss_gui.methods.tissues.method import Tissues

METHODS: dict[str, Method] = {
    "camns": Camns(),
    "kernel-mcca": KernelMcca(),
    "mcca": LinearMcca(),
    "tissues": Tissues(),
    "nmf": Nmf(),
    "ica": Ica(),
}
FIRST_METHOD = next(iter(METHODS))


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise BssError(f"There is no method {name!r}. The methods are: {', '.join(METHODS)}.")
    return METHODS[name]


def method_for_model(model: Model, name: str | None = None) -> str:
    """The name of the method that will assess a given model: `name`, or else the first that can."""
    suitable = [key for key, method in METHODS.items() if method.can_return(model)]
    if not suitable:
        raise BssError("The model must be that of an earlier result, as in result.fit.model.")
    if name not in (None, *suitable):
        raise BssError(
            f"{method_named(str(name)).label} cannot use this {model.tag} model. Leave the method "
            f"out, or choose {' or '.join(suitable)}."
        )
    return name or suitable[0]
