"""The recipes of the shipped weights. Reserved subjects are in the test split, so none trains."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from spoofkit.data.images import Frame
from spoofkit.data.open_sets import OPTICAL
from spoofkit.data.sets import PrintSet
from spoofkit.impression.distortion import DistortionModel, correspondences, fit_distortion
from spoofkit.master.designs import pretrain_biggan
from spoofkit.master.population import fit_population
from spoofkit.ridges.maps import Maps
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import WEIGHTS, claim
from spoofkit.runtime.presets import Schedule, TextureSchedule
from spoofkit.synthesis.writing import generated
from spoofkit.texture.likelihood.training import fit_likelihood
from spoofkit.texture.paper.embedding import train_embedding
from spoofkit.texture.paper.training import fit_chain
from spoofkit.texture.sensor import fit_sensor

TEXTURE = TextureSchedule("cpu", 96, steps=25_000, batch=64)
NARROW = Schedule("paper", 8, 4000, batch=4), TextureSchedule("paper", 8, 2400, batch=1)
FRAME = Frame(512, 512, 500)
EMBEDDING_STEPS, EMBEDDING_FINGERS = 1500, 800


def _optical(prints: PrintSet) -> PrintSet:
    if not (optical := prints.filter(lambda item: item.sensor in OPTICAL)):
        raise SpoofkitError(f"This stage needs one of the optical sets: {', '.join(OPTICAL)}.")
    return optical


def master(prints: PrintSet, out: Path) -> None:
    fit_population(prints).save(out)


def distortion(prints: PrintSet, out: Path) -> None:
    fit_distortion(correspondences(_optical(prints))).save(out)


def texture(prints: PrintSet, out: Path) -> None:
    """The network learns from both optical sets, and the live look is that of the first."""
    optical = _optical(prints)
    named = (
        replace(p, material="live" if p.sensor == optical[0].sensor else "other") for p in optical
    )
    optical = PrintSet(optical.name, tuple(named))
    sensor = fit_sensor(Maps(optical.where(material="live")), FRAME)
    fitted = fit_likelihood(Maps(optical), sensor, TEXTURE, seed=0, start=None)
    fitted.materials.pop("other", None)
    fitted.save(out)


def embedding(prints: PrintSet, out: Path) -> None:
    """Half of each batch is real, and half comes from the three stages that are in `out`."""
    invented = generated(out, "embedding", EMBEDDING_FINGERS, 2, ["live"])
    train_embedding([prints, invented], EMBEDDING_STEPS).save(out)


def papers_networks(open_sets: PrintSet, out: Path) -> None:
    """The model `paper-narrow`. Float16 halves its files."""
    optical, (first, second) = _optical(open_sets.where(split="train")), NARROW
    with claim(out, [open_sets.digest, first, second]):
        found = Maps(optical.where(sensor=optical[0].sensor))
        drawing, painting = (
            pretrain_biggan(first),
            fit_chain(found, fit_sensor(found, FRAME), second, 0),
        )
        for network in (drawing.network, *painting.renderers.values()):
            network.half()
        for stage in (drawing, DistortionModel.load(WEIGHTS), painting):
            stage.save(out)


STAGES: dict[str, Callable[[PrintSet, Path], None]] = {
    recipe.__name__: recipe for recipe in (master, distortion, texture, embedding)
}


def retrain(open_sets: PrintSet, stages: Sequence[str], out: Path) -> None:
    """Write a full set of weights: the named stages trained anew, and the others as shipped."""
    if unknown := set(stages) - STAGES.keys():
        raise SpoofkitError(
            f"There is no stage {min(unknown)!r}. Choose from: {', '.join(STAGES)}."
        )
    with claim(out, [open_sets.digest, sorted(stages)]):
        for name, recipe in STAGES.items():
            if name in stages:
                recipe(open_sets.where(split="train"), out)
            else:
                for path in WEIGHTS.glob(f"{name}*.safetensors"):
                    shutil.copyfile(path, out / path.name)
