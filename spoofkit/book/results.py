"""Recorded results: small tables of aggregate figures, with how they were made."""

import json
import subprocess
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd

from spoofkit.book import SOURCE
from spoofkit.runtime.devices import hardware
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_text

FORMAT = 1
FOLDER = SOURCE / "results"
pd.set_option("display.max_colwidth", None, "display.max_columns", None)


def to_json(table: pd.DataFrame) -> dict[str, Any]:
    return json.loads(table.to_json(orient="index", double_precision=4))


def from_json(rows: dict[str, Any]) -> pd.DataFrame:
    return pd.DataFrame.from_dict(rows, orient="index").reindex(list(rows))


def commit() -> str:
    """The checkout's commit, marked if the code or weights differ from it."""

    def git(*words: str) -> str:
        return subprocess.run(["git", *words], cwd=SOURCE, capture_output=True, text=True).stdout

    if not (SOURCE / ".git").exists():
        return "none"
    edited = git("status", "--porcelain", "spoofkit", "notebooks", "benchmarks")
    return git("rev-parse", "--short", "HEAD").strip() + ("+edits" if edited else "")


def record(path: Path, tables: dict[str, pd.DataFrame], **about: object) -> None:
    """`about` gives the `data`, `command`, `seed` and `commit`, and names no path."""
    header = {"format": FORMAT, **about, "hardware": hardware(), "date": str(date.today())}
    content = header | {"tables": {name: to_json(table) for name, table in tables.items()}}
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def check_replaceable(path: Path) -> None:
    if path.exists() and not path.read_bytes().startswith(b'{\n "format"'):
        raise SpoofkitError(f"{path} exists, and holds no recorded results. Name another folder.")


def picture_path(name: str, folder: Path = FOLDER) -> Path:
    """The project's own gallery is kept with the pages that show it."""
    return (SOURCE / "docs" if (name, folder) == ("gallery", FOLDER) else folder) / f"{name}.png"


def read(name: str) -> dict[str, Any]:
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def has(name: str, table: str) -> bool:
    return (FOLDER / f"{name}.json").exists() and table in read(name)["tables"]


def table(name: str, table: str) -> pd.DataFrame:
    return from_json(read(name)["tables"][table])


def origins() -> pd.DataFrame:
    """How each file in `results/` was made."""
    files = {path.stem: read(path.stem) for path in sorted(FOLDER.glob("*.json"))}
    return (
        pd.DataFrame(files)
        .T[["data", "command", "commit", "seed", "hardware", "minutes"]]
        .fillna("")
    )
