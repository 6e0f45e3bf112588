"""Does a synthetic set hold a real finger? Every pair is compared with Bozorth3."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spoofkit.data.sets import PrintSet
from spoofkit.evaluation.quality import impostor_scores
from spoofkit.ridges import nbis
from spoofkit.runtime.errors import SpoofkitError

MOST_COMPARISONS = 2_000_000
CHANCE = 0.05  # false flags expected in a whole audit
CALIBRATION_PAIRS, FEWEST_PAIRS = 5000, 500


def threshold_for(strangers: np.ndarray, comparisons: int) -> int:
    """The score that strangers would reach `CHANCE` times in so many comparisons; 40 at least.

    It is extrapolated from an exponential fitted to the top 2% of the strangers' scores. The fit
    uses a quantile, so a few mislabelled fingers among them cannot raise it.
    """
    if len(strangers) < FEWEST_PAIRS:
        return nbis.MATCH
    start, further = np.quantile(strangers, [0.98, 0.995])
    scale = (further - start) / np.log(4)
    return max(nbis.MATCH, int(np.ceil(start + scale * np.log(0.02 * comparisons / CHANCE))))


@dataclass(frozen=True)
class Audit:
    synthetic: PrintSet
    real: PrintSet
    scores: np.ndarray  # one row for each synthetic print
    threshold: int

    def closest(self, count: int) -> list[tuple[int, int]]:
        """Row and column of the highest scores."""
        order = np.argsort(-self.scores, axis=None, kind="stable")[:count]
        return [divmod(int(n), len(self.real)) for n in order]

    @property
    def flagged(self) -> list[dict[str, Any]]:
        return [
            {
                "synthetic": self.synthetic[i].name,
                "real": self.real[j].name,
                "score": int(self.scores[i, j]),
            }
            for i, j in self.closest(int((self.scores >= self.threshold).sum()))
        ]

    @property
    def figures(self) -> dict[str, float]:
        return {
            "comparisons": self.scores.size,
            "mean score": float(self.scores.mean()),
            "highest score": int(self.scores.max()),
            "scores ≥ 40": int((self.scores >= nbis.MATCH).sum()),
            "threshold": self.threshold,
            "flagged": int((self.scores >= self.threshold).sum()),
        }


def audit(synthetic: PrintSet, real: PrintSet, threshold: int | None = None) -> Audit:
    """Compare every pair. By default the threshold comes from pairs of different real fingers."""
    if (comparisons := len(synthetic) * len(real)) > MOST_COMPARISONS:
        raise SpoofkitError(
            f"That takes {comparisons:,} comparisons, and the limit is {MOST_COMPARISONS:,}. "
            "Audit one live print of each synthetic finger, or a part of the set at a time."
        )
    rows, columns = nbis.templates(synthetic), nbis.templates(real)
    scores = nbis.scores([(a, b) for a in rows for b in columns]).reshape(len(rows), len(columns))
    if threshold is None:
        threshold = threshold_for(impostor_scores(real, CALIBRATION_PAIRS), comparisons)
    return Audit(synthetic, real, scores, threshold)
