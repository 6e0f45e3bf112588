"""What a tree of folders says about its prints. A name is judged beside its neighbours."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from spoofkit.data.layouts import Facts, facts_in, identity_in, material_name, spaced, word

Folder = tuple[str, ...]

# Each must match the whole of a `spaced` name.
SUBJECT = re.compile(
    r"(subject|subj?|person|participant|volunteer|donor|user|finger|id|[spu]) \d+|\d{1,3} \d+ \d+"
)
SESSION = re.compile(r"(pres|session|visit|day|week|batch|ds)( .*)?")
SENSOR = re.compile(r"(.* )?(db \d|fvc \d|sensor|scanner|device).*|optical|capacitive|thermal")
_SIDE, _DIGIT = "(left|right|[lr])", "(thumb|index|middle|ring|little)( finger)?"
FINGER = re.compile(rf"({_SIDE}|f|finger) \d+|{_SIDE} {_DIGIT}|{_DIGIT} {_SIDE}")
HAND = re.compile(rf"{_SIDE}( hand)?|{_DIGIT}")
NO_PRINT = re.compile(r"(.* )?(masks?|thumbnails?)|(ground )?truth")
UNCLEAR = (
    "unclear folders: {names} could be classes, splits, sensors or subjects. Name classes live and "
    "spoof, splits train and test, and subjects like subject01; or give one sensor's folder, or a "
    "manifest. If every print is live, put them all inside a folder called live"
)


@dataclass
class Place:
    """A folder of images: its facts, and the names on the way that gave none."""

    facts: Facts
    outer: list[str] = field(default_factory=list)  # above the class
    inner: list[str] = field(default_factory=list)
    names: dict[str, Facts] = field(default_factory=dict)  # what each file's stem says


def root_facts(root: Path) -> Facts:
    """What the root says of its images, as when it is `Training/BiometrikaTrain/Live`.

    A set can be called anything, so `test_data` counts only beside the likes of `training_data`.
    """
    own, parent = facts_in(root.name), _sure(root.parent).get("label")
    facts: Facts = {k: own[k] for k in ("sensor", "material") if k in own}
    facts |= {"label": "spoof"} if "material" in own else {}
    within = bool(parent) and ("material" in own or not _sure(root))
    if within and parent == "spoof" and not _names_subject(root.name):
        facts["material"] = material_name(root.name)
    for folder in [root, *root.parents][within:]:
        if not (found := _sure(folder)) or ("material" in found and folder != root):
            break
        facts = found | facts
    return {k: v for k, v in facts.items() if k != "rest"}


def _sure(folder: Path) -> Facts:
    found = facts_in(folder.name)
    plain = "rest" not in found and not re.search("data|set", folder.name.lower())
    kind = next((k for k in ("split", "label") if k in found), None)
    if plain or not kind:
        return found if plain else {}
    beside = (facts_in(path.name) for path in folder.parent.glob("*/"))
    rivals = (f.get(kind) for f in beside if f.get("rest") in (None, found.get("rest")))
    return found if set(rivals) - {None, found[kind]} else {}


def _names_subject(name: str) -> bool:
    return bool(SUBJECT.fullmatch(spaced(name)) or re.fullmatch(r"\d+( .*\d)?", spaced(name)))


def _wrappers(folders: Collection[Folder], above: Facts) -> set[Folder]:
    """Folders that only sound like a class, since they hold the classes: `real/live`, `real/wax`."""
    found, shared = set(), len(os.path.commonprefix(list(folders)))  # noqa: RUF071 (of tuples)
    for folder in folders:
        said = [above, *map(facts_in, folder)]
        for depth, facts in enumerate(said):
            below = [f for f in said[depth + 1 :] if "label" in f]
            if facts.get("label") == "live":
                holds = any("vague" in facts or not f.keys() & {"material", "vague"} for f in below)
            else:
                sure = depth and "rest" not in facts  # `spoof/original` still holds spoofs
                holds = any(f["label"] == "live" and not (sure and "vague" in f) for f in below)
            loose = "rest" in facts or (depth and re.search("data", folder[depth - 1].lower()))
            if holds or (loose and depth <= shared and depth < len(folder)):
                found.add(folder[:depth])
    return found


def _place(folder: Folder, above: Facts, wrappers: set[Folder]) -> Place:
    def heard(facts: Facts, depth: int) -> Facts:
        unheard = ("label", "material", "vague") if folder[:depth] in wrappers else ("vague",)
        return {k: v for k, v in facts.items() if k not in unheard}

    place = Place(facts := heard(above, 0))
    for depth, name in enumerate(folder, 1):
        found, text = heard(facts_in(name), depth), spaced(name)
        rest, label = found.pop("rest", ""), facts.get("label")
        if label and found.get("label", label) != label:
            if label == "live":
                facts["problem"] = "unclear class: a spoof material's folder inside a live one"
        elif NO_PRINT.fullmatch(text) and label != "spoof":
            facts["problem"] = "no print: its folder holds masks or previews"
        elif not found and SENSOR.fullmatch(text):
            facts["sensor"] = facts.get("sensor", "") + word(name)
        elif label == "spoof" and not found.keys() & {"split", "sensor"} and "label" not in found:
            place.inner += [name] if rest else []
        elif found:
            facts |= found
            if rest and "sensor" not in found and "label" in found:  # `Fake_Wax`, `Liquid Ecoflex`
                if "material" in found:
                    facts["material"] = material_name(rest)
                elif SUBJECT.fullmatch(rest) or (found["label"] == "spoof" and not rest.isdigit()):
                    place.inner.append(rest)
            elif "split" in found:
                facts["suffix"] = "" if word(rest).isdigit() else word(rest)
        elif rest:
            (place.inner if label else place.outer).append(name)
    return place


def _settle_sensors(places: Collection[Place]) -> None:
    """`trainAcme` names a sensor, unless it is one of a pair like `train_full` and `test_unseen`."""
    suffixes = defaultdict(set)
    for facts in (place.facts for place in places if "suffix" in place.facts):
        suffixes[facts["split"]].add(facts["suffix"])
    found = list(suffixes.values())
    if found and set.intersection(*found) and not any("" in names for names in found):
        for facts in (place.facts for place in places if "suffix" in place.facts):
            facts.setdefault("sensor", facts["suffix"])


def _settle_known(places: Collection[Place]) -> None:
    """Take out the names of sessions, fingers and numbered subjects, and then of materials."""
    letters = {"l", "r"}  # alone, one may stand for live or real
    lone = set() if letters <= {word(n) for p in places for n in p.outer + p.inner} else letters
    for place in places:
        for names in (place.outer, place.inner):
            for name, text in [(name, spaced(name)) for name in names]:
                if SUBJECT.fullmatch(text) and "subject" not in place.facts:
                    place.facts["subject"] = name.lower()
                elif FINGER.fullmatch(text):
                    place.facts["finger"] = word(name)
                elif text in lone or not (SESSION.fullmatch(text) or HAND.fullmatch(text)):
                    continue
                names.remove(name)
    live = {word(n) for p in places if p.facts.get("label") == "live" for n in p.inner}
    spoofs = [p for p in places if p.facts.get("label") == "spoof" and "material" not in p.facts]
    people = any(word(p.inner[-1]) in live for p in spoofs if p.inner)
    for place in spoofs:
        names = place.inner[: len(place.inner) - people]
        if name := next((n for n in names if word(n) not in live and not _names_subject(n)), ""):
            place.facts["material"] = material_name(name)
            place.inner.remove(name)


def _settle_subjects(places: Sequence[Place], side: str) -> None:
    """The other names are subjects, if they can be nothing else. Above the class they must be."""
    for depth in range(max((len(getattr(place, side)) for place in places), default=0)):
        level = [(getattr(p, side)[depth].lower(), p) for p in places if getattr(p, side)[depth:]]
        if len(names := sorted({name for name, _ in level})) < 2:
            continue
        numbers = [re.fullmatch(r"(class|label|type|category)? ?(\d+)", spaced(n)) for n in names]
        coded = all(numbers) and any(
            n and (n[1] or (int(n[2]) == 0 and len(names) < 4)) for n in numbers
        )
        padded = all(n and len(n[2]) > 1 for n in numbers)
        top = [(name, place) for name, place in level if "subject" not in place.facts]
        fits = _could_be_subjects(top)
        unclear = (
            coded or not fits or (len(names) == 2 and not padded and (top or not all(numbers)))
        )
        for name, place in level:
            free, labelled = "subject" not in place.facts, "label" in place.facts
            if unclear and side == "outer" and (free or not labelled):
                shown = ", ".join(names[:4]) + ", ..." * (len(names) > 4)
                place.facts["doubt"] = UNCLEAR.format(names=shown)
            elif free and fits:
                place.facts |= {"subject": name, "guessed": name}
            elif free:
                place.facts["ignored"] = name


def _could_be_subjects(level: list[tuple[str, Place]]) -> bool:
    """Not if the files name several subjects in one folder, or somebody in several folders."""
    subjects, homes = defaultdict(set), defaultdict(set)
    for name, place in level:
        for found in place.names.values():
            if "subject" in found:
                subjects[name].add(found["subject"])
                homes[found["subject"]].add(name)
            elif found.get("finger", "").isdigit() and int(found["finger"]) > 10:
                homes[found["finger"]].add(name)
    return all(len(group) == 1 for group in (*subjects.values(), *homes.values()))


def _original(stem: str, place: Place) -> str:
    """A file whose name only adds to another's, as `a (2)` does to `a`, is a copy or a repeat."""
    starts = (stem[: gap.start()] for gap in re.finditer(r"[\W_]", stem))
    known = (s for s in starts if s in place.names and (place.names[s] or not place.names[stem]))
    return next(known, stem)


