"""From a folder or a manifest to a checked set of prints."""

import logging
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from spoofkit.data import images, layouts, listing
from spoofkit.data.layouts import Facts
from spoofkit.data.sets import UNSPLIT, Print, PrintSet
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError

MOST_IMAGES = 500_000
NO_PPI = "unknown resolution: give it with --ppi"
NO_LABEL = "no class: move it into a live or a spoof folder, or label it in a manifest"
NO_SPLIT = "no split: the others have one, so move it into a train, validation or test folder"
NEGATIVE = "white ridges on black: invert the images, so that ridges are dark on a light ground"
COARSE = (
    "too coarse: at {ppi} ppi a ridge and its valley span about {pixels:.0f} pixels. The pores and "
    "ridge edges that tell live from spoof were never captured, and enlarging cannot restore them. "
    "Use prints of about 500 ppi"
)
RIDGE_PERIOD, BLACK, MOST_STRAYS = 0.018, 50, 0.2  # in inches; a grey level; a share of the set
log = logging.getLogger("spoofkit")


def index(
    data: str | Path, sensor: str | None = None, labels: bool = True
) -> tuple[PrintSet, dict[Path, int]]:
    """What the paths and any manifest say, with no image opened; and the manifest's ppi values.

    With `labels`, a print whose class or split is unclear has that as its problem.
    """
    root = Path(data).expanduser().absolute()
    if not root.exists():
        raise SpoofkitError(f"{data} does not exist.")
    folder, rows = (
        root if root.is_dir() else root.parent,
        listing.rows_of(root, labels, MOST_IMAGES + 1),
    )
    if len(rows) > MOST_IMAGES:
        raise SpoofkitError(f"{data} holds more images than the limit of {MOST_IMAGES:,}.")
    if not rows:
        raise SpoofkitError(f"{data} holds no images ({', '.join(sorted(images.SUFFIXES))}).")
    if labels:
        _mark_gaps(root, rows)
    _name_invented_fingers(rows)
    prints = PrintSet(folder.resolve().name, tuple(_print(folder, row, labels) for row in rows))
    stated = {folder / row["path"]: int(row["ppi"]) for row in rows if "ppi" in row}
    return of_sensor(prints, sensor), stated


def _mark_gaps(root: Path, rows: list[Facts]) -> None:
    """What is not recognised is neither live nor for training, unless nothing else is possible."""
    labelled = any("label" in row for row in rows)
    split = {row.get("sensor") for row in rows if row.get("split") == "train"}
    if (
        not labelled
        and root.is_dir()
        and "unlisted" in rows[0]
        and (table := listing.table_of_labels(root))
    ):
        raise SpoofkitError(
            f"No folder of {root.name} names a class, and {table.name} may. Give that file in place "
            "of the folder, with the columns 'path' and 'label', or else move it away."
        )
    for row in rows:
        gap = NO_LABEL if labelled and "label" not in row else row.get("doubt")
        stray = (
            row.get("sensor") in split and "split" not in row and row.get("origin") != "synthetic"
        )
        if gap := gap or (NO_SPLIT if stray else None):
            row.setdefault("problem", gap)
    if not labelled and not all("problem" in row for row in rows):
        log.warning("Took every print of %s as live, since nothing in it names a class.", root.name)
    for kind, reading in (
        ("guessed", "subjects"),
        ("ignored", "one sensor, with the same fingers"),
    ):
        if names := sorted({row[kind] for row in rows if kind in row and "doubt" not in row}):
            log.warning("Took folders such as %s as %s.", ", ".join(names[:3]), reading)


def _name_invented_fingers(rows: list[Facts]) -> None:
    """Merged sets each count their fingers from 0, and may hold one finger twice."""
    owners, names = defaultdict(set), dict[str, Facts]()
    for row in rows:
        owners[row["finger"]].add(row.get("identity") or row.get("origin", "real"))
    for row in (row for row in rows if row.get("origin") == "synthetic"):
        mark = f"/{row.get('identity', '')[:8] or 'invented'}" * (len(owners[row["finger"]]) > 1)
        own: Facts = {k: row[k] + mark for k in ("finger", "subject") if k in row}
        row |= names.setdefault(row["identity"], own) if row.get("identity") else own


def _print(root: Path, row: Facts, labels: bool) -> Print:
    label = row.get("label", "live")
    return Print(
        path=root / row["path"],
        name=row["path"],
        sensor=row.get("sensor", layouts.UNKNOWN),
        split=row.get("split", UNSPLIT),
        label=label,
        material="live" if label == "live" else row.get("material", layouts.UNKNOWN),
        subject=row.get("subject", row["finger"]),
        finger=row["finger"],
        synthetic=row.get("origin") == "synthetic",
        problem=row.get("problem", "") if labels else "",
        named=not row.keys() & {"unnamed", "guessed"},
        lineage=tuple(filter(None, (row.get("identity"), row.get("pose")))),
    )


