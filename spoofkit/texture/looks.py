"""A material as a distribution of looks: contact, pore density and the renderer's style.

One material can look very different from cast to cast, so its prints fall into a few **modes**.
Within one, looks are skewed: most fingers are fairly dry, and a few are very moist. So each entry
keeps its own quantiles, and only the dependence between entries is normal (a Gaussian copula).
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import betainc, ndtr, ndtri

from spoofkit.impression import contact

PORE_DENSITY, STYLE = contact.SIZE, slice(contact.SIZE + 1, None)  # places in a look
KNOTS = np.array([-4, *np.linspace(-2, 2, 9), 4])  # in standard deviations
MOST_MODES, FEWEST_IN_MODE = 6, 15  # so that no mode describes one finger
FEWEST_PRINTS = 3  # of a material. With fewer, its distribution would be their own looks.


@dataclass(frozen=True)
class Material:
    """The arrays have one row for each mode, from the lightest to the darkest."""

    network: str
    knots: np.ndarray  # the look at each of `KNOTS`, one column for each entry
    factor: np.ndarray  # of the correlations; lower triangular, so the first entry sets darkness
    shares: np.ndarray

    @property
    def length(self) -> int:
        """Of a texture vector. Its last entry picks the mode."""
        return self.factor.shape[-1] + 1

    @property
    def usual(self) -> np.ndarray:
        return self.shares @ self.knots[:, len(KNOTS) // 2]

    def look(self, z: np.ndarray) -> np.ndarray:
        """The look that the standard normal texture vector `z` stands for."""
        mode = self.shares.cumsum()[:-1].searchsorted(ndtr(z[-1]))
        columns = zip(self.factor[mode] @ z[:-1], self.knots[mode].T, strict=True)
        return np.array([np.interp(score, KNOTS, values) for score, values in columns])


def _copula(looks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quantiles are Harrell and Davis's, which weigh every print, so none is one print's value.

    Past two deviations, the tails are drawn in by half.
    """
    count, levels = len(looks), ndtr(KNOTS[1:-1, None])
    weights = np.diff(
        betainc(count * levels + 0.5, count * (1 - levels) + 0.5, np.linspace(0, 1, count + 1))
    )
    inner, spread = weights @ np.sort(looks, 0), looks.std(0)
    scores = ndtri((looks.argsort(0).argsort(0) + 0.5) / count)
    covariance = scores.T @ scores + np.eye(looks.shape[1])  # as if from one more, unrelated print
    knots = np.vstack([inner[0] - spread, inner, inner[-1] + spread])
    return knots, np.linalg.cholesky(covariance / covariance[0, 0])


def _modes(looks: np.ndarray) -> list[np.ndarray]:
    """As many clusters as leave enough prints in each."""
    tree = ward((looks - looks.mean(0)) / (looks.std(0) + 1e-9)) if len(looks) > 1 else None
    for count in range(min(MOST_MODES, len(looks) // FEWEST_IN_MODE), 1, -1):
        labels = fcluster(tree, count, "maxclust")
        if np.bincount(labels)[1:].min() >= FEWEST_IN_MODE:
            return [looks[labels == label] for label in np.unique(labels)]
    return [looks]


def fit_material(network: str, looks: np.ndarray) -> Material:
    """`looks` has one row for each print."""
    modes = sorted(_modes(looks), key=lambda mode: mode[:, contact.LEVEL].mean())
    knots, factors = map(np.array, zip(*map(_copula, modes), strict=True))
    return Material(network, knots, factors, np.array(list(map(len, modes))) / len(looks))