def _file_facts(path: PurePosixPath, place: Place) -> Facts:
    facts, stem = dict(place.facts), _original(path.stem, place)
    found = place.names[stem]
    if "label" not in facts:
        said = facts_in(path.stem)
        facts |= {k: said[k] for k in ("label", "material") if k in said}
    if "split" not in facts and (split := re.match(r"(train|test)(ing)?\b", spaced(path.stem))):
        facts["split"] = split[1]
    if re.search(r"[\W_](mask|ridges)$", path.stem.lower()):
        facts["problem"] = "no print: its name says that it is a mask or a ridge map"
    if "sensor" in found:
        facts["sensor"] = found["sensor"]
    if "subject" in found and ("guessed" in facts or "subject" not in facts):
        facts.pop("guessed", None)
        facts["subject"] = found["subject"]
    folders = facts.pop("finger", None)
    if "subject" in facts and (finger := folders or found.get("finger")):
        return facts | {"finger": f"{facts['subject']}_{finger}"}
    if "finger" in found:
        return facts | {"finger": "_".join(filter(None, [facts.get("split"), found["finger"]]))}
    return facts | {"finger": str(path.with_name(stem + path.suffix)), "unnamed": "yes"}


def describe(paths: Sequence[PurePosixPath], above: Facts) -> list[Facts]:
    """The facts of each path. `doubt` says why its folders are unclear, and `unnamed` and `guessed`
    that its finger or subject is.
    """
    folders = {path.parent.parts for path in paths}
    wrappers = _wrappers(folders, above)
    places = {folder: _place(folder, above, wrappers) for folder in sorted(folders)}
    for path in paths:
        places[path.parent.parts].names[path.stem] = identity_in(path.stem)
    _settle_sensors(places.values())
    _settle_known(places.values())
    for place in places.values():  # LivDet 2009 has only 0s.tif and 2s.tif in each capture's folder
        if place.inner and all(re.fullmatch(r"\d+s", stem) for stem in place.names):
            parts = "_".join([place.facts.get("subject", ""), *place.inner]).strip("_").split("_")
            place.facts = {"subject": parts[0], "finger": "".join(parts[1:2]) or "0"} | place.facts
            place.inner.clear()
    for side in ("outer", "inner"):
        _settle_subjects(list(places.values()), side)
    return [_file_facts(path, places[path.parent.parts]) for path in paths]
