"""Kernel functions of whitened mixtures, with their gradients."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Kernel:
    """Feature j is a curve of `directions[j] @ u + offsets[j]`."""

    kind: str  # "gaussian", "polynomial" or "additive"
    directions: np.ndarray  # (features, n)
    offsets: np.ndarray
    shape: float = 0.0  # The Gaussian's 1 / width², or the polynomial's degree.

    def values(self, u: np.ndarray) -> np.ndarray:
        """(features, k) for whitened mixtures (n, k)."""
        x = self._arguments(u)
        if self.kind == "gaussian":
            # The floor keeps clear of subnormal numbers, which are very slow.
            return np.exp(x.clip(-60, 0, out=x), out=x)
        if self.kind == "polynomial":
            return x ** int(self.shape)
        x *= x
        x += 1
        return np.sqrt(x, out=x)

    def slopes(self, u: np.ndarray) -> np.ndarray:
        """The derivatives of the features along each mixture, as (n, features, k)."""
        directions = self.directions.T[:, :, None]
        if self.kind == "gaussian":
            return self.values(u) * (directions - self.shape * u[:, None])
        x = self._arguments(u)
        if self.kind == "polynomial":
            return directions * (self.shape * x ** int(self.shape - 1))
        return directions * (x / self.values(u))

    def _arguments(self, u: np.ndarray) -> np.ndarray:
        terms, weights = [u, np.ones_like(u[:1])], [self.directions, self.offsets[:, None]]
        if self.kind == "gaussian":
            terms.append((u * u).sum(0, keepdims=True))
            weights.append(np.full((len(self.offsets), 1), -self.shape / 2))
        return np.hstack(weights) @ np.vstack(terms)


def gaussian(centres: np.ndarray, width: float) -> Kernel:
    """exp(−|u − v|² / 2 width²) for each centre v of (features, n)."""
    sharpness = width**-2
    return Kernel("gaussian", sharpness * centres, -sharpness * (centres**2).sum(1) / 2, sharpness)


def polynomial(centres: np.ndarray, width: float, degree: int) -> Kernel:
    """(1 + u·v / (degree × width²))^degree, which has the Gaussian's reach at any degree."""
    return Kernel("polynomial", centres / (degree * width**2), np.ones(len(centres)), degree)
