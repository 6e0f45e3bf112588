"""How many hits on the training prints chance alone would give."""

import numpy as np
from numpy.typing import ArrayLike


def against_chance(
    hits: np.ndarray, unseen: np.ndarray, subjects: ArrayLike, sensors: ArrayLike = ""
) -> dict[str, float]:
    """How many `hits` (numbers of real prints) fall on seen prints, and how many chance would give.

    Chance shares out each sensor's hits by its number of prints. The 95% interval comes from calling
    other subjects unseen at random, so it allows for subjects that attract more hits than others.
    """
    counts, rng = np.bincount(hits, minlength=len(unseen)), np.random.default_rng(0)
    names, kinds = np.char.add(unseen.astype(str), subjects), np.broadcast_to(sensors, len(unseen))  # type: ignore[arg-type]
    chance, shuffled = 0.0, np.zeros(1000)
    for own in (kinds == kind for kind in np.unique(kinds)):
        groups = np.unique(names[own], return_inverse=True)[1]
        excess = np.bincount(groups, counts[own] - counts[own].mean())
        held = len(set(groups[unseen[own]]))
        chance += counts[own].sum() * np.mean(~unseen[own])
        shuffled -= [rng.choice(excess, held, replace=False).sum() for _ in shuffled]
    low, high = np.round(chance + np.percentile(shuffled, [2.5, 97.5]), 6)
    return {
        "seen": int(counts[~unseen].sum()),
        "unseen": int(counts[unseen].sum()),
        "chance": float(chance),
        "chance low": float(max(0, np.floor(low))),
        "chance high": float(min(np.ceil(high), len(hits))),
    }
