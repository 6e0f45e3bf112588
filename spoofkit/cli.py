"""The command line: a thin layer over the library, which each command imports as it runs."""

import json
import logging
import re
import sys
import textwrap
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import spoofkit
from spoofkit.runtime import presets
from spoofkit.runtime.errors import SpoofkitError

app = typer.Typer(
    help=spoofkit.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
detector = typer.Typer(
    help="Train a spoof detector, score images with one, or export it.", no_args_is_help=True
)
app.add_typer(detector, name="detector")

Data = Annotated[Path, Argument(help="A folder of prints, or a CSV manifest.")]
Out = Annotated[Path, Option(help="A new or empty folder.")]
Trained = Annotated[Path, Argument(metavar="DIR", help="A folder from `detector train`.")]
Sensor = Annotated[str | None, Option(help="Choose one of the data's sensors, or name its sensor.")]
Ppi = Annotated[int | None, Option(help="The images' resolution. It overrides their tags.")]
Preset = Annotated[str, Option(help=f"One of: {', '.join(presets.PRESETS)}.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.replace(";", ",").split(",")]


def _shard(text: str | None) -> tuple[int, int]:
    from spoofkit.runtime.devices import rank, world

    if text is None:
        return rank(), world()
    if not (found := re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", text)):
        raise SpoofkitError(f"--shard is {text!r}. Write it as 0/4, up to 3/4.")
    return int(found[1]), int(found[2])


@app.command()
def generate(
    out: Annotated[Path, Argument(help="A new or empty folder.")],
    fingers: Annotated[int, Option(help="How many fingers to invent.")],
    impressions: Annotated[int, Option(help="Impressions of each finger in each material.")],
    materials: Annotated[
        str | None, Option(help="Such as live,latex,clay+latex. Default: all.")
    ] = None,
    seed: Annotated[
        int | None, Option(help="Default: 0, or with --screen a secret one made from REAL.")
    ] = None,
    model: Annotated[
        Path | None, Option(help="A folder from `fit`. Default: the shipped model.")
    ] = None,
    pattern: Annotated[
        str | None, Option(help="arch, tented-arch, left-loop, right-loop or whorl.")
    ] = None,
    pressure: Annotated[
        float | None, Option(help="From -3 (light, dry) to 3 (firm, moist).")
    ] = None,
    distortion: Annotated[float, Option(help="σ of the distortion coefficients.")] = 0.66,
    components: Annotated[int, Option(help="Distortion components to sample.")] = 2,
    rotation: Annotated[float, Option(help="The largest rotation, in degrees.")] = 30,
    translation: Annotated[float, Option(help="The largest shift, in pixels at 500 ppi.")] = 25,
    ten_fingers: Annotated[bool, Option("--ten-fingers", help="Make each ten a subject.")] = False,
    ground_truth: Annotated[
        bool, Option("--ground-truth", help="Add masks, ridge maps, minutiae.")
    ] = False,
    screen: Annotated[
        Path | None, Option(metavar="REAL", help="Redraw any finger that matches these prints.")
    ] = None,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Write one of N parts. Default: torchrun's rank.")
    ] = None,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Write a synthetic data set, with its manifest and data card."""
    variation = spoofkit.Variation(rotation, translation, distortion, components)
    pattern = pattern and "-".join(pattern.lower().replace("_", " ").split())
    controls = spoofkit.Controls(pattern, pressure, ten_fingers, variation)
    names = None if materials is None else _names(materials)
    if (sensor or ppi) and not screen:
        raise SpoofkitError("--sensor and --ppi are for --screen. The model sets the output's own.")
    part, real = _shard(shard), spoofkit.load(screen, sensor, ppi) if screen else None
    path = spoofkit.generate(
        out, fingers, impressions, names, seed, model, controls, ground_truth, real, part
    )
    print(f"Wrote {path}" if path.exists() else f"Wrote a shard. The last one will write {path}")


@app.command()
def inspect(data: Data, as_json: Json = False, sensor: Sensor = None, ppi: Ppi = None) -> None:
    """Count a data set's images, and report its problems."""
    report = spoofkit.inspect(data, sensor, ppi)
    if as_json:
        return print(json.dumps(report, indent=2))
    import pandas as pd

    print(pd.DataFrame(report["counts"]).to_string(index=False))
    print(f"\nImages: {report['images']}. Problems: {len(report['problems'])}.")
    for problem in report["problems"]:
        paths = problem["paths"]
        more = [f"and {len(paths) - 3} more"] if len(paths) > 3 else []
        print(f"- {problem['message']}" + (f" ({', '.join(paths[:3] + more)})" if paths else ""))


@app.command()
def fit(
    data: Data,
    out: Out,
    preset: Preset = "cpu",
    seed: Seed = 0,
    model: Annotated[
        Path | None, Option(help="Add DATA's materials to a copy of this fitted model.")
    ] = None,
    pretrain: Annotated[Path | None, Option(help="Prints that start the paper's chain.")] = None,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Fit a generator to your sensor and materials."""
    from spoofkit.evaluation.estimate import warn_if_slow

    chosen = presets.preset(preset)
    if pretrain and not chosen.texture.chain:
        raise SpoofkitError(
            "--pretrain is for the paper's presets. Others start from the shipped model."
        )
    prints = spoofkit.load(data, sensor, ppi, test=False)
    first = spoofkit.load(pretrain, test=False) if pretrain else None
    warn_if_slow(prints, chosen, fits=1, detectors=0, say=typer.echo)
    print(f"Wrote {spoofkit.fit(prints, out, chosen, seed, first, model)}")


@detector.command("train")
def train_detector(
    data: Annotated[list[Path], Argument(help="Real and synthetic data sets.")],
    out: Out,
    seed: Seed = 0,
    preset: Preset = "cpu",
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Train a detector, and choose its threshold on validation fingers."""
    from spoofkit.evaluation.estimate import warn_if_slow

    chosen = presets.preset(preset)
    sets = [spoofkit.load(path, sensor, ppi, test=False) for path in data]
    warn_if_slow(sets[0], chosen, fits=0, detectors=1, say=typer.echo)
    print(spoofkit.make_detector(sets, out, chosen, seed))
    print(f"Wrote {out}")


@detector.command()
def score(
    folder: Trained,
    images: Annotated[Path, Argument(help="An image, a folder of them, or a manifest.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Score images from 0 to 1. Higher means spoof."""
    skipped = spoofkit.score_files(spoofkit.Detector.load(folder), images, out, sensor, ppi)
    print(f"Wrote {out}" + (f". Images that could not be judged: {skipped}." if skipped else ""))


@detector.command()
def export(folder: Trained, out: Annotated[Path, Option(help="The ONNX file to write.")]) -> None:
    """Write a detector as one ONNX graph."""
    spoofkit.export_onnx(folder, out)
    print(f"Wrote {out}")


@app.command()
def leakage(
    synthetic: Data,
    real: Data,
    as_json: Json = False,
    threshold: Annotated[
        int | None, Option(help="Flag from this score. Default: calibrated.")
    ] = None,
    control: Annotated[
        Path | None,
        Option(
            help="Real prints that the generator never saw. Default: those that `fit` holds out."
        ),
    ] = None,
    exhaustive: Annotated[bool, Option("--exhaustive", help="Use no shortlist.")] = False,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Look for real fingers in a synthetic set."""
    made, prints = (spoofkit.load(path, sensor, ppi) for path in (synthetic, real))
    unseen = spoofkit.load(control, sensor, ppi) if control else None
    found = spoofkit.audit(made, prints, threshold, unseen, exhaustive)
    if as_json:
        return print(json.dumps(found.summary(), indent=2))
    for row in found.flagged:
        print(f"{row['score']:4}  {row['synthetic']}  {row['real']}")
    if not found.control.empty:
        print(found.control.round(1).to_string(), end="\n\n")
    print("\n\n".join(textwrap.fill(part, 100) for part in found.verdict.split("\n\n")))


@app.command()
def book(
    data: Annotated[Path | None, Option(help="Your prints. Default: a generated stand-in.")] = None,
    preset: Preset = "cpu",
    out: Annotated[Path | None, Option(help="Where the site goes. Default: _build/html.")] = None,
    seed: Seed = 0,
    show_real: Annotated[
        bool, Option("--show-real", help="Show real prints, in a private site.")
    ] = False,
    record: Annotated[Path | None, Option(help="Also record the figures in this folder.")] = None,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Execute the chapters and build the site."""
    try:
        from spoofkit.book.run import Run
        from spoofkit.book.runner import build
    except ModuleNotFoundError as error:
        raise SpoofkitError(
            f"The book needs {error.name}: install spoofkit's `book` extra."
        ) from None
    run = Run(
        str(data.expanduser().resolve()) if data else None, preset, sensor, ppi, seed, show_real
    )
    print(f"Wrote {build(run, out, record) / 'index.html'}")


@app.command()
def retrain(
    data: Annotated[Path, Argument(help="The folder that holds the open sets.")],
    out: Out,
    stages: Annotated[
        str, Option(help="The others are copied.")
    ] = "master,distortion,texture,embedding",
    sets: Annotated[
        str, Option(help="Which sets to use.")
    ] = "neurotech-crossmatch,fvc2004-db1-b,minex3",
) -> None:
    """Train the shipped weights again."""
    from spoofkit.data.open_sets import load_open
    from spoofkit.stages.retraining import retrain

    retrain(load_open(data, _names(sets)), _names(stages), out)
    print(f"Wrote {out}")


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="spoofkit")
    except (SpoofkitError, OSError) as error:
        sys.exit(f"Error: {error}")
