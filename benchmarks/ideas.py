"""Ways to get more from synthetic prints, on validation fingers. Writes `results/ideas.json`.

The generator, any teacher and the detectors see a quarter of the training fingers, so that all the
others can validate. Each idea changes one thing in a recipe with no teacher, for the patch branch.
"""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
import typer
from torch import Tensor, nn

from spoofkit.book import results
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.evaluation import metrics
from spoofkit.ridges import branches, nbis
from spoofkit.ridges.branches import BranchTask, Pool, SmallBranch, pools
from spoofkit.ridges.centres import at_minutiae
from spoofkit.ridges.layers import local_mean, to_tensor
from spoofkit.runtime import devices
from spoofkit.runtime.files import cached
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Batch, Losses, train
from spoofkit.stages.fitting import fit
from spoofkit.stages.writing import generated, model_digest

SHARE, SEEDS, CPU = 0.25, (0, 1), PRESETS["cpu"]
REAL, SYNTHETIC, BOTH = "real only", "synthetic only", "real + synthetic"
Sides = Sequence[Sequence[Pool]]


class MixedThroughout(BranchTask):
    def sources(self) -> Sides:
        return self.pools


class SeparateStatistics(MixedThroughout):
    """Synthetic patches are normalised among themselves, and stay out of the running statistics."""

    def losses(self, batch: Batch) -> Losses:
        real = torch.arange(self.size) // 2 % 2 == 0
        terms: list[Tensor] = []
        for part, momentum in ((~real, 0.0), (real, 0.1)):
            for layer in self.network.modules():
                if isinstance(layer, nn.BatchNorm2d):
                    layer.momentum = momentum
            terms += super().losses({k: v[part] for k, v in batch.items()}).values()
        return {"cross-entropy": torch.stack(terms).mean()}


class Erasing(BranchTask):
    """Random blur, sharpening, contrast and noise, to hide marks that only the generator leaves."""

    def batch(self, rng: np.random.Generator) -> Batch:
        batch = super().batch(rng)
        x, (a, b, c) = batch["image"], torch.rand(3, self.size, 1, 1, 1)
        x = x + (1.2 * a - 0.6) * (x - F.avg_pool2d(x, 3, 1, 1, count_include_pad=False))
        return batch | {"image": 0.5 + (x - 0.5) * (0.7 + 0.6 * b) + 0.02 * c * torch.randn_like(x)}


def soft_labels(teacher: SmallBranch) -> type[BranchTask]:
    class Soft(BranchTask):
        def losses(self, batch: Batch) -> Losses:
            with torch.no_grad():
                logits = teacher.head(teacher(batch["image"]))
            return super().losses(batch | {"spoof": logits[:, 0].float().sigmoid()})

    return Soft


def patch_branch(make: type[BranchTask], sides: Sides, seed: int) -> SmallBranch:
    with torch_stream(seed, "detector"), tempfile.TemporaryDirectory() as folder:
        task = make("patch", sides, CPU.detector)
        train(task, task.steps, Path(folder), seed, make.__name__)
    assert isinstance(task.network, SmallBranch)
    return task.network


def main(livdet2011: Path) -> None:
    commit, prints = results.commit(), load(livdet2011, test=False).with_validation_split()
    seen = prints.where(split="train").share(SHARE)
    unseen = prints.filter(lambda item: item.finger not in seen.fingers)
    patches = [
        to_tensor(
            [branches.view("patch", image, at, "cpu") for at in at_minutiae(image, found)[:12]]
        )
        for image, found in zip((p.read() for p in unseen), nbis.templates(unseen), strict=True)
    ]
    rows: dict[str, dict[str, float]] = {}

    def synthetic(teacher_steps: int = 0, materials: list[str] | None = None) -> PrintSet:
        texture = replace(CPU.texture, steps=CPU.texture.steps // 2, teacher_steps=teacher_steps)
        folder = cached("stages", "models", seen.digest, texture, model_digest(None))
        model = fit(seen + prints.where(split="validation"), folder, replace(CPU, texture=texture))
        return generated(model, "synthetic", 180, 1, materials)

    def trial(name: str, make: type[BranchTask], arms: dict[str, Sides]) -> SmallBranch:
        """Adds a row of validation D-EERs, and returns the last network."""
        rows[name] = {}
        for arm, sides in arms.items():
            errors = []
            for seed in SEEDS:
                network, on = patch_branch(make, sides, seed), devices.device()
                scores = np.array(
                    [network.head(network(x.to(on))).sigmoid().mean().item() for x in patches]
                )
                errors.append(metrics.equal_error_rate(scores[~unseen.spoof], scores[unseen.spoof]))
            rows[name][arm] = 100 * float(np.mean(errors))
        print(name, rows[name], flush=True)
        return network

    def mixes(made: PrintSet) -> dict[str, Sides]:
        return {SYNTHETIC: pools([made]), BOTH: pools([seen, made])}

    arms = mixes(synthetic()) | {REAL: pools([seen])}
    teacher = trial("the starting recipe", BranchTask, arms)
    with patch.object(branches, "grain", lambda x: 4 * (x - local_mean(x, 8))):
        trial("a high-pass filter in place of grain", BranchTask, arms)
    trial("mixed to the last step", MixedThroughout, {BOTH: arms[BOTH]})
    trial("mixed, with separate normalisation", SeparateStatistics, {BOTH: arms[BOTH]})
    trial("augmentation that erases marks", Erasing, arms)
    trial("soft labels from a real-data teacher", soft_labels(teacher), arms)
    taught = synthetic(CPU.texture.teacher_steps)
    trial("a teacher in the renderer's training", BranchTask, mixes(taught))
    blends = [f"{seen.materials[1]}+{name}" for name in ("silicone", "gelatine")]
    trial("mixed materials", BranchTask, mixes(synthetic(0, seen.materials + blends)))
    results.record(
        results.FOLDER / "ideas.json",
        {"ideas": pd.DataFrame(rows).T[[REAL, SYNTHETIC, BOTH]]},
        data="livdet2011 (training split)",
        command="python benchmarks/ideas.py <livdet2011>",
        commit=commit,
        seed=", ".join(map(str, SEEDS)),
    )


if __name__ == "__main__":
    typer.run(main)
