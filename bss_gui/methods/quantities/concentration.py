"""From signal to the concentration of a contrast agent, and back."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bss_gui.methods.quantities.baseline import baseline_levels
from bss_gui.methods.quantities.estimates import Blank, Estimates, Fitter, Local, Quantity
from bss_gui.methods.quantities.relaxation import spoiled_echo


class AgentEffect(Protocol):
    """How the agent changes the signal. A ratio is the signal over its baseline."""

    def concentration(self, ratios: np.ndarray, local: Local) -> np.ndarray:
        """Not finite where no concentration gives the ratio."""

    def ratios(self, concentration: np.ndarray, local: Local) -> np.ndarray: ...


@dataclass(frozen=True)
class T1Contrast:
    """A spoiled gradient echo. Times are in ms, and concentration in mM."""

    repetition_time: float
    flip_angle: float
    t10: float
    relaxivity: float

    def concentration(self, ratios: np.ndarray, local: Local) -> np.ndarray:
        r10, radians = self._before(local)
        kept, cosine = np.exp(-self.repetition_time * r10), np.cos(radians)
        u = ratios * ((1 - kept) / (1 - cosine * kept))
        shortening = np.log(np.where(u < 1, kept * (1 - cosine * u) / (1 - u), np.nan))
        return shortening * (1000 / (self.repetition_time * self.relaxivity))

    def ratios(self, concentration: np.ndarray, local: Local) -> np.ndarray:
        r10, radians = self._before(local)
        now = spoiled_echo(
            r10 + self.relaxivity * concentration / 1000, radians, self.repetition_time
        )
        return now / spoiled_echo(r10, radians, self.repetition_time)

    def _before(self, local: Local) -> tuple[np.ndarray, np.ndarray]:
        t10 = np.asarray(self.t10) if local.t10 is None else local.t10
        return 1 / t10, np.radians(self.flip_angle) * (1 if local.b1 is None else local.b1)


@dataclass(frozen=True)
class SusceptibilityContrast:
    """The change in R2*, in 1/s, stands for the concentration."""

    echo_time: float

    def concentration(self, ratios: np.ndarray, local: Local) -> np.ndarray:
        return np.log(ratios) * (-1000 / self.echo_time)

    def ratios(self, concentration: np.ndarray, local: Local) -> np.ndarray:
        return np.exp(concentration * (-self.echo_time / 1000))


@dataclass(frozen=True, eq=False)
class FromSignal:
    """Fits signal with a fitter of concentration. Dividing by the baseline cancels any scale."""

    fitter: Fitter
    contrast: AgentEffect
    baseline_frames: int

    @property
    def quantities(self) -> tuple[Quantity, ...]:
        return self.fitter.quantities

    def fit(self, curves: np.ndarray, local: Local) -> Estimates:
        level, no_baseline = baseline_levels(curves, self.baseline_frames)
        concentration = self.contrast.concentration(curves / level, local)
        unsolved = ~np.isfinite(concentration.sum(0))
        concentration[:, unsolved] = 0
        found = self.fitter.fit(concentration, local)
        fitted = found.curves
        found.curves = lambda: level * self.contrast.ratios(fitted(), local)
        found.withhold(unsolved, Blank.NO_CONCENTRATION)
        found.withhold(no_baseline, Blank.NO_BASELINE)
        for values in (local.t10, local.b1):
            found.withhold(values is not None and ~(values > 0), Blank.NO_MAP)
        return found