def of_sensor(prints: PrintSet, sensor: str | None) -> PrintSet:
    """`sensor` chooses among the set's sensors, or names the sensor of a set that doesn't."""
    if not sensor:
        return prints
    sensor, found = layouts.word(sensor), sorted({item.sensor for item in prints})
    if found == [layouts.UNKNOWN]:
        return PrintSet(prints.name, tuple(replace(item, sensor=sensor) for item in prints))
    if sensor not in found:
        raise SpoofkitError(f"{prints.name} has no sensor {sensor!r}. It has: {', '.join(found)}.")
    return prints.filter(lambda item: item.sensor == sensor or _of_any_sensor(item))


def _of_any_sensor(item: Print) -> bool:
    return item.synthetic and item.sensor == layouts.UNKNOWN


def _coarse(ppi: int) -> str:
    return COARSE.format(ppi=ppi, pixels=ppi * RIDGE_PERIOD)


def examine(prints: PrintSet, stated: dict[Path, int], ppi: int | None) -> PrintSet:
    """Open every image, to give it a frame and a content digest, or else a problem."""
    low, high = images.PPI_OPTION_RANGE
    for value in (v for v in {ppi, *stated.values()} if v is not None and not low <= v <= high):
        why = f" It is {_coarse(value)}." if 0 < value < low else ""
        raise SpoofkitError(f"A resolution of {value} ppi is outside {low} to {high}.{why}")
    glass = defaultdict(list)

    def opened(item: Print) -> Print:
        try:
            pixels, tag = images.decode(item.path)
        except images.BadImage as error:
            return replace(item, problem=str(error))
        height, width = pixels.shape
        known = layouts.SENSORS.get(item.sensor, {}).get((width, height))
        if known and known < low:
            return replace(item, problem=_coarse(known))
        # A generated set's tags are exact, whatever the option says of the real set beside it.
        resolution = (item.synthetic and tag) or ppi or stated.get(item.path) or tag or known
        if not resolution:
            return replace(item, problem=item.problem or NO_PPI)
        frame = images.Frame(width, height, resolution)
        if min(frame.working_size) < images.SMALLEST_SIDE:
            return replace(item, problem=f"too small: under {images.SMALLEST_SIDE} px at 500 ppi")
        if max(frame.working_size) > images.LARGEST_SIDE:
            return replace(item, problem=f"too large: over {images.LARGEST_SIDE} px at 500 ppi")
        if not item.lineage:
            glass[item.path.parent].append(images.dark_glass(pixels))
        return replace(item, frame=frame, content=images.content_of(pixels))

    found = list(in_threads(opened, prints.prints, "reading"))
    negative = {folder for folder, levels in glass.items() if _is_negative(levels)}
    marked = (
        replace(p, problem=p.problem or NEGATIVE) if p.path.parent in negative else p for p in found
    )
    return PrintSet(prints.name, tuple(marked))


def _is_negative(glass: list[float]) -> bool:
    """Of a folder. A finger can shade the glass, so grey glass counts only in most of many prints."""
    many = len(glass) >= 12 and np.percentile(glass, 70) < 150
    return bool(many or np.median(glass) < BLACK)


def require_clear(prints: PrintSet) -> None:
    """Refuse a set that would be misread if the prints with a problem were just left out."""
    problems: dict[str, list[Print]] = defaultdict(list)
    for item in prints:
        problems[item.problem].append(item)
    rest = PrintSet("", (*problems.pop("", ()), *problems.pop(NO_PPI, ())))
    lacking = {NO_LABEL: not rest.has_both_classes, NO_SPLIT: not rest.where(split="test")}
    lacking[NEGATIVE] = True
    for problem in sorted(problems, key=lambda problem: not problem.startswith("too coarse")):
        items = problems[problem]
        many = len(items) > max(1, MOST_STRAYS * len(prints)) or not rest
        if problem.startswith(("unclear", "too coarse")) or (many and lacking.get(problem)):
            raise SpoofkitError(
                f"{len(items):,} images of {prints.name} cannot be used, such as {items[0].name}. "
                f"{problem[0].upper()}{problem[1:]}."
            )


def load(
    data: str | Path, sensor: str | None = None, ppi: int | None = None, *, test: bool = True
) -> PrintSet:
    """The usable prints of one sensor. Each image left out is logged, with the reason.

    With `test=False`, the files of the test split are not opened.

    >>> prints = spoofkit.load("DATA")
    >>> prints.where(split="train", label="live")
    """
    prints, stated = index(data, sensor)
    sensors = sorted({item.sensor for item in prints if not (item.problem or _of_any_sensor(item))})
    if len(sensors) > 1:
        raise SpoofkitError(
            f"{data} holds several sensors. Choose one with --sensor: {', '.join(sensors)}."
        )
    if not test and not (prints := prints.filter(lambda item: item.split != "test")):
        raise SpoofkitError(f"{data} has no training split, and test images never train.")
    prints = examine(prints, stated, ppi)
    require_clear(prints)
    if unknown := prints.where(problem=NO_PPI):
        raise SpoofkitError(
            f"{len(unknown)} images in {data}, such as {unknown[0].name}, have no credible "
            "resolution tag. Give their resolution with --ppi (PPI= for make)."
        )
    for item in prints:
        if item.problem:
            log.warning("Left out %s: %s.", item.name, item.problem)
    if not (usable := prints.where(problem="")):
        raise SpoofkitError(f"{data} holds no usable image.")
    return usable
