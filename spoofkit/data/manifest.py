"""CSV files: manifests as people and spreadsheets save them, and tables that stay text."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from spoofkit.data import layouts
from spoofkit.data.layouts import Facts, facts_in, word
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import whole
from spoofkit.runtime.seeds import digest

FORMAT = 1
COLUMNS = ("path", "label", "material", "finger", "subject", "split", "sensor", "ppi")
COLUMNS_OF_GENERATED_SETS = ("identity", "origin", "format")
POSE = ("rotation", "x", "y", "distortion1")
SEPARATORS = ",;\t|"
OTHER_NAMES = {
    "path": r"(image|img|file)(name|path|file)?|rel(ative)?path",
    "subject": r"(subject|person|user|participant|volunteer|donor)(id|no|number|name)?",
    "finger": r"finger(id|no|number|name|position)",
    "material": r"(spoof|pai)(material|species)|species",
    "split": r"partition",
    "sensor": r"(sensor|scanner|device)(id|name)?",
    "ppi": r"dpi",
}
CLASS = re.compile(r".*(label|class|type|category|target|truth|liveness).*|gt|y")
NO_CLASS = re.compile(r"decision|predict.*|status|hand|side|sex|gender|session|impression")
UNCLEAR = "unclear column: {!r} could hold the class. Add a column 'label' that says live or spoof"
YES, NO = {"1", "10", "true", "t", "yes", "y"}, {"0", "00", "false", "f", "no", "n"}  # or 1.0, 0.0
OPPOSITE = {"live": "spoof", "spoof": "live", "train": "test", "test": "train", "synthetic": "real"}


def find(root: Path) -> Path | None:
    """The manifest that `root` is or holds."""
    if root.is_file():
        return root if root.suffix.lower() in (".csv", ".tsv", ".txt") else None
    return next(root.glob("[Mm][Aa][Nn][Ii][Ff][Ee][Ss][Tt].[CcTt][Ss][Vv]"), None)


def identity(seed: int | str, finger: int | str) -> str:
    """Names an invented finger in any set, and does not give away its seed."""
    return digest("identity", str(seed), str(finger))


def read(path: Path, labels: bool = True) -> Iterator[Facts]:
    """Each row's filled cells, under the names that `folders.describe` uses."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError:
        raise SpoofkitError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    start, separator, header = _header(path, lines)
    reader, rows = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True), {}
    for cells in reader:
        if not any(cell.strip() for cell in cells) or _names(cells) == header:
            continue
        if any(cell.strip() for cell in cells[len(header) :]):
            line = start + reader.line_num
            raise SpoofkitError(f"{path}, line {line}: more cells than the header has columns.")
        named = zip(header, (cell.strip() for cell in cells), strict=False)
        rows[start + reader.line_num] = {k: v for k, v in named if v}
    found = _read_other_columns(header, list(rows.values()))
    seed = None if "identity" in header else _seed_on_card(path.with_name("README.md"))
    for line, row in rows.items():
        kept = {k: v for k, v in row.items() if k in (*COLUMNS, "doubt", "origin", "format")}
        kept = {"origin": "real"} | kept if "origin" in found else kept
        kept = _checked(kept, f"{path}, line {line}", labels and "label" in found)
        yield kept | (_lineage(row, seed) if kept.get("origin") == "synthetic" else {})


def _names(cells: list[str]) -> list[str]:
    names = [word(cell) for cell in cells]
    for column, pattern in OTHER_NAMES.items():
        others = [n for n, name in enumerate(names) if re.fullmatch(pattern, name)]
        if others and column not in names:
            names[max(others, key=lambda n: "path" in names[n])] = column
    return names


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    found = []
    for number, line in enumerate(lines[:50], 1):
        splits = {s: next(csv.reader([line], delimiter=s), []) for s in SEPARATORS}
        separator = max(splits, key=lambda s: len(splits[s]))
        if "path" in (header := _names(splits[separator])):
            found.append((number, separator, header))
    if not found:
        raise SpoofkitError(f"{path} has no header with a 'path' column.")
    best = max(found, key=lambda candidate: len(set(candidate[2]) & set(COLUMNS)))
    if repeated := [name for name in COLUMNS if best[2].count(name) > 1]:
        raise SpoofkitError(f"{path} has two columns called {repeated[0]!r}.")
    return best


def _read_other_columns(header: list[str], rows: list[Facts]) -> set[str]:
    """Fill in a missing label, split or origin from another column. Returns the columns then had."""
    found, known = set(header), (*COLUMNS, *COLUMNS_OF_GENERATED_SETS, "")
    others = (name for name in header if name not in known and not NO_CLASS.fullmatch(name))
    values = {
        name: {row[name] for row in rows if name in row}
        for name in sorted(others, key=lambda name: not CLASS.fullmatch(name))
    }
    for name, kind in product(values, ("label", "split", "origin")):
        if kind not in found and (meaning := _meaning(name, values[name], kind)):
            found.add(kind)
            for row in (row for row in rows if name in row):
                row[kind] = meaning[row[name]]
    unclear = [n for n, v in values.items() if len(v) == 2 or (v and CLASS.fullmatch(n))]
    unclear = [n for n in unclear if not _meaning(n, values[n], "split")]
    for row in rows if unclear and not found & {"label", "material"} else ():
        row["doubt"] = UNCLEAR.format(unclear[0])
    return found


