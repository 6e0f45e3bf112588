"""Judges of generated prints that look at texture, for `shipped.py`."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import torch
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from spoofkit.data.images import window
from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.model import train_detector
from spoofkit.impression import pores
from spoofkit.impression.placing import Impression
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges import analysis
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import Generator

FEATURES = "resnet18.a1_in1k"  # timm's ImageNet weights, from the Hugging Face Hub
NEIGHBOURS, SAMPLE = 3, 150


def halves(real: PrintSet) -> tuple[PrintSet, PrintSet]:
    """Every other subject, and the rest."""
    first = sorted({item.subject for item in real})[::2]
    return real.filter(lambda p: p.subject in first), real.filter(lambda p: p.subject not in first)


def telling_apart(real: PrintSet, made: PrintSet) -> pd.DataFrame:
    """A fresh detector's AUC on reserved subjects, with generated prints as its "spoofs"."""
    fake = [replace(p, label="spoof") for p in made.each_finger()]
    seen, unseen = (PrintSet("", tuple(fake[n::2])) for n in (0, 1))
    detector = train_detector([real.where(split="train"), seen], PRESETS["cpu"].detector)

    def scores(item: Print) -> np.ndarray:
        image = item.read()
        return detector.look("patch", image, detector.points(image))[0]

    sides = [list(map(scores, side)) for side in (real.where(split="test"), unseen)]
    areas = {
        "one 96 px patch": metrics.auc(*map(np.concatenate, sides)),
        "mean over a print's patches": metrics.auc(
            *(np.array([x.mean() for x in side]) for side in sides)
        ),
    }
    return pd.Series(areas).to_frame("AUC")


def kid(a: np.ndarray, b: np.ndarray) -> float:
    """The unbiased squared distance between two sets' means, under a cubic kernel."""

    def kernel(x: np.ndarray, y: np.ndarray) -> float:
        values = (x @ y.T / x.shape[1] + 1) ** 3
        return values[~np.eye(len(x), dtype=bool)].mean() if x is y else values.mean()

    return kernel(a, a) + kernel(b, b) - 2 * kernel(a, b)


def covered(points: np.ndarray, by: np.ndarray) -> float:
    """The share of `points` that lie nearer to one of `by` than its third neighbour does."""
    radii = np.sort(cdist(by, by), 1)[:, NEIGHBOURS]
    return float((cdist(points, by) <= radii).any(1).mean())


@torch.no_grad()
def features(real: PrintSet, others: dict[str, PrintSet]) -> pd.DataFrame:
    """KID, precision and recall of 224 px centre crops, for up to 150 prints a side."""
    import timm

    network = timm.create_model(FEATURES, pretrained=True, num_classes=0).eval()

    def describe(item: Print) -> np.ndarray:
        image = item.read()
        y, x = np.argwhere(analysis.flow(image).mask).mean(0)
        crop = to_tensor([window(image, x, y, 224, 255)]).expand(-1, 3, -1, -1)
        return network((crop - 0.45) / 0.225)[0].double().numpy()

    def described(prints: PrintSet) -> np.ndarray:
        return np.array(
            [describe(prints[n]) for n in stream("features").permutation(len(prints))[:SAMPLE]]
        )

    whole = described(real)
    pairs = {f"{name} against real": (described(p), whole) for name, p in others.items()}
    pairs["generated against reserved subjects"] = (
        pairs["generated against real"][0],
        described(real.where(split="test")),
    )
    pairs["half of real against the other"] = described(halves(real)[0]), described(halves(real)[1])
    rows = {
        k: [1000 * kid(a, b), covered(a, b), covered(b, a), len(a)] for k, (a, b) in pairs.items()
    }
    return pd.DataFrame(rows, ["KID x 1000", "precision", "recall", "prints"]).T


def recurring_pores(generator: Generator, count: int = 30) -> pd.DataFrame:
    """Light dots found in a finished print, and found again within 2 pixels in another impression."""

    def dots(impression: Impression) -> np.ndarray:
        drawn = next(generator.render(impression, ["live"]))
        inside = cv2.resize(drawn.depth, drawn.image.shape[::-1]) > 40
        found = pores.find(drawn.image / np.float32(255), impression.ridges * inside) > 0.95
        return cv2.resize(impression.sources, None, None, 2, 2)[found]

    rows = []
    for number in range(count):
        finger = generator.finger(number, 1)
        twin = replace(finger, seed=2)  # the same ridges, with other pores
        first, *others = (
            dots(generator.impression(f, k)) for f, k in ((finger, 0), (finger, 1), (twin, 1))
        )
        rows.append([100 * np.mean(KDTree(other).query(first)[0] < 2) for other in others])
    names = ["the same finger", "the same ridges with other pores"]
    return pd.DataFrame(rows, columns=names).mean().to_frame("found again (%)")
