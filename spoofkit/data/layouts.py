"""What a path says about a print: tables for LivDet, ATVS and plain folders."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PurePath

from spoofkit.data.images import SUFFIXES

# Each sensor's known frames, as (width, height): ppi.
SENSORS: dict[str, dict[tuple[int, int], int]] = {
    "biometrika": {(312, 372): 500},
    "crossmatch": {(800, 750): 500, (640, 480): 500, (504, 480): 500},
    "dermalog": {},
    "digitalpersona": {(355, 391): 500, (252, 324): 500},
    "greenbit": {(500, 500): 500},
    "hiscan": {(1000, 1000): 1000},
    "identix": {(720, 720): 686},
    "italdata": {(640, 480): 500},
    "orcanthus": {},
    "sagem": {(352, 384): 500},
    "swipe": {},
}
ATVS_SENSORS = {"c": "atvscapacitive", "o": "atvsoptical", "t": "atvsthermal"}
SPELLINGS = {
    "digital": "digitalpersona",
    "gelatin": "gelatine",
    "ecoflex0050": "ecoflex",
    "playdough": "playdoh",
}
MATERIALS = {"bodydouble", "ecoflex", "gelatine", "latex", "modasil", "oomoo", "playdoh"}
MATERIALS |= {"rtv", "silgum", "silicone", "woodglue"}
SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= {"val": "validation", "valid": "validation", "validation": "validation"}
LABELS = {
    "live": re.compile(r"a?live|lives|original|bonafide|real|genuine"),
    "spoof": re.compile(r"spoofs?|fakes?|attacks?|consensual|screenspoof"),
}
SKIPPED_FOLDERS = {"timeseries", "macosx", "recyclebin", "systemvolumeinformation", "lostfound"}
SIMULATED = "simulated-"
UNKNOWN = "unknown"
SUBJECT_FOLDER = re.compile(r"\d+_\d+_\d+|u\d+")
SESSION_FOLDER = re.compile(r"pres_.*|\d+", re.IGNORECASE)

# File stems, most specific first. A pattern without a subject numbers fingers within a split.
NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<subject>u\d+)_[a-z]_[a-z](?P<atvs>[cot])_(?P<finger>[a-z]+)_\d+",
        r"(?P<subject>\d+)(\.\d*)?T.*?(?P<finger>[LR](thb|idx|mdl|rng|ltl)).*",
        r"(?P<subject>\d+)_(.*_)?(?P<finger>[LR]\d)_\d+.*",
        r"(?P<subject>\d+_\d+_\d+_)?(FLAT_)?(?P<finger>(THUMB|INDEX|MIDDLE|RING|LITTLE)_[A-Z]+).*",
        r"[ab](?P<subject>\d{3})_(?P<finger>\d\d)",
        r"(?P<subject>\d+)_(?P<finger>\d+)_\d+ ?(\(\d+\))?",
        r"(?P<finger>\d+)_\d+ ?(\(\d+\))?",
    )
]


def word(text: str) -> str:
    """One spelling for a name: `Wood Glue` and `WoodGlue` both give `woodglue`."""
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFC", text.casefold()))
    return SPELLINGS.get(plain, plain)


def material_name(text: str) -> str:
    """A material's name in letters and digits, safe in a file name or a spreadsheet."""
    name = word(text)
    if name.startswith("simulated") and name != "simulated":
        return SIMULATED + word(name.removeprefix("simulated"))
    return name or UNKNOWN


def is_material_name(text: str) -> bool:
    return text == material_name(text)


def label_of(text: str) -> str | None:
    return next((label for label, names in LABELS.items() if names.fullmatch(word(text))), None)


