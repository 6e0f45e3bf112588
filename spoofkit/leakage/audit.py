"""Does a synthetic set hold a real finger? Two searches, their controls, and a verdict."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from spoofkit.data.sets import Print, PrintSet
from spoofkit.leakage import copies, planting, search
from spoofkit.leakage.chance import Strangers, against_chance
from spoofkit.leakage.search import MINUTIAE, RIDGES, Gallery, Matcher, Search
from spoofkit.leakage.verdict import CANNOT_TELL, CLEAR, LEAK, Checks
from spoofkit.ridges import analysis, nbis
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.synthesis.fitting import seen_by_fit

BEST = "each synthetic print's best match"
FEW_RIDGES = "too few clear ridges at this resolution"
SCALES = 1.3  # the most that the two sides' ridge periods may differ by
LIMITS = (
    "This audit compares only with the real prints that it was given. It can miss a blend of several "
    "fingers or a piece under about 8 mm across, its checks of flow and texture see only a sample, "
    "and a stronger matcher might find more."
)


@dataclass(frozen=True)
class Comparison:
    """One matcher's search of the gallery for the synthetic prints."""

    gallery: Gallery
    probes: list
    found: Search
    threshold: int

    def rates(self) -> dict[str, Any]:
        strangers = self.gallery.strangers
        rate, extrapolated = strangers.false_accepts(self.threshold)
        return {
            "threshold": self.threshold,
            "false_accept_rate": rate,
            "false_accept_range": strangers.false_accept_range(self.threshold),
            "extrapolated": extrapolated,
        }

    def scores(self, pairs: list[tuple[int, int]]) -> list[int]:
        """Of these pairs, whether or not the shortlist had them."""
        known = {(a, b): score for a, b, score in self.found.hits(self.threshold)}
        others = [pair for pair in pairs if pair not in known]
        known |= zip(others, self.gallery.scores(self.probes, others).tolist(), strict=True)
        return [known[pair] for pair in pairs]


