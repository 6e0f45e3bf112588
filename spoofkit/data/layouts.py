"""What one name says about a print: the words of folders, and the file names of known sets."""

import re
import unicodedata
from functools import lru_cache

Facts = dict[str, str]  # any of sensor, split, label, material, origin, subject and finger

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
    "socofing": {(96, 103): 170},
    "swipe": {},
}
ATVS_SENSORS = {"c": "atvscapacitive", "o": "atvsoptical", "t": "atvsthermal"}
SPELLINGS = {
    "digital": "digitalpersona",
    "orcathus": "orcanthus",
    "gelatin": "gelatine",
    "ecoflex0050": "ecoflex",
    "playdough": "playdoh",
}
MATERIALS = {"bodydouble", "ecoflex", "gelatine", "latex", "modasil", "oomoo", "playdoh"}
MATERIALS |= {"rtv", "silgum", "silicone", "woodglue"}
SIMULATED, UNKNOWN = "simulated-", "unknown"

# These are searched for in `spaced` names. The commonest may be joined to another word.
_NOT = r"\b(not?|non) ?"
_LIVE, _SPOOF = r"a?lives?|living|bona ?fide", r"(screen ?)?spoof(s|ed|ing)?|fake[sd]?"
_VAGUE = r"(real|original|genuine|authentic)s?"  # said of live prints, and of real spoofs too
WORDS = {
    ("", "topic"): r"\banti ?spoof\w*|\b(spoof\w*|live\w*) detect\w*|\bliveness|\blive ?scan\w*",
    ("label", "spoof"): rf"{_NOT}({_LIVE}|{_VAGUE})\b|(?<!no )(?<!not )(?<!non )\b({_SPOOF})"
    r"|\b(presentation )?(attacks?|art[ei]facts?|consensual|pais?)\b",
    ("label", "live"): rf"{_NOT}({_SPOOF}|attacks?)\b|\b({_LIVE})(?![rl])",
    ("vague", "live"): rf"\b{_VAGUE}\b",
    ("split", "train"): r"\btrain(ing)?( ?val\b)?(?!e[er])|\Btrain(ing)?\b",
    ("split", "test"): r"\btest(ing|s\b)?(?!er)|\B(?<!la)test(ing)?\b"
    r"|\b(eval(uation)?|h[eo]ld ?out)\b",
    ("split", "validation"): r"\b(val|valid|validation|validate|dev(?! \d)|devel\w*)( ?set)?\b",
    ("origin", "synthetic"): r"\b(synth|synthetic|generated)\b",
    ("", "filler"): r"\b(finger ?prints?|fingers?|prints?|images?|imgs?|scans?|samples?|files?"
    r"|data|(data ?)?sets?|split|class|copy|png|bmp|tiff?)\b",
}

# File stems, most specific first. A pattern without a subject numbers fingers within a split.
_COPY = r"(?!_?\d).*"  # whatever marks a copy or a repeat: " (2)", " - Copy", "b", "_retake"
NAMES = [
    re.compile(rf"(copy (\(\d+\) )?of )*{pattern}", re.IGNORECASE)
    for pattern in (
        r"(?P<subject>u\d+)_[a-z]_[a-z](?P<atvs>[cot])_(?P<finger>[a-z]+)_\d+.*",
        r"(?P<subject>\d+)(?P<socofing>__)[MF]_(?P<finger>(left|right)_[a-z]+)_finger.*",
        r"(?P<subject>\d+)(\.\d*)?T.*?(?P<finger>[LR](thb|idx|mdl|rng|ltl)).*",
        r"(?P<subject>\d+)_(.*_)?(?P<finger>[LR]\d)(?!\d).*",
        r"(?P<subject>\d+_\d+_\d+_)?(FLAT_)?(?P<finger>(THUMB|INDEX|MIDDLE|RING|LITTLE)_(LEFT|RIGHT)).*",
        rf"[ab](?P<subject>\d{{3}})_(?P<finger>\d\d){_COPY}",
        rf"(?P<subject>\d+)_(?P<finger>\d{{1,3}})_\d{{1,3}}{_COPY}",
        rf"(?P<finger>\d{{1,7}})_\d{{1,3}}{_COPY}",
    )
]


def word(text: str) -> str:
    """One spelling for a name: `Wood Glue` and `WoodGlue` both give `woodglue`."""
    plain = re.sub(r"[\W_]", "", unicodedata.normalize("NFC", text.casefold()))
    return SPELLINGS.get(plain, plain)


def spaced(text: str) -> str:
    """A name's words and numbers: `trainGreenBit_2` gives `train green bit 2`."""
    breaks = r"[\W_]|(?<=[a-z])(?=[A-Z])|(?<=\d)(?=\D)|(?<=\D)(?=\d)"
    return " ".join(re.sub(breaks, " ", unicodedata.normalize("NFKC", text)).casefold().split())


def material_name(text: str) -> str:
    """A material's name in letters and digits, safe in a file name or a spreadsheet."""
    name = word(text)
    if name.startswith("simulated") and name != "simulated":
        return SIMULATED + word(name.removeprefix("simulated"))
    return name or UNKNOWN


def is_material_name(text: str) -> bool:
    return text == material_name(text)


def label_of(text: str) -> str | None:
    """Of a name that is a class and nothing more."""
    found = facts_in(text)
    return None if found.keys() & {"rest", "material"} else found.get("label")


def _among(text: str, known: set[str]) -> str | None:
    """The one known name that a word of `text` is, or two in a row."""
    words = text.split()
    runs = {word("".join(words[n : n + size])) for n in range(len(words)) for size in (1, 2)}
    return found.pop() if len(found := runs & known) == 1 else None


@lru_cache(4096)
def facts_in(name: str) -> Facts:
    """What a name's words say. `rest` holds those that say nothing known.

    A name with both classes or two splits in it gives neither. `vague` marks a word like "real".
    """
    text, said = spaced(name), dict[str, list[str]]()
    text = text.replace("hi scan", "hiscan")
    for (kind, value), pattern in WORDS.items():
        text, count = re.subn(pattern, " ", text)
        if count and kind:
            said.setdefault(kind, []).append(value)
    facts = {kind: values[0] for kind, values in said.items() if len(values) == 1}
    if sensor := _among(text, set(SENSORS)):
        facts["sensor"] = sensor
    if (material := _among(text, MATERIALS)) and "live" not in said.get("label", ()):
        facts |= {"label": "spoof", "material": material}
    if facts.pop("vague", None) and "material" not in facts:
        if "label" not in said:
            facts |= {"label": "live", "vague": "yes"}
        elif facts.get("label") == "spoof":  # `real_vs_fake`
            del facts["label"]
    rest = " ".join(text.split())
    return facts | ({"rest": rest} if rest and word(rest) not in (sensor, material) else {})


def identity_in(stem: str) -> Facts:
    """The finger, and perhaps the subject and sensor, if the stem follows a known pattern."""
    match = next(filter(None, (pattern.fullmatch(stem) for pattern in NAMES)), None)
    found = {k: v.strip("_").lower() for k, v in match.groupdict().items() if v} if match else {}
    if "atvs" in found:
        found["sensor"] = ATVS_SENSORS[found.pop("atvs")]
    if found.pop("socofing", None) is not None:
        found["sensor"] = "socofing"
    return found