def _folder_facts(name: str) -> dict[str, str]:
    plain = word(name)
    if label := label_of(name):
        return {"label": label}
    if plain in SPLITS:
        return {"split": SPLITS[plain]}
    parts = re.fullmatch(r"(train(?:ing)?|test(?:ing)?)?(.*?)(train(?:ing)?|test(?:ing)?)?", plain)
    if parts and word(parts[2]) in SENSORS:
        split = parts[1] or parts[3]
        return {"sensor": word(parts[2])} | ({"split": SPLITS[split]} if split else {})
    return {}


def root_facts(root: Path) -> dict[str, str]:
    """What the root says of its images, as when it is `Training/BiometrikaTrain/Live`."""
    words = {word(token) for token in re.split(r"[\W_]+", root.name)} | {word(root.name)}
    facts = {"sensor": min(words & SENSORS.keys())} if words & SENSORS.keys() else {}
    folders = list(reversed(root.parts))
    inside_class = label_of(root.parent.name) == "spoof" and not _folder_facts(root.name)
    if inside_class or len(words & MATERIALS) == 1:
        material = folders[0] if inside_class else (words & MATERIALS).pop()
        facts |= {"label": "spoof", "material": material_name(material)}
    for name in folders[inside_class:]:
        found = _folder_facts(name)
        if not found:
            break
        facts = found | facts
    return facts


def describe(relative: PurePath, above: dict[str, str]) -> dict[str, str]:
    """The sensor, split, label, material, subject and finger that a path gives, if any."""
    facts, others, in_class = dict(above), [], "label" in above
    for name in relative.parent.parts:
        if found := _folder_facts(name):
            if "label" in found:
                facts.pop("material", None)
                in_class = True
            facts |= found
        elif word(name).startswith("fake"):  # LivDet 2017 on: `Fake_Latex`, `FakeBodyDouble`
            facts |= {"label": "spoof", "material": material_name(word(name)[4:])}
        elif SUBJECT_FOLDER.fullmatch(name):
            facts["subject"] = name
        elif word(name) in MATERIALS and not in_class:
            facts |= {"label": "spoof", "material": word(name)}
        elif facts.get("label") == "spoof" and "material" not in facts and _is_material(name):
            facts["material"] = material_name(name)
        elif not name.lower().startswith("pres_"):
            others.append(name)
    return facts | _identity(relative, facts, others)


def _is_material(name: str) -> bool:
    return not SESSION_FOLDER.fullmatch(name)


def _identity(relative: PurePath, facts: dict[str, str], folders: list[str]) -> dict[str, str]:
    match = next(filter(None, (pattern.fullmatch(relative.stem) for pattern in NAMES)), None)
    if match is None:
        if re.fullmatch(r"\d+s", relative.stem) and folders:  # LivDet 2009: 0s.tif and 2s.tif
            subject, *rest = re.split(r"[_/]", "/".join(folders))
            return {"subject": subject, "finger": "_".join([subject, *rest[:1]])}
        return {}
    found = match.groupdict()
    subject = facts.get("subject") or (found.get("subject") or "").strip("_").lower()
    finger = found["finger"].lower()
    if not subject:
        return {"finger": "_".join(filter(None, [facts.get("split"), finger]))}
    sensor = {"sensor": ATVS_SENSORS[found["atvs"].lower()]} if found.get("atvs") else {}
    return {"subject": subject, "finger": f"{subject}_{finger}"} | sensor


def image_paths(root: Path) -> Iterator[Path]:
    """Every image under `root`, less hidden files and folders that are no part of a protocol."""

    def refuse(error: OSError) -> None:
        raise error  # or the images of an unreadable folder would go missing in silence

    seen = set()
    for folder, inner, names in os.walk(root, onerror=refuse, followlinks=True):
        real = os.path.realpath(folder)
        inner[:] = sorted(n for n in inner if n[0] != "." and word(n) not in SKIPPED_FOLDERS)
        if real in seen:
            inner.clear()
            continue
        seen.add(real)
        shown = (name for name in sorted(names) if name[0] != ".")
        yield from (Path(folder, n) for n in shown if os.path.splitext(n)[1].lower() in SUFFIXES)