def _meaning(column: str, values: set[str], kind: str) -> Facts:
    """Each value as a `kind`: yes or no under a name like `is_spoof`, or words under any name."""
    if not 0 < len(values) < 100:
        return {}
    asked = facts_in(re.sub(r"^is|(flag|label)$", "", column)).get(kind, "")
    if asked in OPPOSITE and set(map(word, values)) <= YES | NO:
        return {value: asked if word(value) in YES else OPPOSITE[asked] for value in values}
    said = {facts_in(value).get(kind) for value in values}
    plain = {"label": CLASS.fullmatch(column), "split": None not in said, "origin": len(values) < 3}
    return {v: v for v in values} if len(said - {None}) >= (1 if plain[kind] else 2) else {}


def _seed_on_card(card: Path) -> str | None:
    """For the manifests of release 0.2, which have no `identity` column."""
    text = card.read_bytes() if card.is_file() else b""
    found = re.search(rb"(?s)Invented fingers from spoofkit.*\| Seed \| (-?\d+) \|", text)
    return found[1].decode() if found else None


def _lineage(row: Facts, seed: str | None) -> Facts:
    """A seed also fixes each impression's pose, which marks the finger where the seed is secret."""
    own = re.fullmatch(r"(?:live|spoof/[^/]+)/(\d+)_\d+\.png", row["path"].replace("\\", "/"))
    name = row.get("identity") or (identity(seed, int(own[1])) if seed and own else "")
    found = {"identity": name} if name else {}
    with suppress(KeyError, ValueError):
        pose = [float(row[column].replace(",", ".")) for column in POSE]
        found |= {"pose": digest("pose", pose)} if pose.count(0) < 2 else {}
    return found


def _checked(row: Facts, where: str, has_labels: bool) -> Facts:
    if "path" not in row:
        raise SpoofkitError(f"{where}: the path is empty.")
    if _number(row.get("format", "1"), "format", where) > FORMAT:
        raise SpoofkitError(f"{where}: format {row['format']} needs a newer spoofkit.")
    row["path"] = row["path"].replace("\\", "/")
    if "origin" in row:
        row["origin"] = facts_in(row["origin"]).get("origin", "real")
    if word(row.get("material", "")) in ("", "none", "na", "nan", "null"):
        row.pop("material", None)
    else:  # only the generator blends materials
        parts = (
            row["material"].split("+") if row.get("origin") == "synthetic" else [row["material"]]
        )
        row["material"] = "+".join(map(layouts.material_name, parts))
    typed = row.pop("label", "")
    if has_labels:
        said = facts_in(typed)
        if "label" not in said or ("rest" in said and said["label"] == "live"):
            raise SpoofkitError(f"{where}: the label is {typed!r}. Write 'live' or 'spoof'.")
        if said["label"] == "spoof" and layouts.label_of(row.get("material", "")) == "live":
            raise SpoofkitError(f"{where}: the label is spoof, and the material is live.")
        row = {k: said[k] for k in ("label", "material") if k in said} | row
    elif "material" in row:
        row["label"] = layouts.label_of(row["material"].replace("skin", "live")) or "spoof"
    if "split" in row:
        if not (split := facts_in(row["split"]).get("split")):
            raise SpoofkitError(
                f"{where}: the split is {row['split']!r}. Write 'train', 'validation' or 'test'."
            )
        row["split"] = split
    if "ppi" in row:
        row["ppi"] = str(_number(row["ppi"], "ppi", where))
    if "sensor" in row:
        row["sensor"] = word(row["sensor"])
    for name in row.keys() & {"finger", "subject"}:
        row[name] = row[name].casefold()
    if "subject" in row and "finger" in row:
        row["finger"] = f"{row['subject']}_{row['finger']}"
    return row


def _number(text: str, column: str, where: str) -> int:
    try:
        plain = re.sub(r"^(\d)[,.'\s](?=\d{3}\b)", r"\1", text)  # 1,000 or 1.000
        return round(float(plain.replace(",", ".")))
    except ValueError, OverflowError:
        raise SpoofkitError(f"{where}: the {column} is {text!r}, which is no number.") from None


def write(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write rows as they come. No cell opens as a formula: such a path gains `./`."""
    with (
        whole(path) as scratch,
        open(scratch, "w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(columns)
        for row in rows:
            writer.writerow(
                _as_text(row[name], "./" if name == "path" else "'") for name in columns
            )


def _as_text(value: object, guard: str) -> object:
    risky = isinstance(value, str) and value.startswith(tuple("=+-@\t\r"))
    return f"{guard}{value}" if risky else value
