"""Which images a folder or manifest holds, with all that their paths and any manifest say."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path, PurePosixPath

from spoofkit.data import folders, manifest
from spoofkit.data.images import SUFFIXES
from spoofkit.data.layouts import Facts, word
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import MARKER

SKIPPED_FOLDERS = {"timeseries", "macosx", "recyclebin", "systemvolumeinformation", "lostfound"}
SKIPPED_FOLDERS |= {"eadir"}
IDENTITY = ("finger", "subject", "unnamed", "guessed", "ignored")


def _walk(root: Path, labels: bool) -> Iterator[Facts]:
    """Every image under `root`, less hidden files. A folder's manifest stands for its contents."""

    def refuse(error: OSError) -> None:
        raise error  # or the images of an unreadable folder would go missing in silence

    seen = set()
    for folder, inner, names in os.walk(root, onerror=refuse, followlinks=True):
        real, place = os.path.realpath(folder), PurePosixPath(Path(folder).relative_to(root))
        below = sorted(n for n in inner if n[0] != "." and word(n) not in SKIPPED_FOLDERS)
        inner.clear()
        if real in seen:
            continue
        seen.add(real)
        if listing := manifest.find(Path(folder)):
            for row in manifest.read(listing, labels):
                yield row | {"path": str(place / row["path"])} if place.parts else row
        elif MARKER not in names:
            inner += below
            images = (
                n for n in sorted(names) if n[0] != "." and Path(n).suffix.lower() in SUFFIXES
            )
            yield from ({"path": str(place / name), "unlisted": "yes"} for name in images)
        elif {"live", "spoof"} & set(below) or not place.parts:  # else a model or a report
            raise SpoofkitError(
                f"{folder} is no finished data set. If generating it stopped, rerun that."
            )


def _inherited(folder: Path, rows: list[Facts], own: Path | None) -> Iterator[Facts]:
    """What the nearest other manifest above each image says of it, as for `synthetic/live`."""

    @cache
    def listed(place: str, levels: int = 3) -> dict[str, Facts]:
        with suppress(SpoofkitError, OSError):  # nobody asked for this manifest
            if (found := manifest.find(Path(place))) and found != own:
                return {os.path.abspath(Path(place, r["path"])): r for r in manifest.read(found)}
        return listed(os.path.dirname(place), levels - 1) if levels else {}

    for row in rows:
        path = os.path.abspath(folder / row["path"])
        other = own or "unlisted" in row
        yield listed(os.path.dirname(path)).get(path, {}) if other else {}


def _merged(facts: Facts, row: Facts) -> Facts:
    """A manifest's row overrules `facts`. If it names the class, no folder is in doubt."""
    dropped = {*(IDENTITY if row.keys() & {"finger", "subject"} else ())}
    dropped |= {"doubt", "problem"} if "label" in row else set()
    dropped |= {"doubt"} if row.get("subject") in row.get("path", "").lower().split("/") else set()
    dropped |= {"material"} if row.get("label", facts.get("label")) != facts.get("label") else set()
    merged = {k: v for k, v in facts.items() if k not in dropped} | row
    if "subject" in row and "finger" not in row:
        merged |= {"finger": f"{row['subject']}_{facts['finger']}"}
        merged |= {"unnamed": "yes"} if "unnamed" in facts else {}
    return merged


def rows_of(root: Path, labels: bool, most: int) -> list[Facts]:
    """The facts of up to `most` images. Paths start from `root`, or from its folder if it is a file."""
    folder, own = root if root.is_dir() else root.parent, manifest.find(root)
    if root.is_dir():
        rows = list(islice(_walk(root, labels), most))
    else:
        rows = list(manifest.read(own, labels)) if own else [{"path": root.name, "unlisted": "yes"}]
    paths = [PurePosixPath(row["path"]) for row in rows]
    if outside := [path.parent for path in paths if path.is_absolute()]:
        shared = PurePosixPath(os.path.commonpath(outside)).parent
        paths = [path.relative_to(shared) if path.is_absolute() else path for path in paths]
    described = folders.describe(paths, folders.root_facts(folder.resolve()))
    for number, other in enumerate(_inherited(folder, rows, own)):
        row, facts = rows[number], _merged(described[number], other)
        if "label" in facts or "label" in row:
            row.pop("doubt", None)
        rows[number] = _merged(facts, row)
    return rows


def table_of_labels(root: Path) -> Path | None:
    """A table in `root` that is not called manifest.csv, and seems to give its images' classes."""
    for path in sorted(root.glob("*.[CcTt][Ss][Vv]")):
        with suppress(SpoofkitError):
            if not any(row.keys() & {"label", "doubt"} for row in manifest.read(path)):
                continue
        if b"score" not in (text := path.read_bytes()[:4096].lower()) and any(
            sign.encode() in text for sign in (*SUFFIXES, "label", "class", "spoof", "fake")
        ):
            return path
    return None
