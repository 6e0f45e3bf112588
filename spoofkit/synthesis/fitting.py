"""Fit a generator to a user's sensor and materials, and write it with its card."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

from spoofkit.data.layouts import material_name
from spoofkit.data.sets import PrintSet
from spoofkit.impression.distortion import DistortionModel
from spoofkit.master.designs import load_master, train_master
from spoofkit.master.model import MasterModel
from spoofkit.ridges.grouping import named
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import presets
from spoofkit.runtime.devices import rank
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import NARROW, WEIGHTS, claim, model_folder, write_text
from spoofkit.runtime.presets import Preset
from spoofkit.synthesis.writing import model_digest
from spoofkit.texture.likelihood.training import fit_likelihood
from spoofkit.texture.looks import FEWEST_PRINTS
from spoofkit.texture.model import TextureModel
from spoofkit.texture.paper.training import fit_chain
from spoofkit.texture.sensor import fit_sensor

log = logging.getLogger("spoofkit")
Stages = tuple[MasterModel, TextureModel, PrintSet]  # with the prints that they learned from
STEPS_PER_PRINT = 100  # at most, so that a few prints are not learned by heart
MOST_PRINTS = 1000  # of each material, which bounds our design's time and disk
SUBJECTS_TO_SPARE = 100  # with so many, a fifth are held out as the leakage audit's control
CARD = """\
# Fitted spoofkit generator

Use it with `spoofkit generate OUT --fingers N --impressions K --model THIS_FOLDER`.

| | |
|---|---|
| Frame | {frame.width}x{frame.height} at {frame.ppi} ppi |
| Learned materials, with training images | {materials} |
| Training fingers | {fingers}; {held} more were held out |
| Master print model | {master} |
| Distortion model | shipped |
| Renderer | {texture} |
| Seed | {seed} |

It was trained on your data, starting from spoofkit's shipped weights, so the terms of both may
apply to it. Check what it generates with `spoofkit leakage` before you share either.
"""


def seen_by_fit(prints: PrintSet) -> PrintSet:
    """The prints that `fit` may train on. It depends on the training split alone."""
    training = prints.filter(lambda item: item.split not in ("test", "validation"))
    if not training:
        raise SpoofkitError(f"{prints.name} has no training split, and test images never train.")
    training = named(training)
    if len({item.subject for item in training}) < SUBJECTS_TO_SPARE or prints.where(
        split="validation"
    ):
        return training
    return training.with_validation_split().where(split="train")


def _ours(
    prints: PrintSet, preset: Preset, seed: int, origin: Path, base: TextureModel | None
) -> Stages:
    """Keep the master print model, and fine-tune the shipped renderer."""
    parts = {m: prints.where(material=m).sample(MOST_PRINTS) for m in prints.materials}
    found = Maps(sum(parts.values(), PrintSet(prints.name, ())), fewest=FEWEST_PRINTS)
    schedule = replace(
        preset.texture, steps=min(preset.texture.steps, STEPS_PER_PRINT * len(found))
    )
    sensor = base.sensor if base else fit_sensor(found)
    return load_master(origin), fit_likelihood(found, sensor, schedule, seed, WEIGHTS), found.prints


def _papers(prints: PrintSet, preset: Preset, seed: int, pretrain: PrintSet | None) -> Stages:
    """Train BigGAN and the chain of renderers. The narrow preset starts from its shipped weights."""
    start, found = None if preset.trains_master else NARROW, Maps(prints)
    master = load_master(start) if start else train_master(prints, preset.master, seed)
    texture = fit_chain(found, fit_sensor(found), preset.texture, seed, pretrain, start)
    return master, texture, found.prints


def fit(
    prints: PrintSet,
    out: str | Path,
    preset: str | Preset = "cpu",
    seed: int = 0,
    pretrain: PrintSet | None = None,
    model: str | Path | None = None,
) -> Path:
    """Train on the training split. The same call resumes.

    With `model`, the materials of `prints` are added to its own.
    """
    chosen, folder, origin = presets.preset(preset), Path(out), model_folder(model)
    training, source = seen_by_fit(prints), pretrain and seen_by_fit(pretrain)
    # A blend becomes a material of its own, whose name must not be read as two.
    plain = (replace(p, material=material_name(p.material)) for p in training)
    training = PrintSet(training.name, tuple(plain))
    base = TextureModel.load(origin) if model else None
    if base:
        _check_addable(base, training, chosen)
    if source and chosen.texture.design != "paper":
        raise SpoofkitError(
            "Pretraining is for the paper's presets. Others start from the shipped model."
        )
    job = [training.digest, asdict(chosen), seed, source and source.digest, model_digest(origin)]
    with claim(folder, job):
        if chosen.texture.design == "paper":
            master, texture, used = _papers(training, chosen, seed, source)
        else:
            master, texture, used = _ours(training, chosen, seed, origin, base)
        if rank() == 0:
            counts = [f"{m} ({len(used.where(material=m))})" for m in texture.materials]
            kept = [m for m in base.materials if m not in texture.materials] if base else []
            card = CARD.format(
                frame=texture.sensor.frame,
                materials=", ".join([*counts, *(f"{m} (from an earlier fit)" for m in kept)]),
                fingers=len(used.fingers),
                held=len(prints.filter(lambda p: p.split != "test").fingers - training.fingers),
                master=master.schedule if chosen.trains_master else "not retrained",
                texture=", ".join(f"{k} {v}" for k, v in texture.schedule.items()),
                seed=seed,
            )
            write_text(folder / "README.md", card)
            master.save(folder)
            DistortionModel.load(origin).save(folder)
            (base.extended(texture) if base else texture).save(folder)
    return folder


def _check_addable(base: TextureModel, prints: PrintSet, preset: Preset) -> None:
    if preset.texture.design == "paper" or not all(r.controlled for r in base.renderers.values()):
        raise SpoofkitError("The paper's design cannot add a material. Fit all of them together.")
    if (theirs := prints.frame) != (ours := base.sensor.frame):
        raise SpoofkitError(
            f"The model's frame is {ours.width}x{ours.height} at {ours.ppi} ppi, and these prints' is "
            f"{theirs.width}x{theirs.height} at {theirs.ppi} ppi. For another sensor, fit without --model."
        )
