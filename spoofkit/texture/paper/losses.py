"""What the paper's renderer is trained on: equations 3 to 7."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from spoofkit.data.images import to_bytes, window
from spoofkit.master.fields import CANVAS, MASTER
from spoofkit.nets.adversarial import PAPER_GAME, Adversarial, generator_loss
from spoofkit.nets.layers import to_tensor
from spoofkit.nets.residual import BigCritic
from spoofkit.ridges import analysis, maps
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.runtime.training import Batch, Losses
from spoofkit.texture.paper.binariser import Binariser
from spoofkit.texture.paper.embedding import Embedder
from spoofkit.texture.paper.network import PaperRenderer, binary_print

IDENTITY_WEIGHT, RIDGE_WEIGHT = 2.0, 10.0  # equation 6's λ2 and λ3; the adversarial term has 1
LEAK = 0.2  # of the gradient that passes black and white, or a saturated pixel could never recover


def identity_loss(made: Tensor, wanted: Tensor) -> Tensor:
    """Equation 4, between two batches of embeddings."""
    return 0.5 * (made - wanted).square().sum(1).mean()


def ridge_loss(read_back: Tensor, binary: Tensor, inside: Tensor) -> Tensor:
    """Equation 5, as a mean over the finger's pixels."""
    return 0.5 * ((read_back - binary).square() * inside).sum() / inside.sum().clamp(min=1)


def saturate(image: Tensor) -> Tensor:
    """Clip to 0 and 1, as a sensor does."""
    leak = LEAK * (image - image.clamp(0, 1))
    return image.clamp(0, 1) + leak - leak.detach()


def example(layers: np.ndarray, mirror: int) -> list[np.ndarray]:
    """The 512x512 view of a real print, with its binary print and its mask at 250 ppi."""
    size = np.array(layers.shape[1::-1])
    finger = 8 * np.argwhere(layers[::8, ::8, maps.MASK]).mean(0)[::-1]
    x, y = np.where(size > CANVAS, np.clip(finger, CANVAS / 2, size - CANVAS / 2), size / 2)
    grey, ridges, mask = (
        window(layers[..., n].copy(), x, y, CANVAS, fill)[:, ::mirror]
        for n, fill in ((maps.GREY, 255), (maps.RIDGES, 128), (maps.MASK, 0))
    )
    depth = analysis.halve(analysis.depth(mask > 0))
    return [grey, binary_print(ridges / np.float32(127.5) - 1, depth), depth > 0]


class PaperTask(Adversarial):
    """Train one renderer on the prints `numbers` of `found`."""

    def __init__(
        self,
        found: maps.Maps,
        numbers: list[int],
        schedule: TextureSchedule,
        binariser: Binariser,
        embedder: Embedder,
    ) -> None:
        critic = BigCritic(schedule.width, CANVAS)
        super().__init__(PaperRenderer(schedule.width), critic, PAPER_GAME)
        self.found, self.numbers, self.size = found, numbers, schedule.batch
        self.binariser, self.embedder = binariser, embedder

    def train(self, mode: bool = True) -> PaperTask:
        super().train(mode)
        self.embedder.eval()
        return self

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = rng.choice(self.numbers, self.size)
        examples = (example(self.found[n], int(rng.choice([-1, 1]))) for n in chosen)
        columns = zip(*examples, strict=True)
        real, binary, inside = (to_tensor(list(column)) for column in columns)
        style = torch.randn(self.size, PaperRenderer.STYLE)
        return {"real": real, "binary": binary, "inside": inside, "style": style}

    def sample(self, *inputs: Tensor) -> Tensor:
        return saturate(self.generator(*inputs))

    def generator_losses(self, batch: Batch) -> Losses:
        """Equation 6."""
        fake = self.play(batch["binary"], batch["style"])
        adversarial = generator_loss(self.judge(fake))
        identity = identity_loss(
            *(self.embedder(F.avg_pool2d(x, 2)) for x in (fake, batch["real"]))
        )
        ridge = ridge_loss(self.binariser(fake).sigmoid(), batch["binary"], batch["inside"])
        total = adversarial + IDENTITY_WEIGHT * identity + RIDGE_WEIGHT * ridge
        return {
            "generator": total,
            "adversarial": adversarial,
            "identity": identity,
            "ridge": ridge,
        }

    def judge(self, images: Tensor) -> Tensor:
        return self.critic(2 * images - 1)

    @torch.no_grad()
    def preview(self) -> np.ndarray:
        """Renderings of a pattern of rings, since those of real ridge maps would show a finger."""
        radius, device = (
            np.hypot(*np.indices((MASTER, MASTER)) - MASTER / 2),
            next(self.parameters()).device,
        )
        rings = to_tensor([(np.cos(2 * np.pi / 4.6 * radius) > 0) & (radius < 100)] * 4)
        style = torch.linspace(-1, 1, 4)[:, None].expand(-1, PaperRenderer.STYLE)
        drawn = self.average.eval()(rings.to(device), style.to(device))
        return to_bytes(np.hstack(list(drawn[:, 0].cpu().numpy())))
