"""Fit a generator to a user's sensor and materials, and write it with its card."""

import logging
from dataclasses import asdict
from pathlib import Path

from spoofkit.data.sets import PrintSet
from spoofkit.runtime import presets
from spoofkit.runtime.devices import rank
from spoofkit.runtime.files import WEIGHTS, claim, write_text
from spoofkit.runtime.presets import Preset
from spoofkit.stages.distortion import DistortionModel
from spoofkit.stages.master import MasterModel, train_master
from spoofkit.stages.texture_training import fit_texture
from spoofkit.stages.writing import model_digest

log = logging.getLogger("spoofkit")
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
    start: str | Path | None = None,
) -> Path:
    """Train on the training split, less its validation fingers. The same call resumes.

    The `cpu` design fine-tunes the renderer of `start`, or else the shipped one, and keeps its
    master print GAN. The paper's design trains both from scratch.
    """
    chosen, folder, origin = presets.preset(preset), Path(out), Path(start or WEIGHTS)
    prints = prints.with_validation_split()
    training = prints.where(split="train")
    source = pretrain.with_validation_split().where(split="train") if pretrain else None
    job = [training.digest, asdict(chosen), seed, source and source.digest, model_digest(origin)]
    with claim(folder, job):
        trains_master = chosen.master.design == "paper"
        master = (
            train_master(training, chosen.master, seed)
            if trains_master
            else MasterModel.load(origin)
        )
        fitted = fit_texture(training, chosen.texture, seed, origin, source)
        for material in set(training.materials) - fitted.model.materials.keys():
            log.warning("Left out the material %s: none of its images shows a finger.", material)
        if rank() == 0:
            counts = (f"{m} ({len(training.where(material=m))})" for m in fitted.model.materials)
            card = CARD.format(
                frame=fitted.model.sensor.frame,
                materials=", ".join(counts),
                fingers=len(training.fingers),
                held=len(prints.where(split="validation").fingers),
                master=chosen.master if trains_master else "not retrained",
                texture=chosen.texture,
                seed=seed,
            )
            write_text(folder / "README.md", card)
            master.save(folder)
            DistortionModel.load(origin).save(folder)
            fitted.save(folder)
    return folder
