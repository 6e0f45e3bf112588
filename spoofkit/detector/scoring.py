"""Score files: one row for each image."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from spoofkit.data import manifest, reading
from spoofkit.data.layouts import UNKNOWN
from spoofkit.detector.judge import OK
from spoofkit.detector.model import Detector
from spoofkit.runtime.errors import SpoofkitError

COLUMNS = ("path", "score", "decision", "status")


def score_files(
    detector: Detector,
    data: str | Path,
    out: str | Path,
    sensor: str | None = None,
    ppi: int | None = None,
    foreign: bool = False,
    say: Callable[[str], object] | None = None,
) -> int:
    """Write one row for each image, and return how many could not be judged.

    With `foreign`, images unlike the training prints are scored too. `say` is given a summary.

    >>> spoofkit.score_files(spoofkit.Detector.load("detector"), "IMAGES", "scores.csv")
    """
    path = Path(out)
    if path.exists() and not _is_score_file(path):
        raise SpoofkitError(f"{out} exists and is not a score file. Choose another name.")
    prints, stated = reading.index(data, sensor, labels=False)
    if not sensor and detector.sensor != UNKNOWN and all(p.sensor == UNKNOWN for p in prints):
        prints = reading.of_sensor(prints, detector.sensor)
    prints = reading.examine(prints, stated, ppi)
    if prints.where(problem=reading.NO_PPI) and not prints.where(problem=""):
        raise SpoofkitError(f"The images in {data} have no credible resolution tag. Give --ppi.")
    table = detector.judge(prints, foreign=foreign)
    table["path"], judged = [item.name for item in prints], table["score"].notna()
    table["decision"] = table["score"].map(detector.decide).where(judged, "")
    table["score"] = table["score"].map("{:.6f}".format).where(judged, "")
    manifest.write(path, COLUMNS, table[list(COLUMNS)].to_dict("records"))
    if say:
        calls = Counter(table["decision"])
        say(
            f"Judged {judged.sum():,} of {len(table):,} images: {calls['live']:,} live, {calls['spoof']:,} spoof."
        )
        for (scored, status), count in Counter(zip(judged, table["status"], strict=True)).items():
            if status != OK:
                say(f"{'Scored anyway' if scored else 'Not judged'}: {count:,} ({status}).")
    return int((~judged).sum())


def _is_score_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(100).strip() in (b"", ",".join(COLUMNS).encode())
