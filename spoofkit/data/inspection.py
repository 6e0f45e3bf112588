"""What a data set holds, and what in it would spoil an experiment."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

from spoofkit.data.reading import examine, index
from spoofkit.data.sets import Print, PrintSet, html_table


class Report(dict[str, Any]):
    """A plain dictionary, which a notebook shows as tables."""

    def _repr_html_(self) -> str:
        found = [p | {"paths": ", ".join(p["paths"][:3])} for p in self["problems"]]
        return html_table(self["counts"]) + (html_table(found) if found else "<p>No problems.</p>")


def _grouped(prints: PrintSet, key: Callable[[Print], Hashable]) -> dict[Any, list[Print]]:
    groups = defaultdict(list)
    for item in prints:
        groups[key(item)].append(item)
    return groups


def problems(prints: PrintSet) -> Iterator[dict[str, Any]]:
    """Each has a `kind`, a `message` that names no file, and the `paths` concerned."""

    def problem(kind: str, message: str, items: list[Print]) -> dict[str, Any]:
        return {"kind": kind, "message": message, "paths": [item.name for item in items]}

    for reason, items in _grouped(prints, lambda item: item.problem).items():
        if reason:
            yield problem(reason.split(":")[0], reason, items)
    usable = prints.where(problem="")
    for items in _grouped(usable, lambda item: item.content).values():
        if len(items) > 1:
            across = " in different splits" if len({item.split for item in items}) > 1 else ""
            yield problem("duplicate", f"identical images{across}", items)
    for items in _grouped(prints, lambda item: (item.sensor, item.finger)).values():
        if len(sides := {item.split: item for item in items}) > 1:
            yield problem("split overlap", "one finger is in several splits", list(sides.values()))
    for items in _grouped(usable, lambda item: item.sensor).values():
        for what, key in _SHORTCUTS.items():
            if _gives_away_class(PrintSet("", tuple(items)), key):
                yield problem("shortcut", f"the {what} gives away the class", [])


_SHORTCUTS: dict[str, Callable[[Print], Hashable]] = {
    "image size": lambda item: item.frame,
    "file type": lambda item: item.path.suffix.lower(),
}


def _gives_away_class(prints: PrintSet, key: Callable[[Print], Hashable]) -> bool:
    """Whether `key` tells an image's class from the other images with the same value."""
    totals = {label: len(prints.where(label=label)) for label in ("live", "spoof")}
    if not all(totals.values()):
        return False
    groups = [items for items in _grouped(prints, key).values() if len(items) > 1]
    shares = [[sum(p.label == k for p in items) / n for k, n in totals.items()] for items in groups]
    return sum(abs(live - spoof) for live, spoof in shares) / 2 > 0.4


def inspect(data: str | Path, sensor: str | None = None, ppi: int | None = None) -> Report:
    """Counts of every image found, usable or not, and the problems among them.

    `unnamed` images do not tell their finger. Each counts as one here, and a matcher groups them later.

    >>> spoofkit.inspect("DATA")
    """
    prints = examine(*index(data, sensor), ppi)
    found, unnamed = list(problems(prints)), len(prints.where(named=False))
    return Report(images=len(prints), counts=prints.counts(), problems=found, unnamed=unnamed)
