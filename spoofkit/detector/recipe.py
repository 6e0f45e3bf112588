"""Detectors from end to end: the default training recipe, and score files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from spoofkit.data import manifest, reading
from spoofkit.data.layouts import UNKNOWN
from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.model import Detector, train_detector
from spoofkit.runtime import presets
from spoofkit.runtime.devices import rank
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import claim, write_text
from spoofkit.runtime.presets import Preset

COLUMNS = ("path", "score", "decision", "status")


def make_detector(
    sets: Sequence[PrintSet], out: str | Path, preset: str | Preset = "cpu", seed: int = 0
) -> str:
    """Train on the sets' training splits, write the detector and its card, and return the card.

    Synthetic sets are used only if they help on real validation fingers, where that can be told.
    """
    schedule, split = presets.preset(preset).detector, [s.with_validation_split() for s in sets]
    real = [prints for prints in split if not prints[0].synthetic]
    recipes = {"all the sets": split}
    validation = _part(real, "validation")
    if not validation.has_both_classes:
        validation = _part(split, "validation")
    elif len(real) < len(split) and _part(real, "train").has_both_classes:
        recipes = {"the real sets only": real, "real and synthetic sets": split}
    with claim(Path(out), [[prints.digest for prints in split], asdict(schedule), seed]):
        detectors = {
            name: train_detector([s.where(split="train") for s in used], schedule, seed, validation)
            for name, used in recipes.items()
        }
        best, card = choose(detectors, validation)
        best.sensor = (real or split)[0][0].sensor
        if rank() == 0:
            write_text(
                Path(out) / "README.md", f"# Spoof detector\n\n{schedule}, seed {seed}.\n\n{card}\n"
            )
            best.save(Path(out))
    return card


def _part(sets: Sequence[PrintSet], split: str) -> PrintSet:
    parts = (prints.where(split=split).scoped(number) for number, prints in enumerate(sets))
    return sum(parts, PrintSet(split, ()))


def choose(detectors: dict[str, Detector], validation: PrintSet) -> tuple[Detector, str]:
    """The first of one or two detectors, unless the second is clearly better; and what was found.

    A lead within the noise of so few validation fingers is as likely to be a loss on new ones.
    """
    if not validation.has_both_classes:
        note = "There were too few fingers to validate on, so the threshold is an untested 0.5."
        return next(iter(detectors.values())), note
    spoof, (name, *rivals) = validation.spoof, detectors
    scores = {k: d.scores(validation)["score"].to_numpy() for k, d in detectors.items()}
    lines = [
        f"Validation AUC after training on {k}: {metrics.auc(s[~spoof], s[spoof]):.4f}."
        for k, s in scores.items()
    ]
    for rival in rivals:
        fingers = [item.finger for item in validation]
        low, high = metrics.interval(metrics.auc, scores[rival], spoof, fingers, scores[name])
        name = rival if low > 0 else name
        lines.append(
            f"The second's gain is between {low:+.4f} and {high:+.4f} (95%, over fingers), so it is "
            f"{'' if low > 0 else 'not '}clearly better. Kept the detector trained on {name}."
        )
    best, live = detectors[name], scores[name][~spoof]
    rejected = int((live > best.threshold).sum())
    lines.append(
        f"Its threshold, {best.threshold:.3f}, was chosen on the same validation prints. It rejects "
        f"{rejected} of their {len(live)} live ones, which leaves room for a false detection rate of "
        f"{metrics.upper_bound(rejected, len(live)):.1%} or more, and misses "
        f"{(scores[name][spoof] <= best.threshold).sum()} of their {spoof.sum()} spoofs."
    )
    if any(item.synthetic for item in validation):
        lines.append(
            "The validation prints include synthetic ones, which say little about real ones."
        )
    return best, "\n".join(lines)


def score_files(
    detector: Detector,
    data: str | Path,
    out: str | Path,
    sensor: str | None = None,
    ppi: int | None = None,
) -> int:
    """Write one row for each image, and return how many could not be judged."""
    path = Path(out)
    if path.exists() and not _is_score_file(path):
        raise SpoofkitError(f"{out} exists and is not a score file. Choose another name.")
    prints, stated = reading.index(data, sensor, labels=False)
    if not sensor and detector.sensor != UNKNOWN and all(p.sensor == UNKNOWN for p in prints):
        prints = reading.of_sensor(prints, detector.sensor)
    prints = reading.examine(prints, stated, ppi)
    if prints.where(problem=reading.NO_PPI) and not prints.where(problem=""):
        raise SpoofkitError(f"The images in {data} have no credible resolution tag. Give --ppi.")
    table = detector.judge(prints, remember=False)
    rows = (
        {
            "path": item.name,
            "score": f"{score:.6f}" if status == "ok" else "",
            "decision": ("spoof" if score > detector.threshold else "live")
            if status == "ok"
            else "",
            "status": status,
        }
        for item, score, status in zip(prints, table["score"], table["status"], strict=True)
    )
    manifest.write(path, COLUMNS, rows)
    return int((table["status"] != "ok").sum())


def _is_score_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.readline(100).strip() in (b"", ",".join(COLUMNS).encode())
