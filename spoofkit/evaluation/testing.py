"""A detector's test report."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spoofkit.data import overlap, reading
from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.model import Detector
from spoofkit.detector.patches.judging import STATUSES
from spoofkit.evaluation import errors, figures, score_files
from spoofkit.evaluation.pages import Page
from spoofkit.evaluation.score_files import Scored
from spoofkit.ridges.grouping import named
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import claim

MOST_GROUPED = 2000  # prints whose names do not tell the finger; a matcher takes minutes over more
CHOICES = {"higher": ("spoof", "live"), "missing": ("unjudged", "skip")}
TERMS = [
    "APCER is the share of spoofs taken for live, and BPCER the share of live prints rejected "
    "(ISO/IEC 30107-3). APCER with no material named is that of the worst one.",
    "BPCER at an APCER is at the threshold that holds every material to that APCER.",
    "D-EER is the error where the two kinds are equal, and TDR the share of spoofs caught when at "
    "most the FDR of live prints is rejected. Both pool the materials.",
    "Those three choose their threshold on the test itself, so one fixed beforehand will do worse. "
    "Where the subjects are too few to vouch for the APCER or FDR asked, the interval is open on one side.",
    "ACE is LivDet's mean of BPCER and the pooled APCER.",
    "BPNRR and APNRR are the shares of live prints and of spoofs that could not be judged. Those "
    "prints count in no other rate.",
]


def rates(prints: PrintSet, scores: ArrayLike, threshold: float) -> pd.DataFrame:
    """Each rate in percent, as `value`, `low` and `high`. A score of NaN is a non-response.

    APCER, and BPCER at an APCER, are those of the worst material. D-EER, TDR and ACE pool them.
    """
    prints.require("live", "spoof", purpose="A test")
    return errors.Errors(prints, np.asarray(scores, float), threshold).table()


def evaluate(
    data: str | Path | PrintSet,
    out: str | Path,
    detector: str | Path | Detector | None = None,
    scores: str | Path | None = None,
    threshold: float | None = None,
    *,
    higher: str | None = None,
    missing: str | None = None,
    foreign: bool = False,
    sensor: str | None = None,
    ppi: int | None = None,
) -> dict[str, Any]:
    """Test a detector or a score file on the test split, or on all of a set that has none.

    Writes `report.html`, its figures and `report.json`, and returns what the last holds.

    >>> spoofkit.evaluate("DATA", "report", detector="detector")["d_eer"]
    """
    if (detector is None) == (scores is None):
        raise SpoofkitError("Give either --detector or --scores.")
    if (higher or missing) if scores is None else foreign:
        raise SpoofkitError(
            "--higher and --missing are for --scores, and --foreign for --detector."
        )
    higher, missing = higher and higher.lower(), missing and missing.lower()
    for (name, allowed), value in zip(CHOICES.items(), (higher, missing), strict=True):
        if value not in (None, *allowed):
            raise SpoofkitError(f"--{name} is {value!r}. Write {' or '.join(allowed)}.")
    if threshold is not None and not np.isfinite(threshold):
        raise SpoofkitError(f"The threshold is {threshold}. Give a finite number.")
    prints, notes = _test_prints(data, sensor, ppi, opened=scores is None)
    if detector is not None:
        found = _judged(detector, prints, threshold, foreign)
    else:
        found = score_files.read(Path(str(scores)), prints, threshold, higher, missing)
        found.notes.append("A score file cannot show whether its detector trained on these prints.")
    found.prints, found.notes = _with_fingers(found.prints), notes + found.notes
    page, facts = _report(found)
    with claim(Path(out), ["evaluate", facts]):
        return page.write(Path(out), facts)


def _test_prints(
    data: str | Path | PrintSet, sensor: str | None, ppi: int | None, opened: bool
) -> tuple[PrintSet, list[str]]:
    """Unlike `load`, this keeps an image that cannot be read: it is a non-response."""
    listed, stated = (data, None) if isinstance(data, PrintSet) else reading.index(data, sensor)
    reading.require_clear(listed)
    usable, notes = listed.where(problem=""), []
    if len(sensors := sorted({p.sensor for p in usable if not p.synthetic})) > 1:
        raise SpoofkitError(
            f"{listed.name} holds several sensors. Choose one with --sensor: {', '.join(sensors)}."
        )
    if left := len(listed) - len(usable):
        notes.append(f"{left:,} images were left out. `spoofkit inspect` says why.")
    prints = PrintSet(f"the test split of {listed.name}", usable.where(split="test").prints)
    if not prints:
        prints = usable
        notes.append("The data has no test split, so all of it was used.")
    prints.require("live", "spoof", purpose="A test")
    to_group = len(prints) <= MOST_GROUPED and prints.where(named=False)
    if stated is not None and (opened or to_group):
        prints = reading.examine(prints, stated, ppi)
    if opened:
        reading.require_clear(prints)
        if prints.where(problem=reading.NO_PPI):
            raise SpoofkitError(f"Images of {prints.name} have no credible resolution. Give --ppi.")
    return prints, notes


def _judged(
    detector: str | Path | Detector, prints: PrintSet, threshold: float | None, foreign: bool
) -> Scored:
    if threshold is not None and not 0 <= threshold <= 1:
        raise SpoofkitError(f"The threshold is {threshold:g}, and the detector scores from 0 to 1.")
    detector = detector if isinstance(detector, Detector) else Detector.load(detector)
    overlap.refuse_shared(prints, set(detector.marks), "the data that the detector trained on")
    table = detector.judge(prints, foreign=foreign)
    scores, statuses = table["score"].to_numpy(float), list(table["status"])
    found = Scored(prints, scores, statuses, detector.threshold if threshold is None else threshold)
    if not detector.marks:
        found.notes.append(
            "This detector does not record its training prints: none was looked for."
        )
    if foreign:
        found.notes.append(
            "Prints unlike the training prints were scored, not refused (--foreign)."
        )
    return found


def _with_fingers(prints: PrintSet) -> PrintSet:
    """Where names do not tell the finger, a matcher does, if the images can be read."""
    readable = prints.filter(lambda item: item.frame is not None)
    if not readable.where(named=False) or len(readable) > MOST_GROUPED:
        return prints
    grouped = {
        old: new if old.subject != old.finger else replace(new, subject=new.finger)
        for old, new in zip(readable, named(readable), strict=True)
    }
    return PrintSet(prints.name, tuple(grouped.get(item, item) for item in prints))


def _counts(found: Scored) -> pd.DataFrame:
    rows = [(p.material, p.finger, p.subject) for p in found.prints]
    table = pd.DataFrame(rows, columns=["material", "finger", "subject"])
    by = table.assign(silent=np.isnan(found.scores)).groupby("material")
    counts = {"prints": by.size(), "not_judged": by["silent"].sum()}
    counts |= {f"{unit}s": by[unit].nunique() for unit in ("finger", "subject")}
    if (table["finger"] == table["subject"]).all():
        del counts["subjects"]
    return pd.DataFrame(counts).reindex(found.prints.materials).rename_axis(None)


def _too_few(counts: pd.DataFrame) -> dict[str, str]:
    """Why, for each rate whose operating point is finer than one print."""
    judged = counts["prints"] - counts["not_judged"]
    live, spoofs = judged["live"], judged.drop("live").min()
    points = [(f"TDR at {p}% FDR", p, live, "live prints") for p in errors.FDRS]
    points += [(f"BPCER at {p}% APCER", p, spoofs, "of each material") for p in errors.APCERS]
    return {
        name: f"{name} needs at least {100 / percent:.0f} {what}, and the test has {count:,}. "
        "Its figure is for no error at all on that side."
        for name, percent, count, what in points
        if count * percent < 100
    }


def _cautions(found: Scored, counts: pd.DataFrame) -> Iterator[str]:
    prints, silent, oriented = found.prints, np.isnan(found.scores), found.sign * found.scores
    live, spoof = (oriented[~silent & side] for side in (~prints.spoof, prints.spoof))
    if silent.any():
        said = (s if s in STATUSES[1:] else "no score" for s in compress(found.statuses, silent))
        reasons = "; ".join(f"{status}: {count:,}" for status, count in Counter(said).items())
        rejected = 1 - (live <= found.sign * found.threshold).sum() / (~prints.spoof).sum()
        yield (
            f"{silent.sum():,} prints could not be judged ({reasons}). A system that rejects those "
            f"too turns away {rejected:.1%} of the live prints."
        )
    if len(live) and len(spoof) and metrics.auc(live, spoof) < 0.5:
        yield "The scores rank the classes the wrong way round more often than not."
    if few := [m for m in counts.index if counts["fingers"][m] < errors.FEWEST_SUBJECTS]:
        yield (
            f"There are fewer than {errors.FEWEST_SUBJECTS} fingers of: {', '.join(few)}. That is too "
            "few to trust their rates, so read the intervals."
        )
    if unnamed := len(prints.where(named=False)):
        yield (
            f"The fingers of {unnamed:,} prints are unknown, so each counts as one of its own. If "
            "fingers recur, the intervals are too narrow: give a manifest with a finger column."
        )
    elif "subjects" in counts and errors.unit(prints) == "finger":
        yield "There are too few subjects to resample. On new people, rates may leave the intervals."
    if made := len(prints.where(synthetic=True)):
        yield f"{made:,} of the prints are generated. Rates on them say little about real ones."


def _report(found: Scored) -> tuple[Page, dict[str, Any]]:
    prints, scores = found.prints, found.sign * found.scores
    table, counts = rates(prints, scores, found.sign * found.threshold), _counts(found)
    few, unit = _too_few(counts), errors.unit(prints)
    notes = [*_cautions(found, counts), *few.values(), *found.notes]
    each = table.filter(like="APCER: ", axis=0).rename(lambda name: name.removeprefix("APCER: "))
    worst = each["value"].idxmax() if each["value"].notna().any() else None
    apcer, bpcer, eer = (errors.in_words(table.loc[name]) for name in ("APCER", "BPCER", "D-EER"))
    summary = (
        f"At the threshold {found.threshold:.4g}, the BPCER is {bpcer} and the APCER is {apcer}"
        f"{f' for the worst material, {worst}' * (len(each) > 1 and bool(worst))}. The D-EER is {eer}. "
        f"Brackets hold 95% intervals over {unit}s."
    )
    facts: dict[str, Any] = {"summary": summary, "notes": notes}
    for name, row in table.drop(index="APCER: " + each.index).iterrows():
        key = str(name).lower().replace("%", "").replace("-", "_").replace(" ", "_")
        facts[key] = (row / 100).to_dict() | {"name": name, "too_few": name in few}
    facts |= {"apcer_by_material": (each / 100).to_dict("index"), "worst_material": worst}
    facts |= {"threshold": found.threshold, "higher": "spoof" if found.sign > 0 else "live"}
    facts |= {"intervals_over": unit, "counts": counts.to_dict("index")}

    page = Page("Spoof detection test")
    page.add(summary)
    page.items("Read this first", notes)
    page.add("Rates", "h2")
    marked = table.rename(lambda name: name + " (too few prints)" * (name in few))
    page.table(f"Each rate in percent, with the ends of its 95% interval over {unit}s.", marked, 2)
    page.table("The test holds these prints.", counts.rename(columns={"not_judged": "not judged"}))
    _draw(page, found)
    page.items("Terms", TERMS)
    return page, facts


def _draw(page: Page, found: Scored) -> None:
    names, judged = np.array([item.material for item in found.prints]), ~np.isnan(found.scores)
    each = {name: found.scores[judged & (names == name)] for name in found.prints.materials}
    live, *_ = each.values()
    pairs = {m: (found.sign * live, found.sign * s) for m, s in each.items() if m != "live"}
    page.add("Scores", "h2")
    page.figure(
        "det",
        "The DET curve of each material: the two errors at every threshold. Lower left is better, "
        "and a rate of zero is drawn at the edge.",
        figures.det({name: pair for name, pair in pairs.items() if min(map(len, pair))}),
    )
    page.figure(
        "scores",
        f"The scores of each material. Those {'above' if found.sign > 0 else 'below'} the threshold "
        "are called spoofs.",
        figures.histograms({"score": each}, found.threshold),
    )
