"""A set of prints, and its splits by subject."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from spoofkit.data import images, layouts
from spoofkit.data.images import Frame
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.seeds import digest

UNSPLIT = "unsplit"
GROUP = ("sensor", "split", "label", "material")
VALIDATION_SHARE, TEST_SHARE = 0.2, 0.4


def html_table(rows: list[dict[str, Any]]) -> str:
    """For notebooks. Whatever the cells hold stays text."""
    import pandas as pd

    return pd.DataFrame(rows).to_html(index=False, border=0)


@dataclass(frozen=True, slots=True)
class Print:
    path: Path
    name: str  # the path from the set's root
    sensor: str
    split: str
    label: str
    material: str
    subject: str  # the finger, where the subject is unknown
    finger: str
    synthetic: bool = False
    frame: Frame | None = None
    content: str = ""  # a digest of the pixels
    problem: str = ""  # why it cannot be used
    named: bool = True  # if not, other prints may show this finger under other names
    lineage: tuple[str, ...] = ()  # digests that recur wherever an invented finger is drawn again

    def read(self) -> np.ndarray:
        """The image in 8-bit grey at 500 ppi."""
        assert self.frame, "only usable prints are read"
        return images.to_working_ppi(images.decode(self.path)[0], self.frame.ppi)

    def _repr_png_(self) -> bytes | None:
        return images.encode(self.read()) if self.frame else None


@dataclass(frozen=True)
class PrintSet:
    name: str
    prints: tuple[Print, ...]

    def __len__(self) -> int:
        return len(self.prints)

    def __iter__(self) -> Iterator[Print]:
        return iter(self.prints)

    def __getitem__(self, index: int) -> Print:
        return self.prints[index]

    def __add__(self, other: PrintSet) -> PrintSet:
        return PrintSet(self.name, self.prints + other.prints)

    def __repr__(self) -> str:
        return f"{self.name}: {len(self)} prints of {len(self.fingers)} fingers"

    def counts(self) -> list[dict[str, object]]:
        """The images and fingers of each sensor, split, label and material."""
        fingers = defaultdict(list)
        for item in self:
            fingers[attrgetter(*GROUP)(item)].append(item.finger)
        return [
            dict(zip(GROUP, key, strict=True)) | {"images": len(found), "fingers": len(set(found))}
            for key, found in sorted(fingers.items())
        ]

    def _repr_html_(self) -> str:
        return html_table(self.counts())

    def filter(self, keep: Callable[[Print], bool]) -> PrintSet:
        return PrintSet(self.name, tuple(filter(keep, self.prints)))

    def where(self, **values: object) -> PrintSet:
        """The prints with these values, as in `where(split="test", label="live")`."""
        meant = {k: _meant(k, v, {getattr(p, k, None) for p in self}) for k, v in values.items()}
        return self.filter(lambda p: all(getattr(p, k) in v for k, v in meant.items()))

    def each_finger(self, count: int = 1) -> PrintSet:
        """The first `count` prints of each finger and material."""
        seen: Counter[tuple[str, str]] = Counter()

        def early(item: Print) -> bool:
            seen[item.finger, item.material] += 1
            return seen[item.finger, item.material] <= count

        return self.filter(early)

    def scoped(self, scope: object) -> PrintSet:
        """With subjects and fingers renamed, since another set may use the same names for others."""
        items = (
            replace(p, subject=f"{scope}/{p.subject}", finger=f"{scope}/{p.finger}") for p in self
        )
        return PrintSet(self.name, tuple(items))

    def sample(self, most: int) -> PrintSet:
        """Up to `most` prints, in their order, of as many fingers as possible."""
        seen: Counter[str] = Counter()

        def turn(number: int) -> tuple[int, str]:
            seen[finger := self[number].finger] += 1
            return seen[finger], digest("sample", finger)

        kept = sorted(sorted(range(len(self)), key=turn)[:most])
        return PrintSet(self.name, tuple(self[number] for number in kept))

    def each_class(self, most: int) -> PrintSet:
        """A `sample` of the live prints, and one of the spoofs."""
        return self.where(label="live").sample(most) + self.where(label="spoof").sample(most)

    @property
    def fingers(self) -> set[str]:
        return {item.finger for item in self}

    @property
    def materials(self) -> list[str]:
        return sorted({item.material for item in self}, key=lambda name: (name != "live", name))

    @property
    def spoof(self) -> np.ndarray:
        """For each print, whether it is a spoof."""
        return np.array([item.label == "spoof" for item in self], bool)

    @property
    def has_both_classes(self) -> bool:
        return len({item.label for item in self}) == 2

    @property
    def frame(self) -> Frame:
        """The most common frame."""
        return Counter(item.frame for item in self if item.frame).most_common(1)[0][0]

    @property
    def digest(self) -> str:
        facts = attrgetter("content", "frame", "label", "material", "subject", "finger", "split")
        return digest(list(map(facts, self)))

    def require(self, *labels: str, purpose: str) -> None:
        for label in labels:
            if not self.where(label=label):
                raise SpoofkitError(f"{purpose} needs {label} prints, and {self.name} has none.")

    def with_test_split(self) -> PrintSet:
        """Official splits as they are; without a test split, a seeded one by subject."""
        if self.where(split="test"):
            return self
        return self._split("test", TEST_SHARE)

    def with_validation_split(self) -> PrintSet:
        """Hold validation subjects out of training. The choice depends on the set alone."""
        if self.where(split="validation"):
            return self._split("validation", 0)
        return self._split("validation", VALIDATION_SHARE)

    def share(self, share: float, seed: int = 0) -> PrintSet:
        """That share of each class's fingers. A smaller share lies within a larger one."""
        kept = set()
        for label in ("live", "spoof"):
            fingers = sorted(
                self.where(label=label).fingers, key=lambda f: digest("share", seed, f)
            )
            kept |= {(label, f) for f in fingers[: int(np.ceil(share * len(fingers)))]}
        return self.filter(lambda item: (item.label, item.finger) in kept)

    def folds(self, count: int) -> list[PrintSet]:
        """`count` parts that share no subject, with each class spread evenly over them.

        A set of one subject is parted by finger. Too few of either give fewer parts.
        """
        unit, groups = self._unit(), defaultdict[str, Counter[str]](Counter)
        for item in self:
            groups[getattr(item, unit)][item.label] += 1
        held, place = [Counter[str]() for _ in range(min(count, len(groups)))], {}
        order = sorted(groups, key=lambda group: digest("fold", _without_zeros(group)))
        for group in sorted(order, key=lambda g: (-len(groups[g]), -groups[g].total())):
            loads = [(sum(fold[label] for label in groups[group]), fold.total()) for fold in held]
            place[group] = loads.index(min(loads))
            held[place[group]] += groups[group]
        parts = (tuple(p for p in self if place[getattr(p, unit)] == n) for n in range(len(held)))
        return [PrintSet(self.name, part) for part in parts]

    def _unit(self) -> str:
        """What a split must keep whole."""
        unit = "subject" if len({item.subject for item in self}) > 1 else "finger"
        if unknown := self.filter(lambda p: not p.named and getattr(p, unit) == p.finger):
            raise SpoofkitError(
                f"{self.name} cannot be split: names such as {unknown[0].name} do not tell the "
                "finger. Give a manifest with a finger column, or group them with `spoofkit.named`."
            )
        return unit

    def _split(self, name: str, share: float) -> PrintSet:
        pool = self.filter(lambda item: item.split in ("train", UNSPLIT))
        if not pool:
            raise SpoofkitError(f"{self.name} has no training split, and test images never train.")
        unit = pool._unit() if share else "finger"
        held = _hold_out(pool, unit, name, share)

        def assign(item: Print) -> Print:
            if item.split not in ("train", UNSPLIT):
                return item
            return replace(item, split=name if getattr(item, unit) in held else "train")

        return PrintSet(self.name, tuple(map(assign, self)))


