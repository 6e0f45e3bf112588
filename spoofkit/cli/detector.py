"""The `detector` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import spoofkit
from spoofkit.cli.options import Out, Ppi, Preset, Seed, Sensor
from spoofkit.runtime import presets

app = typer.Typer(
    help="Train a spoof detector, score images with one, or export it.", no_args_is_help=True
)
Trained = Annotated[Path, Argument(metavar="DIR", help="A folder from `detector train`.")]


@app.command("train")
def train_detector(
    data: Annotated[list[Path], Argument(help="Real and synthetic data sets.")],
    out: Out,
    seed: Seed = 0,
    preset: Preset = "cpu",
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Train a detector, and choose its threshold on validation fingers."""
    from spoofkit.evaluation.duration import warn_if_slow

    chosen = presets.preset(preset)
    sets = [spoofkit.load(path, sensor, ppi, test=False) for path in data]
    warn_if_slow(sets[0], chosen, fits=0, detectors=1, say=typer.echo)
    print(spoofkit.make_detector(sets, out, chosen, seed))
    print(f"Wrote {out}")


@app.command()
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


@app.command()
def export(folder: Trained, out: Annotated[Path, Option(help="The ONNX file to write.")]) -> None:
    """Write a detector as one ONNX graph."""
    spoofkit.export_onnx(folder, out)
    print(f"Wrote {out}")
