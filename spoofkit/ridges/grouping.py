"""Find which prints show one finger, where their names do not tell."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from spoofkit.data.overlap import marks_of
from spoofkit.data.sets import UNSPLIT, Print, PrintSet
from spoofkit.ridges import nbis
from spoofkit.runtime.devices import progress
from spoofkit.runtime.errors import SpoofkitError

Likeness = Counter[tuple[int, int]]
MINUTIAE, CANDIDATES, MOST_PRINTS = 48, 6, 20_000
FEWEST_GROUPS, LARGEST_GROUP = 12, 0.125  # what mere likeness may leave; a share of the set
GRID = np.array([x + 1j * y for x in range(-72, 73, 24) for y in range(-72, 73, 24)])
GRID = GRID[abs(GRID) < 90]  # in pixels at 500 ppi
log = logging.getLogger("spoofkit")


def _described(template: nbis.Template) -> np.ndarray:
    """For each of the best minutiae, a map of its neighbours' directions as seen from it."""
    rows = template.minutiae[np.argsort(-template.minutiae[:, 3], kind="stable")]
    place, heading = rows[:, 0] + 1j * rows[:, 1], np.exp(1j * rows[:, 2])
    back = heading[:MINUTIAE, None].conj()
    offset = (place - place[:MINUTIAE, None]) * back
    turn = heading * back * (offset != 0) * np.minimum(rows[:, 3] / 0.3, 1) ** 0.5
    near = np.exp(-np.minimum(abs(offset[..., None] - GRID) ** 2 / 200, 20))
    maps = np.einsum("mn,mng->mg", turn, near).view(float)
    maps /= np.sqrt(np.square(maps).sum(1, keepdims=True) + 1)
    return np.pad(maps, [(0, MINUTIAE - len(maps)), (0, 0)]).astype(np.float32)


def _likeness(templates: Sequence[nbis.Template]) -> Likeness:
    """Of each print to the few whose minutiae have the most alike surroundings."""
    described, likeness = np.stack(list(map(_described, templates))), Likeness()
    flat = described.reshape(-1, described.shape[2])
    for a in progress(range(len(templates)), "grouping", len(templates)):
        best = (flat @ described[a].T).reshape(-1, MINUTIAE, MINUTIAE).max(1)
        best[a] = 0
        unusual = (np.maximum((best - best.mean(0)) / (best.std(0) + 1e-3), 0) ** 3).sum(1)
        alike = np.argsort(-unusual, kind="stable")[: 3 * CANDIDATES].tolist()
        likeness.update({(min(a, b), max(a, b)): round(unusual[b]) for b in alike if b != a})
    return likeness


def _match(prints: PrintSet, fingers: DisjointSet) -> Likeness:
    """Join the fingers of prints that Bozorth3 matches, trying each with its likest few."""
    if len(prints) > MOST_PRINTS:
        raise SpoofkitError(
            f"The names in {prints.name} do not tell the finger, and a matcher groups at most "
            f"{MOST_PRINTS:,} prints. Give a manifest with a finger column."
        )
    likeness, seen = _likeness(templates := nbis.templates(prints)), Counter[int]()
    threshold = nbis.MATCH + 8 * max(0, np.log10(len(prints) / 200))  # as strangers grow in number
    for (i, j), _ in likeness.most_common():
        a, b = prints[i], prints[j]
        seen.update((i, j))
        settled = (a.named and b.named) or fingers.connected(a.finger, b.finger)
        worth_trying = not settled and min(seen[i], seen[j]) <= CANDIDATES
        if worth_trying and templates[i].match(templates[j]) >= threshold:
            fingers.merge(a.finger, b.finger)
    return likeness


def _gather(prints: PrintSet, subjects: DisjointSet, likeness: Likeness) -> None:
    """Give the likest fingers one subject, where none is known.

    A poor print may match nothing, and keeping strangers together costs a split little.
    """
    wanted = max(FEWEST_GROUPS, subjects.n_subsets // 5)
    while (spare := subjects.n_subsets - wanted) > 0:
        group, links = [subjects[item.subject] for item in prints], Counter[tuple[str, ...]]()
        sizes = Counter(group)
        for (i, j), value in likeness.items():
            a, b = sorted((group[i], group[j]))
            free = any(prints[n].subject == prints[n].finger for n in (i, j))
            if free and a != b and sizes[a] + sizes[b] <= LARGEST_GROUP * len(prints):
                links[a, b] += value**3 // (sizes[a] * sizes[b])
        if not links:
            return
        for (a, b), _ in links.most_common(1 + spare // 8):
            if sizes.pop(a, 0) * sizes.pop(b, 0):  # each joins once in a round
                subjects.merge(a, b)


def _grouped(prints: PrintSet) -> list[Print]:
    fingers, owners = DisjointSet(item.finger for item in prints), dict[str, str]()
    for item in prints:
        for mark in marks_of(item):
            fingers.merge(item.finger, owners.setdefault(mark, item.finger))
    likeness = _match(prints, fingers) if prints.where(named=False) else Likeness()
    subjects, owners = DisjointSet(item.subject for item in prints), {}
    for item in prints:
        subjects.merge(item.subject, owners.setdefault(fingers[item.finger], item.subject))
    _gather(prints, subjects, likeness)
    finger, subject = _first_names(fingers), _first_names(subjects)
    return [
        replace(p, finger=finger[p.finger], subject=subject[p.subject], named=True) for p in prints
    ]


def _first_names(joined: DisjointSet) -> dict[str, str]:
    return {name: first for group in joined.subsets() for first in [min(group)] for name in group}


def named(prints: PrintSet) -> PrintSet:
    """The same prints, with one name for each finger and its subject, so that they can be split.

    Each split is grouped alone, so no test print has a say in training.

    >>> spoofkit.named(spoofkit.load("DATA")).with_test_split()
    """
    splits, found = defaultdict(list), dict[Print, Print]()
    for item in prints:
        splits["train" if item.split == UNSPLIT else item.split].append(item)
    for items in splits.values():
        found |= zip(items, _grouped(PrintSet(prints.name, tuple(items))), strict=True)
    grouped = PrintSet(prints.name, tuple(found[item] for item in prints))
    if unnamed := len(prints.where(named=False)):
        log.warning(
            "The names of %s prints of %s do not tell the finger. Matching found %s fingers. It can "
            "miss poor prints, so a manifest with a finger column gives surer splits.",
            *(unnamed, prints.name, len(grouped.fingers)),
        )
    return grouped