def _meant(field: str, value: object, present: set[object]) -> set[object]:
    """The values of a field that `value` stands for, in any spelling that a folder may have."""
    if field not in Print.__slots__:
        raise SpoofkitError(f"A print has no {field!r}. Select by {', '.join(GROUP)} or finger.")
    if isinstance(value, list | tuple | set):
        return set().union(*(_meant(field, each, present) for each in value))
    if value in present or field not in (*GROUP, "subject", "finger"):
        return {value}
    plain = layouts.word(str(value))
    if field == "label" and not (plain := layouts.label_of(plain) or ""):
        raise SpoofkitError(f"There is no label {value!r}. Write 'live' or 'spoof'.")
    if (
        field == "split"
        and plain != UNSPLIT
        and not (plain := layouts.facts_in(plain).get("split", ""))
    ):
        raise SpoofkitError(f"There is no split {value!r}. Write 'train', 'validation' or 'test'.")
    spelt = layouts.word if field in GROUP else str.casefold
    return {
        each
        for each in present
        if spelt(str(each)) == spelt(plain if field in GROUP else str(value))
    }


def _hold_out(pool: PrintSet, unit: str, name: str, share: float) -> set[str]:
    """Groups to hold out: `share` of those of each mix of classes, but no material's last one."""
    materials: dict[str, set[str]] = defaultdict(set)
    for item in pool:
        materials[getattr(item, unit)].add(item.material)
    remaining = Counter(material for found in materials.values() for material in found)
    strata: dict[tuple[bool, bool], list[str]] = defaultdict(list)
    for group in sorted(materials, key=lambda group: digest(name, _without_zeros(group))):
        strata["live" in materials[group], bool(materials[group] - {"live"})].append(group)
    held: set[str] = set()
    for _, groups in sorted(strata.items(), reverse=True):
        covered = all(any(m in materials[g] for g in held) for m in materials[groups[0]])
        wanted = max(round(share * len(groups)), int(share > 0 and not covered))
        for group in groups:
            if wanted and all(remaining[material] > 1 for material in materials[group]):
                held.add(group)
                remaining.subtract(materials[group])
                wanted -= 1
    return held


def _without_zeros(group: str) -> str:
    """Spreadsheets drop leading zeros, which must not change a split."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", group)
