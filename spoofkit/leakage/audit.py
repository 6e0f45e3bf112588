"""Does a synthetic set hold a real finger? A search, its two controls, and a verdict."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from spoofkit.data.sets import PrintSet
from spoofkit.leakage import planting
from spoofkit.leakage.chance import against_chance
from spoofkit.leakage.search import Search, Strangers, check_size, search
from spoofkit.ridges import nbis
from spoofkit.runtime.errors import SpoofkitError

BEST = "each synthetic print's best match"
LIMITS = (
    "This audit compares minutiae, and only with the real prints that it was given. It cannot show "
    "that no ridge flow, patch of texture or small part of a finger was copied, and a stronger "
    "matcher might find more."
)


@dataclass(frozen=True, repr=False)
class Audit:
    synthetic: PrintSet
    real: PrintSet
    gallery: PrintSet  # the real prints, then any control prints given apart from them
    unseen: np.ndarray  # for each print of the gallery, whether it is in the negative control
    found: Search
    threshold: int
    strangers: Strangers
    planted: pd.DataFrame = field(default_factory=pd.DataFrame)  # for each kind: planted, found

    @cached_property
    def scores(self) -> np.ndarray:
        """One row for each synthetic print. A pair that the shortlist ruled out has -1."""
        scores = np.full((len(self.synthetic), len(self.gallery)), -1, np.int16)
        np.put_along_axis(scores, self.found.columns, self.found.scores, 1)
        return scores[:, : len(self.real)]

    @cached_property
    def flagged(self) -> list[dict[str, Any]]:
        return [
            {"synthetic": self.synthetic[i].name, "real": self.real[j].name, "score": score}
            for i, j, score in self.found.hits(self.threshold)
            if j < len(self.real)
        ]

    @property
    def figures(self) -> dict[str, int]:
        return {
            "comparisons": len(self.synthetic) * len(self.real),
            "scored by Bozorth3": int((self.found.columns < len(self.real)).sum()),
            "highest score": int(
                self.found.scores[self.found.columns < len(self.real)].max(initial=0)
            ),
            "threshold": self.threshold,
            "flagged": len(self.flagged),
        }

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame([self.figures], ["training fingers"])

    @cached_property
    def control(self) -> pd.DataFrame:
        """Hits on the seen and unseen fingers, and what chance would give the seen ones."""
        if self.unseen.all() or not self.unseen.any():
            return pd.DataFrame()
        levels = sorted({self.threshold, min(nbis.MATCH, self.threshold)}, reverse=True)
        hits = {
            f"scores of {n} or more": self.found.columns[self.found.scores >= n] for n in levels
        }
        best = self.found.scores == self.found.scores.max(1, keepdims=True)
        turn = np.random.default_rng(0).random(best.shape)  # whole scores often tie
        hits[BEST] = self.found.columns[np.arange(len(best)), (best * turn).argmax(1)]
        subjects, sensors = zip(*((p.subject, p.sensor) for p in self.gallery), strict=True)
        mixed = len(set(sensors[: len(self.real)])) > 1  # else a control may only lack the name
        rows = {
            k: against_chance(v, self.unseen, subjects, sensors if mixed else "")
            for k, v in hits.items()
        }
        return pd.DataFrame(rows).T

    @property
    def verdict(self) -> str:
        return "\n\n".join([self._finding(), self._chance(), self._power(), LIMITS])

    def summary(self) -> dict[str, Any]:
        """What `spoofkit leakage --json` prints."""
        rate, extrapolated = self.strangers.false_accepts(self.threshold)
        return {
            "comparisons": self.figures["comparisons"],
            "threshold": self.threshold,
            "false_accept_rate": rate,
            "extrapolated": extrapolated,
            "flagged": self.flagged,
            "control": self.control.to_dict("index"),
            "planted": self.planted.to_dict("index"),
            "verdict": self.verdict,
        }

    def _finding(self) -> str:
        pairs, rate = self.figures["comparisons"], self.strangers.false_accepts(self.threshold)
        names = {row["synthetic"] for row in self.flagged}
        fingers = {item.finger for item in self.synthetic if item.name in names}
        text = (
            f"Do not publish this set as it is. Synthetic fingers that match a real one: "
            f"{len(fingers):,} of {len(self.synthetic.fingers):,}."
            if fingers
            else "No synthetic finger matches a real one."
        )
        text += f" A match is a Bozorth3 score of {self.threshold} or more."
        if rate[0] is None:
            return f"{text} There are too few real fingers to tell how often strangers reach it."
        return (
            f"{text} Its false accept rate is {rate[0]:.1g} ({'extrapolated' if rate[1] else 'measured'}"
            f"), so chance alone would give {rate[0] * pairs:,.2f} matches in these {pairs:,} pairs."
        )

    def _chance(self) -> str:
        if self.control.empty:
            return "There is no negative control: give real fingers that the generator never saw."
        fingers = {item.finger for item, out in zip(self.gallery, self.unseen, strict=True) if out}
        apart = len(self.gallery) > len(self.real)
        text = f"The control is {len(fingers):,} fingers " + (
            "that the generator never saw."
            if apart
            else "that `spoofkit fit` holds out. It is no control if the generator saw them."
        )
        above = self.control[self.control["seen"] > self.control["chance high"]]
        if above.empty:
            return f"{text} Hits on the other fingers do not exceed chance."
        row = above.iloc[0]
        return (
            f"{text} Hits on the other fingers exceed chance, counting {row.name}: {row['seen']:,.0f}, "
            f"where chance gives {row['chance low']:,.0f} to {row['chance high']:,.0f}. So the "
            "generator favours the fingers that it saw, in identity or only in size and spacing."
        )

    def _power(self) -> str:
        if self.planted.empty:
            return "No leaks were planted, so the audit's power is unknown."
        kinds = (f"{kind}, {found} of {total}" for kind, total, found in self.planted.itertuples())
        blind = "" if self.planted["found"].any() else " The audit is blind on these prints."
        return f"Of the leaks planted to test it, the audit found: {'; '.join(kinds)}.{blind}"

    def __repr__(self) -> str:
        return self.verdict

    def _repr_markdown_(self) -> str:
        return self.verdict


def held_out(real: PrintSet) -> np.ndarray:
    """For each print, whether its finger is one that `fit` does not train on."""
    if all(item.split in ("test", "validation") for item in real):
        return np.ones(len(real), bool)
    seen = real.with_validation_split().where(split="train").fingers
    return np.array([item.finger not in seen for item in real])


def audit(
    synthetic: PrintSet,
    real: PrintSet,
    threshold: int | None = None,
    control: PrintSet | None = None,
    exhaustive: bool = False,
    planted: int = 10,
) -> Audit:
    """Search `real` for each synthetic print, and plant up to `planted` leaks of each kind.

    `control` is real fingers that the generator never saw. By default they are those of `real`
    that `fit` holds out. The default threshold comes from pairs of different real fingers.
    """
    if threshold is not None and threshold < 1:
        raise SpoofkitError(f"The threshold is {threshold}. It must be 1 or more.")
    if control and {p.content for p in control} & {p.content for p in real}:
        raise SpoofkitError("The control shares images with the real set, so it is no control.")
    gallery = real + control.scoped("control") if control else real
    check_size(comparisons := len(synthetic) * len(gallery), exhaustive)
    unseen = np.arange(len(gallery)) >= len(real) if control else held_out(real)
    templates = nbis.templates(gallery)
    found = search(nbis.templates(synthetic), templates, exhaustive or None)
    strangers = Strangers.among(templates[: len(real)], [item.finger for item in real])
    threshold = threshold or strangers.threshold(comparisons)
    leaks = planting.plant(real, planted)
    scores = planting.scores(leaks, real, templates, found.columns.shape[1] == len(gallery))
    caught = pd.Series(scores >= threshold).groupby([leak.kind for leak in leaks], sort=False)
    power = caught.agg(planted="size", found="sum") if leaks else pd.DataFrame()
    return Audit(synthetic, real, gallery, unseen, found, threshold, strangers, power)
