"""The interface of a separation method, which is all that code outside `methods` may rely on."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from bss_gui.core.corrections import Corrections
from bss_gui.core.dataset import Dataset
from bss_gui.core.fit import Candidate, Fit
from bss_gui.core.model import Model
from bss_gui.core.progress import progress_stage
from bss_gui.methods.maps import solve_maps

STANDARDISED = "Each source was scaled to zero mean and unit variance on the fitted samples."
PEAK_OF_ONE = "Each signature was scaled to a peak of 1."
NON_NEGATIVE_LEAST_SQUARES = "The sources were then solved by non-negative least squares."
SCIKIT_LEARN = (
    "F. Pedregosa et al. Scikit-learn: machine learning in Python. Journal of Machine Learning "
    "Research 12, 2825–2830, 2011."
)


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that a method is given. A method ignores the parts that it has no use for.

    Attributes:
        data: The prepared dataset.
        settings: Values by name for the method's settings. Missing ones take their defaults.
        n_sources: The number of sources, or None to let the method choose it.
        mask: Boolean, on the grid. Samples outside it are not fitted, and their maps are 0.
        fit_mask: Boolean, on the grid. It replaces the automatic foreground for the fit only.
        corrections: What the preparation found, such as each channel's noise weight.
        known_curves: (channels, k): signatures to hold fixed as the first k sources.
        examples: For each of the first sources, a boolean array that marks example voxels of it.
        counter_examples: For each example, None or the voxels that are not of that source.
        denoise: Whether to denoise the maps.
        seed: The seed of every random choice.
    """

    data: Dataset
    settings: Mapping[str, Any] = field(default_factory=dict)
    n_sources: int | None = None
    mask: np.ndarray | None = None
    fit_mask: np.ndarray | None = None
    corrections: Corrections = field(default_factory=Corrections)
    known_curves: np.ndarray | None = None
    examples: tuple[np.ndarray, ...] = ()
    counter_examples: tuple[np.ndarray | None, ...] = ()
    denoise: bool = False
    seed: int = 0

    @property
    def fit_region(self) -> np.ndarray | None:
        """Where samples may be fitted: the overlap of both masks, or None if there is neither."""
        if self.mask is None or self.fit_mask is None:
            return self.fit_mask if self.mask is None else self.mask
        return self.mask & self.fit_mask


class Method(Protocol):
    """A separation method. Subclass it to inherit the defaults, and list it in `registry`.

    The module that defines a method is imported at start-up, so it must import slow libraries only
    inside its functions.
    """

    label: ClassVar[str]
    help: ClassVar[str]  # One sentence on when to choose the method.
    description: ClassVar[str]  # Completes "by a method based on ...", with citation numbers.
    citations: ClassVar[tuple[str, ...]]
    scaling: ClassVar[str]  # States the convention for the sources' scale, which is arbitrary.
    maps_description: ClassVar[str] = ""  # States how the maps follow from the model.
    models: ClassVar[tuple[type[Model], ...]]  # The classes of model that it can return.
    settings: ClassVar[type]  # A dataclass whose fields are declared with `setting`.
    # Whether known signatures reach it as `Problem.known_curves`, as `Problem.examples`, or never.
    known_signatures_as: ClassVar[Literal["curves", "examples"] | None] = None
    libraries: ClassVar[tuple[str, ...]] = ()  # Slow imports, which the window makes in advance.

    @abstractmethod
    def fit(self, problem: Problem) -> Fit:
        """Fit a model to the data, and check it."""

    @abstractmethod
    def assess(self, problem: Problem, model: Model, candidate: Candidate | None = None) -> Fit:
        """Check how well a given model suits the data, without changing the model.

        Pass `candidate` if the model is one that `fit` tried on this same data. It is then checked
        as strictly as a fitted model.
        """

    def compute_maps(self, problem: Problem, model: Model) -> np.ndarray:
        """The source maps (n, *grid) in float32, with 0 outside the mask.

        By default each voxel is solved on its own. A method whose maps depend on neighbouring
        voxels overrides this.
        """
        return solve_maps(model, problem.data, mask=problem.mask, denoise=problem.denoise)

    def separate(self, problem: Problem, model: Model | None = None) -> tuple[Fit, np.ndarray]:
        """Fit a model, or assess the given one, and compute its maps."""
        with progress_stage(0.8):
            fit = self.fit(problem) if model is None else self.assess(problem, model)
        return fit, self.compute_maps(problem, fit.model)

    def for_other_data(self, model: Model) -> Model:
        """The model without any part that holds only for the data that it was fitted to."""
        return model

    def without_marks(self, model: Model) -> Model:
        """The model without the sources that were learned from `Problem.examples` in this data."""
        return model

    def label_for(self, fit: Fit) -> str:
        """The method's name in the title of a result, qualified if `label` would mislead."""
        return self.label

    def description_for(self, fit: Fit) -> str:
        """`description`, qualified in the same way, for the methods paragraph of a result."""
        return self.description

    @property
    def gives_memberships(self) -> bool:
        return all(kind.gives_memberships for kind in self.models)

    @property
    def gives_abundances(self) -> bool:
        """Whether its sources are always abundances."""
        return all(kind.gives_abundances for kind in self.models)

    def can_return(self, model: Model) -> bool:
        return type(model) in self.models
