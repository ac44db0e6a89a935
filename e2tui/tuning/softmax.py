"""Softmax regression over several groups of rows at once, by Newton's method."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

NEWTON_STEP_COUNT = 4

type Vector = NDArray[np.floating]


def build_roughness_matrix(curves: Vector) -> Vector:
    """Return the quadratic form on `curves.ravel()` that sums its squared second differences.

    `curves` has one curve in each column.
    """
    differences = np.diff(np.eye(len(curves)), 2, axis=0)
    return np.kron(differences.T @ differences, np.eye(curves.shape[1]))


class SoftmaxModel:
    """Each group has a matrix of features, and the credit of its rows adds up to 1."""

    def __init__(self, groups: Sequence[Vector], offsets: Vector | float = 0.0) -> None:
        """`offsets` are added to the rows' logits."""
        self.features, self._offsets = np.vstack(groups), offsets
        self._counts = [len(group) for group in groups]
        self.starts = np.cumsum([0, *self._counts[:-1]])

    def predict(self, logits: Vector) -> Vector:
        logits = logits + self._offsets
        odds = np.exp(logits - np.maximum.reduceat(logits, self.starts).repeat(self._counts))
        credit: Vector = odds / np.add.reduceat(odds, self.starts).repeat(self._counts)
        return credit

    def fit(
        self, features: Vector, credit: Vector, prior: Vector, penalty: Vector
    ) -> tuple[Vector, Vector]:
        """Return the coefficients, and the Hessian of the loss without its penalty.

        `penalty` is the matrix of a quadratic form on the coefficients' distance from `prior`.
        """
        coefficients = prior
        for _ in range(NEWTON_STEP_COUNT):
            predicted = self.predict(features @ coefficients.astype(np.float32))
            weighted = features * predicted[:, None]
            means = np.add.reduceat(weighted, self.starts)
            hessian = (features.T @ weighted - means.T @ means).astype(np.float64)
            gradient = (credit - predicted) @ features - penalty @ (coefficients - prior)
            step = np.linalg.solve(hessian + penalty, gradient)
            coefficients = coefficients + step / max(np.sqrt(abs(step @ gradient) / len(means)), 1)
        return coefficients, hessian
