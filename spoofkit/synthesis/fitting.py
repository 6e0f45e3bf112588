"""Fit a generator to a user's sensor and materials, and write it with its card."""

import logging
from dataclasses import asdict, replace
from pathlib import Path

from spoofkit.data.sets import PrintSet
from spoofkit.impression.distortion import DistortionModel
from spoofkit.master.designs import load_master, train_master
from spoofkit.runtime import presets
from spoofkit.runtime.devices import rank
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import WEIGHTS, claim, write_text
from spoofkit.runtime.presets import Preset, TextureSchedule
from spoofkit.synthesis.writing import model_digest
from spoofkit.texture.model import TextureModel
from spoofkit.texture.training import fit_texture

log = logging.getLogger("spoofkit")
STEPS_PER_IMAGE = 30  # of a material that is added to a fitted model
MOST_PRINTS = 1000  # of each material: the `cpu` design's steps draw only 18,000 patches in all
CARD = """\
# Fitted spoofkit generator

Use it with `spoofkit generate OUT --fingers N --impressions K --model THIS_FOLDER`.

| | |
|---|---|
| Frame | {frame.width}x{frame.height} at {frame.ppi} ppi |
| Learned materials, with training images | {materials} |
| Training fingers | {fingers}; {held} more were held out for validation |
| Master print GAN | {master} |
| Distortion model | shipped |
| Renderer | {texture} |
| Seed | {seed} |

It was trained on your data, starting from spoofkit's shipped weights, so the terms of both may
apply to it. Check what it generates with `spoofkit leakage` before you share either.
"""


def fit(
    prints: PrintSet,
    out: str | Path,
    preset: str | Preset = "cpu",
    seed: int = 0,
    pretrain: PrintSet | None = None,
    model: str | Path | None = None,
) -> Path:
    """Train on the training split, less its validation fingers. The same call resumes.

    The `cpu` design fine-tunes the shipped renderer and keeps its master print GAN. The paper's
    design trains both from scratch. With `model`, the materials of `prints` are added to its own.
    """
    chosen, folder, origin = presets.preset(preset), Path(out), Path(model or WEIGHTS)
    prints = prints.with_validation_split()
    training = prints.where(split="train")
    if chosen.texture.design == "cpu":
        parts = (training.where(material=m).sample(MOST_PRINTS) for m in training.materials)
        training = training.filter({item for part in parts for item in part}.__contains__)
    source = pretrain.with_validation_split().where(split="train") if pretrain else None
    base = TextureModel.load(origin) if model else None
    schedule = _for_adding(base, training, chosen.texture) if base else chosen.texture
    job = [training.digest, asdict(chosen), seed, source and source.digest, model_digest(origin)]
    with claim(folder, job):
        trains_master = chosen.master.design == "paper"
        master = (
            train_master(training, chosen.master, seed) if trains_master else load_master(origin)
        )
        fitted = fit_texture(
            training, schedule, seed, origin, source, base.sensor if base else None
        )
        for material in set(training.materials) - fitted.model.materials.keys():
            log.warning("Left out the material %s: none of its images shows a finger.", material)
        if rank() == 0:
            counts = (f"{m} ({len(training.where(material=m))})" for m in fitted.model.materials)
            kept = [m for m in base.materials if m not in fitted.model.materials] if base else []
            card = CARD.format(
                frame=fitted.model.sensor.frame,
                materials=", ".join([*counts, *(f"{m} (from an earlier fit)" for m in kept)]),
                fingers=len(training.fingers),
                held=len(prints.where(split="validation").fingers),
                master=chosen.master if trains_master else "not retrained",
                texture=schedule,
                seed=seed,
            )
            write_text(folder / "README.md", card)
            master.save(folder)
            DistortionModel.load(origin).save(folder)
            (replace(fitted, model=base.extended(fitted.model)) if base else fitted).save(folder)
    return folder


def _for_adding(base: TextureModel, prints: PrintSet, schedule: TextureSchedule) -> TextureSchedule:
    if schedule.design != "cpu" or (base.schedule.design, base.schedule.width) != (
        "cpu",
        schedule.width,
    ):
        raise SpoofkitError(
            "Materials can be added only to a model of the cpu design, by that preset."
        )
    if (theirs := prints.frame) != (ours := base.sensor.frame):
        raise SpoofkitError(
            f"The model's frame is {ours.width}x{ours.height} at {ours.ppi} ppi, and these prints' is "
            f"{theirs.width}x{theirs.height} at {theirs.ppi} ppi. For another sensor, fit without --model."
        )
    return replace(schedule, steps=min(schedule.steps, STEPS_PER_IMAGE * len(prints)))
