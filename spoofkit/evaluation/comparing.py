"""Whether a synthetic set is any good: how like real prints it is, and what it teaches a detector."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from spoofkit.data import overlap
from spoofkit.data.reading import load
from spoofkit.data.sets import UNSPLIT, PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.designs import train_detector
from spoofkit.detector.model import Detector
from spoofkit.evaluation import errors, figures, quality, realism
from spoofkit.evaluation.pages import Page
from spoofkit.evaluation.telling import LABELS, MOST_TRAINING, mixed, telling_apart
from spoofkit.ridges.grouping import named
from spoofkit.runtime import presets
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import claim
from spoofkit.runtime.presets import Preset

MOST_HELD, MOST_PAIRS = 300, 6000  # prints of each class; with the preset's, it sizes the samples
EASY = 0.9  # an AUC


def compare(
    synthetic: str | Path | PrintSet,
    real: str | Path | PrintSet,
    out: str | Path,
    preset: str | Preset = "cpu",
    seed: int = 0,
    *,
    sensor: str | None = None,
    ppi: int | None = None,
    synthetic_ppi: int | None = None,
) -> dict[str, Any]:
    """Measure a set from any generator against real prints. The same call resumes.

    Writes `report.html`, its figures and `report.json`, and returns what the last holds.

    >>> spoofkit.compare("synthetic", "DATA", "comparison")["summary"]
    """
    chosen = presets.preset(preset)
    if not isinstance(synthetic, PrintSet):
        synthetic = load(synthetic, None, synthetic_ppi or ppi)
    real = real if isinstance(real, PrintSet) else load(real, sensor, ppi)
    overlap.refuse_shared(synthetic, real, "the real set")
    overlap.refuse_leaky_splits(real)
    with claim(Path(out), ["compare", synthetic.digest, real.digest, asdict(chosen), seed]):
        made = _marked(synthetic, synthetic=True, split="train").scoped("made")
        found = Comparison(made, _marked(real, synthetic=False), chosen, seed)
        if real.where(synthetic=True):
            found.notes.append("The real set holds generated prints, which stand in for real ones.")
        return found.write(Path(out))


def _marked(prints: PrintSet, **facts: Any) -> PrintSet:
    return PrintSet(prints.name, tuple(replace(item, **facts) for item in prints))


def _each_class(prints: PrintSet, most: int) -> PrintSet:
    return mixed(prints.where(label="live"), most) + mixed(prints.where(label="spoof"), most)


@dataclass
class Comparison:
    """Each measure adds its section to the page, and returns its figures and its verdict."""

    made: PrintSet
    real: PrintSet
    preset: Preset
    seed: int
    body: Page = field(default_factory=Page)
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # what could not be measured, and why
    judge: Detector | None = None  # trained on real prints alone
    measures: pd.DataFrame | None = None

    @property
    def pairs(self) -> int:
        return min(self.preset.book.pairs, MOST_PAIRS)

    def write(self, folder: Path) -> dict[str, Any]:
        train, held = self.split()
        parts = {
            "usefulness": self.usefulness(train, held),
            "quality": self.quality(),
            "matching": self.matching(),
            "telling_apart": self.telling_apart(train, held),
        }
        self.draw_map(held)
        verdicts = [verdict for _, verdict in parts.values() if verdict]
        page, notes = Page("Synthetic prints against real ones"), [*self.notes, *self.cautions()]
        page.items("Verdict", verdicts)
        page.items("Not measured", self.gaps)
        page.items("Read this too", notes)
        page.extend(self.body)
        facts = {"summary": " ".join(verdicts) or "Nothing could be measured."}
        lists = {"not_measured": self.gaps, "notes": notes}
        tables = {name: table for name, (table, _) in parts.items()}
        return page.write(
            folder, facts | lists | tables | {"preset": self.preset.name, "seed": self.seed}
        )

    def split(self) -> tuple[PrintSet, PrintSet]:
        """Real prints to train on, and real prints of other subjects."""
        train = self.real.where(split=("train", UNSPLIT))
        held = self.real.where(split="test") or self.real.where(split="validation")
        if not held:
            both = named(_each_class(train, MOST_TRAINING + MOST_HELD)).with_test_split()
            train, held = both.where(split="train"), both.where(split="test")
            self.notes.append(
                "The real set has no test split, so some of its subjects were held out. If the "
                "generator learned from them too, the results flatter it."
            )
        return _each_class(train, MOST_TRAINING), named(_each_class(held, MOST_HELD))

    def usefulness(self, train: PrintSet, held: PrintSet) -> tuple[dict | None, str]:
        if not held.has_both_classes:
            self.gaps.append("Usefulness: it needs held-out real prints, both live and spoof.")
            return None, ""
        made, scores, rows = _each_class(self.made, MOST_TRAINING), {}, {}
        for name, prints in {"real": train, "synthetic": made, "both": train + made}.items():
            if name == "both" and "real" not in scores:
                continue
            if not prints.has_both_classes:
                self.gaps.append(f"Training on {name} prints alone: it needs live ones and spoofs.")
                continue
            detector = train_detector([prints], self.preset.detector, self.seed)
            self.judge = detector if name == "real" else self.judge
            scores[name] = detector.scores(held)
            rows[name] = errors.Errors(held, scores[name], 0.5).table().loc["D-EER"].to_dict()
            if name != "real" and "real" in scores:
                rows[name] |= _change(scores[name], scores["real"], held)
        if not rows:
            return None, ""
        table = pd.DataFrame(rows).T
        self.body.add("Usefulness", "h2")
        self.body.table(
            f"Detectors were trained on {len(train):,} real prints, on {len(made):,} synthetic ones, "
            f"or on both, and tested on {len(held):,} real prints of {len(held.fingers):,} other "
            "fingers. The table gives the D-EER in percent, and its change in points from training on "
            "real prints, each with a 95% interval. Lower is better, and 50 is a guess. The intervals "
            "leave out the luck of training: to see that, try another --seed.",
            table.rename(columns=lambda name: name.replace("value", "D-EER").replace("_", " ")),
        )
        return (table / 100).to_dict("index"), " ".join(_usefulness_in_words(table))

    def quality(self) -> tuple[dict | None, str]:
        paired = realism.counterparts(self.made, self.real)
        covered = {p.material for pair in paired.values() for side in pair for p in side}
        if alone := sorted({*self.made.materials, *self.real.materials} - covered):
            self.gaps.append(f"Quality of {', '.join(alone)}: the other set has no counterpart.")
        if not paired:
            return None, ""
        most = 3 + self.pairs // (30 * max(2, len(paired)))
        self.measures = realism.measured(self.made, self.real, quality.measures, most)
        table = realism.gaps(self.measures)
        self.body.add("Quality and minutiae", "h2")
        self.body.add(
            f"Means over the fingers of up to {most} prints a side. The gap is in percent of the real "
            f"mean, with a 95% interval. A measure is close within {realism.TOLERANCE}%, and off beyond "
            "that if the interval leaves out zero. NFIQ 2 rates from 0 to 100 how well a print will match."
        )
        for name in paired:
            self.body.table(f"Of {name}:", table.loc[name])
        first = self.measures.xs(name := next(iter(paired)))
        groups = {m: {s: first[m][[s]] for s in ("real", "synthetic")} for m in realism.HEADLINES}
        self.body.figure(
            "quality", f"The spread of two measures, for {name}.", figures.histograms(groups)
        )
        shares = table.assign(**{k: table[k] / 100 for k in ("gap", "low", "high")})
        return {name: shares.loc[name].to_dict("index") for name in paired}, realism.verdict(table)

    def matching(self) -> tuple[dict | None, str]:
        genuine, impostor = {}, {}
        for side, prints in (("real", self.real), ("synthetic", self.made)):
            if not (live := prints.where(label="live")) or live.where(named=False):
                why = "its names do not tell the finger" if live else "it has no live prints"
                self.gaps.append(f"Match scores of the {side} set: {why}.")
                continue
            genuine[side] = quality.genuine_scores(
                live.share(200 / len(live)), 3 + self.pairs // 40
            )
            impostor[side] = quality.impostor_scores(
                live.sample(3 + self.pairs // 60), self.pairs // 3
            )
            if not len(genuine[side]):
                self.gaps.append(
                    f"Genuine scores of the {side} set: no finger has two live prints."
                )
        if not genuine:
            return None, ""
        table = pd.DataFrame({s: quality.matching(genuine[s], impostor[s]) for s in genuine})
        self.body.add("Match scores", "h2")
        self.body.table(
            "Bozorth3 scores of live prints. A genuine pair shows one finger, an impostor pair two, "
            "and 40 is the usual threshold for a match.",
            table,
        )
        groups = {"genuine score": genuine, "impostor score": impostor}
        self.body.figure("matching", "How the scores spread.", figures.histograms(groups))
        words = [
            f"{what} match in {row['synthetic']:.1f}% of synthetic pairs, and {row['real']:.1f}% of real ones."
            for what, kind in (
                ("Prints of one finger", "genuine"),
                ("Different fingers", "impostor"),
            )
            if len(row := table.loc[f"{kind} ≥ 40 (%)"].dropna()) == 2
        ]
        return table.to_dict(), " ".join(words)

    def telling_apart(self, train: PrintSet, held: PrintSet) -> tuple[dict | None, str]:
        if not train:
            self.gaps.append(
                "Real or generated: the real set is all test prints, which never train."
            )
            return None, ""
        try:
            table = telling_apart(
                train, held, self.made, self.preset.shortened(0.5).detector, self.seed
            )
        except SpoofkitError as error:
            self.gaps.append(f"Real or generated: {error}")
            return None, ""
        self.body.add("Real or generated?", "h2")
        self.body.table(
            "A fresh network learned to tell the sets apart, and was tested on other fingers. An AUC "
            "of 0.5 is chance and 1 is certainty. A set can be easy to spot and still teach well.",
            table,
            3,
        )
        auc, low, high = table.iloc[-1]
        said = (
            "easily tells" if low > EASY else "can tell" if low > 0.5 else "could not clearly tell"
        )
        verdict = f"A network {said} the sets apart: AUC {auc:.2f} ({low:.2f} to {high:.2f})."
        return table.to_dict("index"), verdict

    def draw_map(self, held: PrintSet) -> None:
        if self.judge:
            sides = {"real": held, "synthetic": self.made}
            tables = {
                f"{side} {label}": self.judge.judge(mixed(some, 3 + self.pairs // 60), foreign=True)
                for side, prints in sides.items()
                for label in LABELS
                if (some := prints.where(label=label))
            }
            found = pd.concat(tables)["features"].dropna()
            points, groups = np.array(list(found)), [group for group, _ in found.index]
            source = "the features of the detector that trained on real prints"
        else:
            known = pd.DataFrame() if self.measures is None else self.measures
            points = ((known - known.mean()) / known.std()).fillna(0).to_numpy()
            groups = [f"{side} {'live' if m == 'live' else 'spoof'}" for m, side, _ in known.index]
            source = "the measures of quality"
        if len(points) < 4 or not np.ptp(points, axis=0).any():
            self.gaps.append("The t-SNE map: there are too few prints to draw.")
            return
        method = TSNE(perplexity=min(30, len(points) / 4), random_state=self.seed % 2**32)
        self.body.add("A map of the prints", "h2")
        self.body.figure(
            "map",
            f"t-SNE of {source}. Realistic prints mix with their real counterparts. Distances between "
            "islands mean little.",
            figures.scatter(method.fit_transform(points), groups),
        )

    def cautions(self) -> Iterator[str]:
        sizes = ["{}x{}".format(*side.frame.working_size) for side in (self.made, self.real)]
        if sizes[0] != sizes[1]:
            yield (
                f"At 500 ppi, synthetic frames are {sizes[0]} and real ones {sizes[1]}. That alone can "
                "move the area, the minutiae and NFIQ 2, so look also at NFIQ 2 of the centre."
            )
        if self.made.where(named=False) or self.real.where(named=False):
            yield "Some names do not tell the finger. If fingers recur, the intervals are too narrow."
        if self.preset.name.endswith("smoke"):
            yield "This preset is for tests: its networks barely train, and their figures mean nothing."
        yield "This report does not look for leaked real fingers. `spoofkit leakage` does."


def _change(scores: np.ndarray, base: np.ndarray, held: PrintSet) -> dict[str, float]:
    """Of the D-EER, in points, with a paired interval."""
    rate, spoof, by = metrics.equal_error_rate, held.spoof, errors.unit(held)
    change = rate(scores[~spoof], scores[spoof]) - rate(base[~spoof], base[spoof])
    low, high = metrics.interval(rate, scores, spoof, [getattr(p, by) for p in held], base)
    if min(len(held.where(label=label).fingers) for label in LABELS) < errors.FEWEST_SUBJECTS:
        low = high = np.nan  # resampling so few would claim too much
    return {"change": 100 * change, "change_low": 100 * low, "change_high": 100 * high}


def _usefulness_in_words(table: pd.DataFrame) -> Iterator[str]:
    def against_real(name: str, better: str, worse: str, neither: str) -> str:
        low, high = table.loc[name, ["change_low", "change_high"]]
        if np.isnan(low):
            return "cannot be ranked against the real prints on so few test fingers"
        return better if high < 0 else worse if low > 0 else neither

    rates = {name: errors.in_words(row) for name, row in table.iterrows()}
    if "real" in rates:
        yield f"Trained on real prints, a detector's D-EER on held-out real fingers is {rates['real']}."
    if "synthetic" in rates:
        if table.loc["synthetic", "high"] >= 50:
            said = "does not clearly beat a guess"
        elif "real" in rates:
            said = against_real(
                "synthetic", "teaches better", "teaches less", "teaches about as well"
            )
        else:
            said = "beats a guess"
        yield f"The synthetic set alone {said}: the D-EER is {rates['synthetic']}."
    if "both" in rates:
        said = against_real("both", "helps", "does harm", "makes no clear difference")
        yield f"Added to the real prints, the synthetic set {said}: the D-EER is {rates['both']}."
