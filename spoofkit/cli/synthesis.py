"""The commands that fit a generator, and draw with one."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import spoofkit
from spoofkit.cli.options import Data, Out, Ppi, Preset, Seed, Sensor, names_in
from spoofkit.runtime import presets
from spoofkit.runtime.errors import SpoofkitError

app = typer.Typer()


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
        Path | None,
        Option(help="A folder from `fit`, or paper-narrow. Default: the shipped model."),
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
    names = None if materials is None else names_in(materials)
    if (sensor or ppi) and not screen:
        raise SpoofkitError("--sensor and --ppi are for --screen. The model sets the output's own.")
    part, real = _shard(shard), spoofkit.load(screen, sensor, ppi) if screen else None
    path = spoofkit.generate(
        out, fingers, impressions, names, seed, model, controls, ground_truth, real, part
    )
    if screen:
        print("Seed: withheld, since it would show which fingers were redrawn.")
    else:
        print(f"Seed: {seed or 0}. It always gives these fingers; for others, give another --seed.")
    print(f"Wrote {path}" if path.exists() else f"Wrote a shard. The last one will write {path}")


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
    pretrain_ppi: Annotated[
        int | None, Option(help="Their resolution, if it is not that of --ppi.")
    ] = None,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Fit a generator to your sensor and materials."""
    from spoofkit.evaluation.duration import warn_if_slow

    chosen = presets.preset(preset)
    prints = spoofkit.load(data, sensor, ppi, test=False)
    first = spoofkit.load(pretrain, None, pretrain_ppi or ppi, test=False) if pretrain else None
    warn_if_slow(prints, chosen, fits=1, detectors=0, say=typer.echo)
    print(f"Wrote {spoofkit.fit(prints, out, chosen, seed, first, model)}")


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
    paper_narrow: Annotated[
        bool, Option("--paper-narrow", help="Train that model, and none of the stages.")
    ] = False,
) -> None:
    """Train the shipped weights again."""
    from spoofkit.data.open_sets import load_open
    from spoofkit.synthesis.retraining import papers_networks, retrain

    prints = load_open(data, names_in(sets))
    papers_networks(prints, out) if paper_narrow else retrain(prints, names_in(stages), out)
    print(f"Wrote {out}")