@dataclass(frozen=True, repr=False)
class Audit:
    synthetic: PrintSet
    real: PrintSet
    unseen: np.ndarray  # for each print of the gallery, whether it is in the negative control
    minutiae: Comparison
    ridges: Comparison
    planted: pd.DataFrame  # for each kind: planted, found
    checks: Checks
    not_compared: dict[str, dict[str, str]]  # for each side, the reason under each print's name
    blind: list[str]  # why finding nothing would prove nothing

    @property
    def gallery(self) -> PrintSet:
        """The real prints, then any control prints given apart from them."""
        return self.minutiae.gallery.prints

    @property
    def threshold(self) -> int:
        return self.minutiae.threshold

    @property
    def searches(self) -> list[tuple[Gallery, int]]:
        """Each matcher's gallery and threshold, as `planting` takes them."""
        return [(c.gallery, c.threshold) for c in (self.ridges, self.minutiae)]

    @property
    def strangers(self) -> Strangers:
        return self.minutiae.gallery.strangers

    @cached_property
    def scores(self) -> np.ndarray:
        """Bozorth3's, with one row for each synthetic print. A pair that it did not see has -1."""
        scores = np.full((len(self.synthetic), len(self.gallery)), -1, np.int16)
        np.put_along_axis(scores, self.minutiae.found.columns, self.minutiae.found.scores, 1)
        return scores[:, : len(self.real)]

    @cached_property
    def flagged(self) -> list[dict[str, Any]]:
        """The pairs that either matcher flags or whose pixels are equal, the strongest first."""
        both, same = (self.minutiae, self.ridges), {p.content: n for n, p in enumerate(self.real)}
        hits = {(a, b) for c in both for a, b, _ in c.found.hits(c.threshold) if b < len(self.real)}
        hits |= {(a, same[p.content]) for a, p in enumerate(self.synthetic) if p.content in same}
        pairs = sorted(hits)
        rows = zip(pairs, *(c.scores(pairs) for c in both), strict=True)
        return [
            {
                "synthetic": self.synthetic[a].name,
                "real": self.real[b].name,
                "score": m,
                "ridge_score": r,
            }
            for (a, b), m, r in sorted(rows, key=lambda row: -max(row[1:]))
        ]

    @property
    def outcome(self) -> str:
        """ "clear", "leak" or "cannot tell". Of the checks on a sample, only a leak counts."""
        if self.flagged or self.checks.outcome == LEAK:
            return LEAK
        return CANNOT_TELL if self.blind else CLEAR

    @property
    def table(self) -> pd.DataFrame:
        minutiae, ridges = (
            c.found.scores[c.found.columns < len(self.real)] for c in (self.minutiae, self.ridges)
        )
        figures = {
            "outcome": self.outcome,
            "comparisons": len(self.synthetic) * len(self.real),
            "flagged": len(self.flagged),
            "not compared": sum(map(len, self.not_compared.values())),
            "highest score": minutiae.max(initial=0),
            "threshold": self.threshold,
            "highest ridge score": ridges.max(initial=0),
            "ridge threshold": self.ridges.threshold,
        }
        return pd.DataFrame([figures], ["training fingers"])

    @cached_property
    def control(self) -> pd.DataFrame:
        """Bozorth3's hits on the seen and unseen fingers, and what chance would give the seen ones."""
        if self.unseen.all() or not self.unseen.any():
            return pd.DataFrame()
        found = self.minutiae.found
        levels = sorted({self.threshold, min(nbis.MATCH, self.threshold)}, reverse=True)
        hits = {f"scores of {n} or more": found.columns[found.scores >= n] for n in levels}
        best = found.scores == found.scores.max(1, keepdims=True)
        turn = np.random.default_rng(0).random(best.shape)  # whole scores often tie
        hits[BEST] = found.columns[np.arange(len(best)), (best * turn).argmax(1)]
        subjects, sensors = zip(*((p.subject, p.sensor) for p in self.gallery), strict=True)
        mixed = len(set(sensors[: len(self.real)])) > 1  # else a control may only lack the name
        rows = {
            k: against_chance(v, self.unseen, subjects, sensors if mixed else "")
            for k, v in hits.items()
        }
        return pd.DataFrame(rows).T

    @property
    def verdict(self) -> str:
        parts = self._finding(), self._rates(), self._power(), self._chance()
        return "\n\n".join(filter(None, [*parts, " ".join(self.checks.findings), LIMITS]))

    def summary(self) -> dict[str, Any]:
        """What `spoofkit leakage --json` prints."""
        return {
            "outcome": self.outcome,
            "comparisons": len(self.synthetic) * len(self.real),
            **self.minutiae.rates(),
            "ridges": self.ridges.rates(),
            "flagged": self.flagged,
            "not_compared": self.not_compared,
            "control": self.control.to_dict("index"),
            "planted": self.planted.to_dict("index"),
            "checks": self.checks.rows,
            "verdict": self.verdict,
        }

    def _finding(self) -> str:
        names, doubts = {row["synthetic"] for row in self.flagged}, "; ".join(self.blind)
        fingers = {item.finger for item in self.synthetic if item.name in names}
        if self.outcome == CLEAR:
            return (
                "Clear. No synthetic finger matches a real one, and the audit finds planted copies."
            )
        if self.outcome == CANNOT_TELL:
            return f"Cannot tell, so do not publish this set on this audit's word: {doubts}."
        what = (
            f"Synthetic fingers that match a real one: {len(fingers):,} of {len(self.synthetic.fingers):,}."
            if fingers
            else "Its flow or texture copies that of real prints."
        )
        more = f" There may be more: {doubts}." if doubts else ""
        return f"Leak. Do not publish this set as it is. {what}{more}"

    def _rates(self) -> str:
        pairs = len(self.synthetic) * len(self.real)
        text = (
            f"A match is a Bozorth3 score of {self.threshold} or more, or a ridge score of "
            f"{self.ridges.threshold} or more."
        )
        ranges = [c.rates()["false_accept_range"] for c in (self.minutiae, self.ridges)]
        if None in ranges:
            return f"{text} There are too few real fingers to tell how often strangers reach them."
        low, high = np.sum(ranges, 0)
        return (
            f"{text} Their joint false accept rate is estimated at {low:.0e} to {high:.0e}, so chance "
            f"alone would give {low * pairs:,.3f} to {high * pairs:,.3f} matches in these {pairs:,} pairs."
        )

    def _power(self) -> str:
        made, real = (len(names) for names in self.not_compared.values())
        text = f"Prints that could not be compared: {made:,} synthetic and {real:,} real."
        kinds = [f"{kind}, {found} of {total}" for kind, total, found in self.planted.itertuples()]
        return (
            text
            + f" Of the leaks planted to test it, the audit found: {'; '.join(kinds)}."
            * bool(kinds)
        )

    def _chance(self) -> str:
        if self.control.empty:
            return (
                "There is no negative control, so a faint preference for the training fingers would "
                "not show. For one, give real fingers that the generator never saw."
            )
        fingers = {item.finger for item in compress(self.gallery, self.unseen)}
        text = f"The control is {len(fingers):,} fingers " + (
            "that the generator never saw."
            if len(self.gallery) > len(self.real)
            else "that `spoofkit fit` does not train on. It is no control if the generator saw them."
        )
        above = self.control[self.control["seen"] > self.control["chance high"]]
        if above.empty:
            return f"{text} Hits on the other fingers do not exceed chance."
        row = above.iloc[0]
        return (
            f"{text} Hits on the other fingers exceed chance, counting {row.name}: {row['seen']:,.0f}, "
            f"where chance gives {row['chance low']:,.0f} to {row['chance high']:,.0f}. So the "
            "generator may favour the fingers that it saw, if only in size and spacing."
        )

    def __repr__(self) -> str:
        return self.verdict

    def _repr_markdown_(self) -> str:
        return self.verdict


