"""What a separation method says of itself. Code outside `methods` asks no more of one than this."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from bss_gui.core.model import Model

STANDARDISED = "Each source was scaled to zero mean and unit variance on the fitted samples."
PEAK_OF_ONE = "Each signature was scaled to a peak of 1."
SCIKIT_LEARN = (
    "F. Pedregosa et al. Scikit-learn: machine learning in Python. Journal of Machine Learning "
    "Research 12, 2825–2830, 2011."
)


@dataclass(frozen=True, kw_only=True)
class Method:
    """Its module has two functions, which `methods.sampled` can supply.

    `fit(data, settings, *, n_sources, mask, fit_mask, seed)` finds a model, and
    `adopt(data, model, *, mask, fit_mask, seed)` describes a given one. Both return a
    `Fit`. A method that gives amounts is also passed `corrections`, and where they apply
    `signatures` to hold in `fit` and the `candidate` whose model `adopt` is given.
    """

    label: str
    help: str
    description: str  # Completes "by a method based on ...", with the numbers of its citations.
    citations: tuple[str, ...]
    scaling: str  # A sentence on the scale of the sources, which no blind method can know.
    models: tuple[type[Model], ...]  # The kinds that it may return.
    settings: type
    module: str  # Imported on first use.
    libraries: tuple[str, ...] = ()  # Slow imports, which the window makes ahead of a run.

    @property
    def fitting(self) -> ModuleType:
        return import_module(self.module)

    @property
    def gives_amounts(self) -> bool:
        return all(kind.gives_amounts for kind in self.models)

    def can_return(self, model: Model) -> bool:
        return type(model) in self.models
