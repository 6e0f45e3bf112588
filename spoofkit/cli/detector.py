"""The `detector` commands."""

import re
import textwrap
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import spoofkit
from spoofkit.cli.options import Out, Ppi, Preset, Seed, Sensor
from spoofkit.runtime import presets
from spoofkit.runtime.errors import SpoofkitError

app = typer.Typer(
    help="Train a spoof detector, set its threshold, score images with it, or export it.",
    no_args_is_help=True,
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
    """Train a detector, and set its threshold by cross-validation."""
    from spoofkit.evaluation.duration import warn_if_slow

    chosen = presets.preset(preset)
    sets = [spoofkit.load(path, sensor, ppi, test=False) for path in data]
    warn_if_slow(sets[0], chosen, fits=0, detectors=1, say=typer.echo)
    print(spoofkit.make_detector(sets, out, chosen, seed))
    print(f"Wrote {out}")


@app.command()
def pretrain(out: Out) -> None:
    """Train the shipped network, from which every detector starts, again."""
    from spoofkit.detector.patches import pretraining

    pretraining.pretrain(out)
    print(f"Wrote {out}")


@app.command()
def score(
    folder: Trained,
    images: Annotated[Path, Argument(help="An image, a folder of them, or a manifest.")],
    out: Annotated[Path, Option(help="The CSV file to write.")],
    foreign: Annotated[
        bool, Option("--foreign", help="Also score images unlike the training prints.")
    ] = False,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Score images from 0 to 1. Higher means spoof."""
    spoofkit.score_files(spoofkit.Detector.load(folder), images, out, sensor, ppi, foreign, print)
    print(f"Wrote {out}")


@app.command()
def calibrate(
    folder: Trained,
    out: Out,
    bpcer: Annotated[str, Option(metavar="RATE", help="Live prints to reject, as 1% or 0.01.")],
    data: Annotated[
        Path | None, Argument(help="New live prints. Default: the stored validation scores.")
    ] = None,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Copy a detector with a new threshold."""
    if not (found := re.fullmatch(r"\s*(\d*[.,]?\d+(?:e-\d+)?)\s*(%?)\s*", bpcer)):
        raise SpoofkitError(f"--bpcer is {bpcer!r}. Write it as 1% or 0.01.")
    rate = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
    prints = spoofkit.load(data, sensor, ppi, test=False) if data else None
    print(textwrap.fill(spoofkit.calibrate(folder, out, rate, prints), 100))
    print(f"Wrote {out}")


@app.command()
def export(folder: Trained, out: Annotated[Path, Option(help="The ONNX file to write.")]) -> None:
    """Write a detector as one ONNX graph."""
    spoofkit.export_onnx(folder, out)
    print(f"Wrote {out}")
