"""A material as a distribution of looks: contact, pore density, and the renderer's style.

Real looks are skewed: most fingers are fairly dry, and a few are very moist. So each entry keeps
its own quantiles, and only the dependence between entries is normal (a Gaussian copula).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtr, ndtri

from spoofkit.impression import contact

PORES, STYLE = contact.SIZE, slice(contact.SIZE + 1, None)  # places in a look
KNOTS = np.array([-4, *np.linspace(-2, 2, 9), 4])  # in standard deviations


@dataclass(frozen=True)
class Material:
    network: str
    knots: np.ndarray  # the look at each of `KNOTS`, one column for each entry
    factor: np.ndarray  # of the correlations; lower triangular, so the first entry sets darkness

    @property
    def usual(self) -> np.ndarray:
        return self.knots[len(KNOTS) // 2]

    def look(self, z: np.ndarray) -> np.ndarray:
        """The look that the standard normal texture vector `z` stands for."""
        columns = zip(self.factor @ z, self.knots.T, strict=True)
        return np.array([np.interp(score, KNOTS, values) for score, values in columns])

    def with_normal_style(self, mean: np.ndarray) -> "Material":
        """Followed by independent entries of unit variance, as the paper's renderer takes."""
        knots = np.c_[self.knots, KNOTS[:, None] + mean]
        return Material(self.network, knots, block_diag(self.factor, np.eye(len(mean))))


def fit_material(network: str, looks: np.ndarray) -> Material:
    """`looks` has one row for each print. Past two deviations, the tails are drawn in by half."""
    inner, spread = np.quantile(looks, ndtr(KNOTS[1:-1]), 0), looks.std(0)
    ranks = looks.argsort(0).argsort(0)
    scores = ndtri((ranks + 0.5) / len(looks))
    covariance = scores.T @ scores + 1e-3 * np.eye(looks.shape[1])
    knots = np.vstack([inner[0] - spread, inner, inner[-1] + spread])
    return Material(network, knots, np.linalg.cholesky(covariance / covariance[0, 0]))