def held_out(real: PrintSet) -> np.ndarray:
    """For each print, whether its finger is one that `fit` does not train on."""
    try:
        paths = {item.path for item in seen_by_fit(real)}  # it may rename fingers, but not files
    except SpoofkitError:  # `fit` would refuse these prints, so it held none out
        paths = {item.path for item in real}
    trained = real.filter(lambda item: item.path in paths)
    fingers, contents = trained.fingers, {item.content for item in trained}
    return np.array([p.finger not in fingers and p.content not in contents for p in real])


def _readable(prints: PrintSet) -> PrintSet:
    if not (usable := prints.where(problem="")):
        why = f" {prints[0].name}: {prints[0].problem}." if prints else ""
        raise SpoofkitError(f"{prints.name} holds no usable image.{why}")
    return usable


def _not_compared(given: PrintSet, read: PrintSet, compared: np.ndarray) -> dict[str, str]:
    """A blank image holds nothing to compare."""
    unread = {item.name: item.problem for item in given if item.problem not in ("", "blank")}
    return unread | {item.name: FEW_RIDGES for item in compress(read, ~compared)}


def _period(item: Print) -> float:
    flow = analysis.flow(item.read())
    return float(np.median(analysis.period(flow)[flow.mask]))


def _scale_gap(synthetic: PrintSet, real: PrintSet) -> str:
    """Planted copies have the real side's scale, so they cannot show that it is wrong."""
    if not synthetic or not real:
        return ""
    ours, theirs = (np.median(list(map(_period, side.sample(7)))) for side in (synthetic, real))
    return (
        f"the ridges are {ours:.1f} pixels apart in the synthetic prints and {theirs:.1f} in the real "
        "ones, so one side's resolution seems wrong (see --ppi)"
    ) * bool(max(ours / theirs, theirs / ours) > SCALES)


def audit(
    synthetic: PrintSet,
    real: PrintSet,
    threshold: int | None = None,
    control: PrintSet | None = None,
    exhaustive: bool = False,
    planted: int = 10,
    sample: int = 60,
) -> Audit:
    """Search `real` for each synthetic print, and plant up to `planted` leaks of each kind.

    `control` is real fingers that the generator never saw. By default they are those of `real`
    that `fit` holds out. `threshold` is Bozorth3's, and by default comes from pairs of different real
    fingers. The checks of flow and texture take up to `sample` prints of each side.

    >>> spoofkit.audit(spoofkit.load("synthetic"), spoofkit.load("DATA")).outcome
    """
    if threshold is not None and threshold < 1:
        raise SpoofkitError(f"The threshold is {threshold}. It must be 1 or more.")
    made, known = _readable(synthetic), _readable(real)
    if control and {p.content for p in control} & {p.content for p in known}:
        raise SpoofkitError("The control shares images with the real set, so it is no control.")
    prints = known + control.scoped("control") if control else known
    search.check_size(comparisons := len(made) * len(prints), exhaustive)
    exhaustive |= comparisons <= search.EXHAUSTIVE_UP_TO
    unseen = np.arange(len(prints)) >= len(known) if control else held_out(known)

    def compare(matcher: Matcher, level: int | None = None) -> Comparison:
        gallery, probes = Gallery.of(matcher, prints), matcher.of_prints(made)
        level = level or gallery.strangers.threshold(comparisons)
        return Comparison(gallery, probes, gallery.search(probes, exhaustive), level)

    ridges, minutiae = compare(RIDGES), compare(MINUTIAE, threshold)
    ours = search.comparable(ridges.probes, ridges.threshold)
    theirs = search.comparable(ridges.gallery.features[: len(known)], ridges.threshold)
    missed = _not_compared(synthetic, made, ours), _not_compared(real, known, theirs)
    clear, sources = (
        PrintSet("", tuple(compress(*side))) for side in ((made, ours), (known, theirs))
    )
    leaks = planting.plant(sources, planted, [item.frame for item in made if item.frame])
    power = planting.power(
        leaks, [(c.gallery, c.threshold) for c in (ridges, minutiae)], exhaustive
    )
    blind = (
        f"{len(missed[0]):,} of {len(synthetic):,} synthetic prints could not be compared"
        * bool(missed[0]),
        search.too_few(np.arange(len(real)) >= len(missed[1])),
        _scale_gap(clear, sources),
        planting.blindness(power),
    )
    trained = PrintSet("", tuple(compress(known, theirs & ~unseen[: len(known)])))
    checks = _checks(clear.sample(sample), trained.sample(sample)) if sample else Checks({})
    sides = dict(zip(("synthetic", "real"), missed, strict=True))
    return Audit(
        made, known, unseen, minutiae, ridges, power, checks, sides, [*filter(None, blind)]
    )


def _checks(made: PrintSet, seen: PrintSet) -> Checks:
    flow = copies.flow_check(list(copies.measured_fields(made)[1]), seen)
    return Checks(flow | copies.patch_check(made, seen, min(4 * len(made), 40)))
