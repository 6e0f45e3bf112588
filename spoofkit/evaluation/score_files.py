"""Anybody's score file, matched to the prints of a test."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path

import numpy as np

from spoofkit.data import layouts, manifest
from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.judge import NO_FINGER, OK
from spoofkit.runtime.errors import SpoofkitError

NO_NUMBER = {"", "nan", "na", "n/a", "#n/a", "null", "none"}
Row = dict[str, str]


@dataclass
class Scored:
    """Scores and threshold are as given. Times `sign`, a score above the threshold means spoof."""

    prints: PrintSet
    scores: np.ndarray  # NaN for a non-response
    statuses: list[str]
    threshold: float
    sign: int = 1
    notes: list[str] = field(default_factory=list)


def _rows(path: Path) -> Iterator[Row]:
    try:
        lines = path.read_text("utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError:
        raise SpoofkitError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    start, separator, header = manifest._header(path, lines)
    if header.count("score") != 1:
        raise SpoofkitError(f"{path} needs one column called 'score'. It has: {', '.join(header)}.")
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells, where = [cell.strip() for cell in raw], f"{path}, line {start + reader.line_num}"
        if any(cells[len(header) :]):
            raise SpoofkitError(f"{where}: more cells than the header has columns.")
        row = dict.fromkeys(("path", "score", "status", "decision", "judged"), "")
        row |= zip(header, cells, strict=False)
        if any(cells) and row["score"].lower() != "score":
            yield row | {"where": where}


def _score(row: Row) -> float:
    if row["score"].lower() in NO_NUMBER or _refused(row):
        return np.nan
    try:
        if np.isfinite(score := float(row["score"].replace(",", "."))):
            return score
    except ValueError:
        pass
    raise SpoofkitError(f"{row['where']}: the score is {row['score']!r}. Write a finite number.")


def _refused(row: Row) -> bool:
    """Whether the row itself says that its print could not be judged."""
    explained = not row["score"] and row["status"].lower() not in ("", OK)
    return explained or row["status"] == NO_FINGER or row["judged"].lower() in manifest.NO


def _matched(path: Path, prints: PrintSet) -> tuple[list[Row | None], list[Row]]:
    """Each print's row, and the rows of other images."""
    places = {os.path.abspath(item.path): n for n, item in enumerate(prints)}
    places |= {os.path.normpath(item.name): n for n, item in enumerate(prints)}
    found: list[Row | None] = [None] * len(prints)
    others = []
    for row in _rows(path):
        name = os.path.normpath(row["path"].replace("\\", "/"))
        if (place := places.get(name if name in places else os.path.abspath(name))) is None:
            others.append(row)
        elif (earlier := found[place]) and earlier["score"] != row["score"]:
            raise SpoofkitError(f"{row['where']}: {row['path']} already has another score.")
        else:
            found[place] = row
    return found, others


def read(
    path: Path, prints: PrintSet, threshold: float | None, higher: str | None, missing: str | None
) -> Scored:
    """`higher` is the class of high scores, and `missing` what becomes of a print without one."""
    found, others = _matched(path, prints)
    rows = [row or {} for row in found]
    scores = np.array([_score(row) if row else np.nan for row in rows])
    lacking = np.isnan(scores) & [not (row and _refused(row)) for row in rows]
    notes = [f"{len(others):,} rows of the score file are of images outside the test."]
    notes *= bool(others)
    if not any(rows):
        raise SpoofkitError(
            f"No row of {path} names a print of the test. Paths start from the data's folder, as in "
            f"{prints[0].name}" + (f", and the file has {others[0]['path']!r}." if others else ".")
        )
    if lacking.any() and not missing:
        first = int(lacking.argmax())
        raise SpoofkitError(
            f"{lacking.sum():,} of {len(prints):,} test prints have no score in {path}. Of "
            f"{prints[first].name}, {'the score is empty or NaN' if rows[first] else 'the row is missing'}. "
            "Give --missing unjudged to count them as non-responses, or --missing skip to leave them out."
        )
    if lacking.any() and missing == "skip":
        notes.append(
            f"{lacking.sum():,} of {len(prints):,} test prints have no score and were left out. "
            "If they were the hard ones, the rates flatter the detector."
        )
        prints = PrintSet("the scored part of the test", tuple(compress(prints, ~lacking)))
        rows, scores = list(compress(rows, ~lacking)), scores[~lacking]
    sign, judged = -1 if higher == "live" else 1, ~np.isnan(scores)
    calls = [row["decision"] for row in compress(rows, judged)]
    decided = _threshold_of(calls, sign * scores[judged])
    live, spoof = (scores[judged & side] for side in (~prints.spoof, prints.spoof))
    unsure = not higher and decided is None and len(live) and len(spoof)
    if unsure and metrics.auc(live, spoof) < 0.5:
        raise SpoofkitError(
            f"In {path}, live prints score higher than spoofs, and a high score is taken to mean "
            "spoof. If it means live, give --higher live. If not, confirm it with --higher spoof."
        )
    if threshold is None and decided is not None:
        threshold = sign * decided
        notes.append("The threshold is one that gives the score file's own decisions.")
    elif threshold is None:
        if any(calls):
            raise SpoofkitError(f"No threshold gives the decisions in {path}. Give --threshold.")
        if (abs(scores - 0.5) > 0.5).any():
            raise SpoofkitError(f"The scores in {path} are not from 0 to 1. Give --threshold.")
        threshold = 0.5
        notes.append(
            "No threshold was given, so APCER, BPCER and ACE are at 0.5. Give the detector's own "
            "with --threshold."
        )
    return Scored(prints, scores, [row.get("status", "") for row in rows], threshold, sign, notes)


def _threshold_of(calls: list[str], scores: np.ndarray) -> float | None:
    """A threshold that gives these decisions, but for scores that rounding has made equal."""
    labels = {call: layouts.label_of(layouts.word(call)) for call in set(calls)}
    if not calls or not all(labels.values()):
        return None
    spoof = np.array([labels[call] == "spoof" for call in calls])
    low = scores[~spoof].max(initial=np.nextafter(scores.min(), -np.inf))
    return float(low) if low <= scores[spoof].min(initial=np.inf) else None
