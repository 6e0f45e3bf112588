"""From a folder or a manifest to a checked set of prints."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path, PurePosixPath

from spoofkit.data import images, layouts, manifest
from spoofkit.data.sets import UNSPLIT, Print, PrintSet
from spoofkit.runtime.devices import Item, in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import MARKER

MOST_IMAGES = 500_000
NO_PPI = "unknown resolution: give it with --ppi"
NO_LABEL = "in neither a live nor a spoof folder"
log = logging.getLogger("spoofkit")


def index(
    data: str | Path, sensor: str | None = None, labels: bool = True
) -> tuple[PrintSet, dict[Path, int]]:
    """What the paths and any manifest say, with no image opened; and the manifest's ppi values."""
    root = Path(data).expanduser().absolute()
    if not root.exists():
        raise SpoofkitError(f"{data} does not exist.")
    listing = manifest.find(root)
    folder = root if root.is_dir() else root.parent
    if listing:
        rows = [_with_path_facts(row) for row in _limited(manifest.read(listing, labels), data)]
    elif root.is_dir() and (root / MARKER).exists():
        raise SpoofkitError(
            f"{data} is no finished data set. If generating it stopped, rerun that."
        )
    else:
        above = layouts.root_facts(folder.resolve())
        paths = _limited(layouts.image_paths(root), data) if root.is_dir() else [root]
        names = (PurePosixPath(path.relative_to(folder).as_posix()) for path in paths)
        rows = [layouts.describe(name, above) | {"path": str(name)} for name in names]
    if not rows:
        raise SpoofkitError(f"{data} holds no images ({', '.join(sorted(images.SUFFIXES))}).")
    labelled = labels and any("label" in row for row in rows)
    prints = PrintSet(folder.resolve().name, tuple(_print(folder, row, labelled) for row in rows))
    stated = {folder / row["path"]: int(row["ppi"]) for row in rows if "ppi" in row}
    return of_sensor(prints, sensor), stated


def _limited(items: Iterable[Item], data: str | Path) -> list[Item]:
    if len(found := list(islice(items, MOST_IMAGES + 1))) > MOST_IMAGES:
        raise SpoofkitError(f"{data} holds more images than the limit of {MOST_IMAGES:,}.")
    return found


def _with_path_facts(row: dict[str, str]) -> dict[str, str]:
    """A manifest's row, with what its path says in place of the columns that it lacks."""
    path = PurePosixPath(row["path"])
    facts = layouts.describe(PurePosixPath(path.name) if path.is_absolute() else path, {})
    if "finger" in row or "subject" in row:
        facts = {k: v for k, v in facts.items() if k not in ("finger", "subject")}
    return facts | row


def _print(root: Path, row: dict[str, str], labelled: bool) -> Print:
    label, finger = row.get("label", "live"), row.get("finger", row["path"])
    return Print(
        path=root / row["path"],
        name=row["path"],
        sensor=row.get("sensor", layouts.UNKNOWN),
        split=row.get("split", UNSPLIT),
        label=label,
        material="live" if label == "live" else row.get("material", layouts.UNKNOWN),
        subject=row.get("subject", finger),
        finger=finger,
        synthetic=row.get("origin") == "synthetic",
        problem=NO_LABEL if labelled and "label" not in row else "",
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
    return prints.where(sensor=sensor)


def examine(prints: PrintSet, stated: dict[Path, int], ppi: int | None) -> PrintSet:
    """Open every image, to give it a frame and a content digest, or else a problem."""
    low, high = images.PPI_OPTION_RANGE
    for value in {ppi, *stated.values()} - {None}:
        if not low <= (value or 0) <= high:
            raise SpoofkitError(f"A resolution of {value} ppi is outside {low} to {high}.")

    def opened(item: Print) -> Print:
        try:
            pixels, tag = images.decode(item.path)
        except images.BadImage as error:
            return replace(item, problem=str(error))
        height, width = pixels.shape
        known = layouts.SENSORS.get(item.sensor, {}).get((width, height))
        # A generated set's tags are exact, whatever the option says of the real set beside it.
        resolution = (item.synthetic and tag) or ppi or stated.get(item.path) or tag or known
        if not resolution:
            return replace(item, problem=NO_PPI)
        frame = images.Frame(width, height, resolution)
        if min(frame.working_size) < images.SMALLEST_SIDE:
            return replace(item, problem=f"too small: under {images.SMALLEST_SIDE} px at 500 ppi")
        if max(frame.working_size) > images.LARGEST_SIDE:
            return replace(item, problem=f"too large: over {images.LARGEST_SIDE} px at 500 ppi")
        return replace(item, frame=frame, content=images.content_of(pixels))

    return PrintSet(prints.name, tuple(in_threads(opened, prints.prints, "reading")))


def load(
    data: str | Path, sensor: str | None = None, ppi: int | None = None, *, test: bool = True
) -> PrintSet:
    """The usable prints of one sensor. Each image left out is logged, with the reason.

    With `test=False`, the files of the test split are not opened.
    """
    prints, stated = index(data, sensor)
    sensors = sorted({item.sensor for item in prints if not item.problem})
    if len(sensors) > 1:
        raise SpoofkitError(
            f"{data} holds several sensors. Choose one with --sensor: {', '.join(sensors)}."
        )
    if not test and not (prints := prints.filter(lambda item: item.split != "test")):
        raise SpoofkitError(f"{data} has no training split, and test images never train.")
    prints = examine(prints, stated, ppi)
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
