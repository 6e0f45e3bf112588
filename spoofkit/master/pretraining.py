"""BigGAN's first training, on invented master prints, with their ridge flow as a guide."""

import numpy as np
import torch
import torch.nn.functional as F
from joblib import Parallel, delayed
from torch import Tensor

from spoofkit.master import patterns
from spoofkit.master.biggan import INK, BigGenerator, BigMaster
from spoofkit.master.fields import MASTER
from spoofkit.master.model import MasterModel, MasterTask
from spoofkit.nets.adversarial import Game, generator_loss
from spoofkit.nets.residual import BigCritic
from spoofkit.runtime.devices import cores
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import stream
from spoofkit.runtime.training import Batch, Losses

GAME = Game((5e-4, 1e-3), (0.0, 0.99), scheduled=True)
CODE, GUIDE = 32, 40.0  # the entries of z that describe a flow, and the weight of following it
# At each share of the steps: the share of samples that are guided, and that of the learning rates.
# Without the guide, the ridges come clean and the fingers grow alike. So it leaves, and comes back.
PLAN = np.array(
    [
        (0, 1, 0.05),
        (0.015, 1, 1),
        (0.375, 1, 1),
        (0.5625, 0, 0.25),
        (0.705, 0, 0.25),
        (0.72, 0.6, 0.8),
        (0.9, 0.6, 0.8),
        (1, 0.6, 0.25),  # nearer zero, the critic runs away
    ]
)
SHIFT = 4  # pixels
SPREAD = 12  # pixels at 500 ppi by which a pressed finger outgrows its master print


def invented(teacher: MasterModel, count: int) -> np.ndarray:
    """Master prints in all classes, from -127 to 127."""

    def draw(numbers: np.ndarray) -> list[np.ndarray]:
        streams = (stream("pretraining", number) for number in numbers)
        prints = (teacher.sample(rng, patterns.at_random(rng))[0] for rng in streams)
        return [np.where(m.depth > -SPREAD, 127 * m.ridges, -127).astype(np.int8) for m in prints]

    parts = np.array_split(np.arange(count), min(cores(), 1 + count // 200))
    return np.concatenate(Parallel(len(parts))(delayed(draw)(part) for part in parts))


def flow(prints: Tensor) -> Tensor:
    """The direction and ink of each window, whatever the phase of its ridges."""
    dy, dx = torch.gradient(prints.float(), dim=(2, 3))
    return F.avg_pool2d(torch.cat([dx * dx - dy * dy, 2 * dx * dy, prints], 1), 16, 8).flatten(1)


class PretrainingTask(MasterTask):
    """Where a sample is guided, its z starts with the principal components of one print's flow."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, prints: np.ndarray, schedule: Schedule) -> None:
        model = BigMaster(BigGenerator(schedule.width), schedule)
        super().__init__(model, BigCritic(schedule.width, MASTER))
        self.prints, self.game = prints, GAME
        parts = torch.tensor(prints[:1000, None]).split(50)
        flows = torch.cat([flow(INK / 127 * x) for part in parts for x in (part, part.flip(3))])
        _, spread, axes = torch.pca_lowrank(flows, min(CODE, len(flows) - 1))
        self.register_buffer("mean", flows.mean(0))
        self.register_buffer("whitening", axes / spread * len(flows) ** 0.5)

    def real(self, rng: np.random.Generator) -> np.ndarray:
        chosen = self.prints[rng.integers(len(self.prints))][:, :: rng.choice([-1, 1])]
        return np.float32(INK / 127) * np.roll(chosen, rng.integers(-SHIFT, SHIFT + 1, 2), (0, 1))

    def rate_factor(self, done: float) -> float:
        return float(np.interp(done, PLAN[:, 0], PLAN[:, 2]))

    def batch(self, rng: np.random.Generator) -> Batch:
        share = np.interp(self.step / self.model.schedule.steps, PLAN[:, 0], PLAN[:, 1])
        return super().batch(rng) | {"guided": torch.rand(self.model.schedule.batch, 1) < share}

    def generator_losses(self, batch: Batch) -> Losses:
        wanted, guided, z = flow(batch["real"]), batch["guided"], batch["z"]
        code = (wanted - self.mean) @ self.whitening
        z = torch.where(guided, torch.cat([code, z[:, code.shape[1] :]], 1), z)
        fake = self.play(z)
        adversarial = generator_loss(self.critic(fake))
        astray = ((flow(fake) - wanted).square() * guided).mean()
        return {
            "generator": adversarial + GUIDE * astray,
            "adversarial": adversarial,
            "flow": astray,
        }
