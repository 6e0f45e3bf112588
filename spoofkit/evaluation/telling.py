"""Whether a network can tell generated prints from real ones."""

from dataclasses import replace

import numpy as np
import pandas as pd

from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.designs import train_detector
from spoofkit.detector.judge import Judge
from spoofkit.detector.patches.judging import PatchJudge
from spoofkit.detector.patches.locating import cut, locate
from spoofkit.detector.patches.network import SPOOF
from spoofkit.ridges.grouping import named
from spoofkit.runtime import devices
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.presets import DetectorSchedule
from spoofkit.runtime.seeds import stream

LABELS, MOST_TRAINING = ("live", "spoof"), 200  # prints of each class


def mixed(prints: PrintSet, most: int, **facts: object) -> PrintSet:
    """Of as many fingers as possible, in a random mix of their materials, and with `facts` changed."""
    items = PrintSet("", tuple(prints[n] for n in stream("some").permutation(len(prints))))
    return PrintSet(prints.name, tuple(replace(p, **facts) for p in items.sample(most)))  # type: ignore[arg-type]


def _logits(judge: Judge, image: np.ndarray) -> np.ndarray:
    """For each patch, leaving out what the default design learns of damage."""
    if not isinstance(judge, PatchJudge):
        return judge.patch_scores(image, judge.points(image))
    pixels = judge.tensor(image)
    return judge.network(cut(pixels, locate(pixels)[0]) / 255)[0][:, SPOOF].cpu().numpy()


def telling_apart(
    real_train: PrintSet,
    real_held: PrintSet,
    made: PrintSet,
    schedule: DetectorSchedule,
    seed: int = 0,
) -> pd.DataFrame:
    """The `AUC` of a fresh real-or-generated classifier, with `low` and `high` over fingers.

    Both sides have the same mix of classes, and it is scored on fingers that it never saw.
    """
    halves = named(mixed(made, 4 * MOST_TRAINING, split="train")).folds(2)
    parts = (real_train, real_held, *halves)
    labels = [label for label in LABELS if all(part.where(label=label) for part in parts)]
    if len(halves) < 2 or not labels:
        raise SpoofkitError("Telling sets apart needs two fingers of the same class in each.")

    def paired(real: PrintSet, invented: PrintSet) -> PrintSet:
        found = PrintSet("", ())
        for label in labels:
            a, b = real.where(label=label), invented.where(label=label)
            count = min(len(a), len(b), MOST_TRAINING)
            found += mixed(a, count, label="live") + mixed(b, count, label="spoof").scoped("made")
        return found

    judge = train_detector([paired(real_train, halves[0])], schedule, seed).network
    held, rows = paired(real_held, halves[1]), {}
    with devices.one_core_each():
        logits = list(
            devices.in_threads(lambda p: _logits(judge, p.read()), held.prints, "scoring")
        )
    means = [each.mean(keepdims=True) for each in logits]
    for name, found in (("one patch", logits), ("mean over a print's patches", means)):
        scores, counts = np.concatenate(found), list(map(len, found))
        fake, fingers = held.spoof.repeat(counts), np.repeat([p.finger for p in held], counts)
        ends = metrics.interval(metrics.auc, scores, fake, list(fingers))
        rows[name] = metrics.auc(scores[~fake], scores[fake]), *ends
    return pd.DataFrame(rows, ["AUC", "low", "high"]).T
