"""CSV files: manifests as people and spreadsheets save them, and tables that stay text."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from spoofkit.data import layouts
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import whole

FORMAT = 1
COLUMNS = ("path", "label", "material", "finger", "subject", "split", "sensor", "ppi")
COLUMNS_OF_GENERATED_SETS = ("origin", "format")
SEPARATORS = ",;\t|"


def find(root: Path) -> Path | None:
    """The manifest that `root` is or holds."""
    if root.is_file():
        return root if root.suffix.lower() in (".csv", ".tsv", ".txt") else None
    return next((p for p in sorted(root.iterdir()) if p.name.lower() == "manifest.csv"), None)


def read(path: Path, labels: bool = True) -> Iterator[dict[str, str]]:
    """Each row's filled cells, under the names that `layouts.describe` uses."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError:
        raise SpoofkitError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
    start, separator, header = _header(path, lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if not any(cell.strip() for cell in cells) or [layouts.word(c) for c in cells] == header:
            continue
        where = f"{path}, line {start + reader.line_num}"
        if any(cell.strip() for cell in cells[len(header) :]):
            raise SpoofkitError(f"{where}: more cells than the header has columns.")
        named = zip(header, (cell.strip() for cell in cells), strict=False)
        row = {k: v for k, v in named if v and k in COLUMNS + COLUMNS_OF_GENERATED_SETS}
        yield _checked(row, where, labels and "label" in header)


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:50], 1):
        splits = {s: next(csv.reader([line], delimiter=s), []) for s in SEPARATORS}
        separator = max(splits, key=lambda s: len(splits[s]))
        header = [layouts.word(cell) for cell in splits[separator]]
        if "path" in header:
            if repeated := [name for name in COLUMNS if header.count(name) > 1]:
                raise SpoofkitError(f"{path} has two columns called {repeated[0]!r}.")
            return number, separator, header
    raise SpoofkitError(f"{path} has no header with a 'path' column.")


def _checked(row: dict[str, str], where: str, has_labels: bool) -> dict[str, str]:
    if "path" not in row:
        raise SpoofkitError(f"{where}: the path is empty.")
    if _number(row.get("format", "1"), "format", where) > FORMAT:
        raise SpoofkitError(f"{where}: format {row['format']} needs a newer spoofkit.")
    row["path"] = row["path"].replace("\\", "/")
    if "material" in row:
        row["material"] = layouts.material_name(row["material"])
    if has_labels:
        label = layouts.label_of(row.get("label", ""))
        if label is None:
            raise SpoofkitError(
                f"{where}: the label is {row.get('label', '')!r}. Write 'live' or 'spoof'."
            )
        if label == "spoof" and layouts.label_of(row.get("material", "")) == "live":
            raise SpoofkitError(f"{where}: the label is spoof, and the material is live.")
        row["label"] = label
    elif "material" in row:
        row["label"] = layouts.label_of(row["material"]) or "spoof"
    if "split" in row:
        if layouts.word(row["split"]) not in layouts.SPLITS:
            raise SpoofkitError(
                f"{where}: the split is {row['split']!r}. Write 'train', 'validation' or 'test'."
            )
        row["split"] = layouts.SPLITS[layouts.word(row["split"])]
    if "ppi" in row:
        row["ppi"] = str(_number(row["ppi"], "ppi", where))
    for name in row.keys() & {"sensor", "origin"}:
        row[name] = layouts.word(row[name])
    for name in row.keys() & {"finger", "subject"}:
        row[name] = row[name].casefold()
    if "subject" in row and "finger" in row:
        row["finger"] = f"{row['subject']}_{row['finger']}"
    return row


def _number(text: str, column: str, where: str) -> int:
    try:
        plain = re.sub(r"^(\d)[,.'\s](?=\d{3}\b)", r"\1", text)  # 1,000 or 1.000
        return round(float(plain.replace(",", ".")))
    except (ValueError, OverflowError):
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
