"""Read both sides of an audit so that no image drops out unnoticed.

Unlike `load`, these keep a print that cannot be used, with its problem, for the audit to count.
"""

from dataclasses import replace
from pathlib import Path

from spoofkit.data import images
from spoofkit.data.layouts import UNKNOWN
from spoofkit.data.reading import examine, index
from spoofkit.data.sets import UNSPLIT, Print, PrintSet


def real_side(data: str | Path, sensor: str | None = None, ppi: int | None = None) -> PrintSet:
    return examine(*index(data, sensor, labels=False), ppi)


def _unlisted(root: Path, listed: PrintSet) -> PrintSet:
    """The images in a folder that its manifest omits. They would be published with it."""
    known = {item.path for item in listed}
    names = (
        path.relative_to(root)
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in images.SUFFIXES and path not in known
    )
    kept = (name.as_posix() for name in names if "truth" not in name.parts and name.name[0] != ".")
    strays = (Print(root / n, n, UNKNOWN, UNSPLIT, "live", "live", n, n, named=False) for n in kept)
    return PrintSet(listed.name, tuple(strays))


def synthetic_side(data: str | Path, real: PrintSet, ppi: int | None = None) -> PrintSet:
    """Every image of a set, at the resolution of its tag. `ppi` is for those that have none.

    A file with the size and tag of the real ones may be one of them, so it is read as they are.
    """
    listed, stated = index(data, labels=False)
    listed += _unlisted(Path(data).expanduser().absolute(), listed)
    samples = {item.frame: item.path for item in real if item.frame}
    alike = {(f.width, f.height, images.decode(path)[1]): f for f, path in samples.items()}
    sizes = {key[:2] for key in alike}

    def read_as_real(item: Print) -> Print:
        if (
            item.lineage
            or not item.frame
            or (size := (item.frame.width, item.frame.height)) not in sizes
        ):
            return item
        return replace(item, frame=alike.get((*size, images.decode(item.path)[1]), item.frame))

    tagged = PrintSet(listed.name, tuple(replace(item, synthetic=True) for item in listed))
    return PrintSet(listed.name, tuple(map(read_as_real, examine(tagged, stated, ppi))))
