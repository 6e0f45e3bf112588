"""What a renderer is trained on: equations 3 to 7, and the `cpu` design's texture statistics."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.data.images import to_bytes
from spoofkit.master.fields import CANVAS
from spoofkit.nets.adversarial import PAPER_GAME, Adversarial, Game, generator_loss
from spoofkit.nets.layers import local_mean, to_tensor
from spoofkit.nets.residual import BigCritic
from spoofkit.ridges.maps import GREY
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.runtime.seeds import stream
from spoofkit.runtime.training import Batch, Losses
from spoofkit.texture import examples as texture_examples
from spoofkit.texture.binariser import Binariser
from spoofkit.texture.embedding import Embedder
from spoofkit.texture.examples import Examples
from spoofkit.texture.model import renderer
from spoofkit.texture.renderers import (
    DEPTH,
    NOISE,
    PORES,
    RIDGES,
    PaperRenderer,
    PatchCritic,
    StyleEncoder,
)

PATCH, BORDER, STYLE_PATCH = 96, 8, 64  # pixels at 500 ppi; the border is drawn but not judged
OVERSHOOT = 0.3  # how far past black and white a renderer may draw before clipping


def ridge_loss(binariser: Binariser, image: Tensor, given: Tensor) -> Tensor:
    """Equation 5, as a mean over the finger's pixels."""
    wanted = (given[:, RIDGES].mean(1, keepdim=True) > 0).float()
    inside = (given[:, [DEPTH]] > 0).float()
    return (
        0.5 * ((binariser(image).sigmoid() - wanted).square() * inside).sum() / (inside.sum() + 1)
    )


def identity_loss(embedder: Embedder, fake: Tensor, real: Tensor) -> Tensor:
    """Equation 4."""
    made, wanted = (embedder(F.avg_pool2d(image, 2)) for image in (fake, real))
    return 0.5 * (made - wanted).square().sum(1).mean()


def spectrum_loss(fake: Tensor, real: Tensor) -> Tensor:
    """Compare each patch's power at every scale and direction, wherever in the patch it lies."""
    taper = torch.hann_window(fake.shape[-1], device=fake.device)

    def power(image: Tensor) -> Tensor:
        spectrum = torch.fft.rfft2(
            (image - image.mean((2, 3), True)) * taper * taper[:, None], norm="ortho"
        )
        return (F.avg_pool2d(spectrum.real**2 + spectrum.imag**2, 8, ceil_mode=True) + 1e-5).log()

    return F.l1_loss(power(fake), power(real))


def moments_loss(fake: list[Tensor], real: list[Tensor]) -> Tensor:
    """Compare the mean of each of a network's features over each patch."""
    means = [[x.mean((2, 3), dtype=torch.float32) for x in side] for side in (fake, real)]
    gaps = [F.l1_loss(a, b) / (b.abs().mean() + 1e-6) for a, b in zip(*means, strict=True)]
    return torch.stack(gaps).mean()


def pore_loss(fake: Tensor, real: Tensor, given: Tensor) -> Tensor:
    """Compare fine detail pixel by pixel, but only where the renderer was told of a pore."""
    error, near = fake - real, F.interpolate(given[:, [PORES]], scale_factor=2)
    return ((error - F.avg_pool2d(error, 5, 1, 2)).abs() * near).sum() / (near.sum() + 1)


def saturate(image: Tensor) -> Tensor:
    """Clip to 0 and 1, as a sensor does, and let a little gradient through the clipped part."""
    leak = 0.2 * (image.clamp(-OVERSHOOT, 1 + OVERSHOOT) - image.clamp(0, 1))
    return image.clamp(0, 1) + leak - leak.detach()


def class_vector(material: str) -> np.ndarray:
    """What a conditional paper renderer adds to z to be told the material."""
    return 2 * stream("class", material).standard_normal(PaperRenderer.STYLE)


class TextureTask(Adversarial):
    """Train one renderer on `materials`, each drawn by the square root of its image count."""

    def __init__(
        self,
        examples: Examples,
        materials: list[str],
        schedule: TextureSchedule,
        binariser: Binariser,
        embedder: Embedder | None,
    ) -> None:
        generator = nn.ModuleDict({"renderer": renderer(schedule)})
        self.paper = schedule.design == "paper"
        if self.paper:
            critic = BigCritic(schedule.width, CANVAS, 0 if schedule.chain else len(materials))
            super().__init__(generator, critic, PAPER_GAME)
        else:
            generator["encoder"] = StyleEncoder()
            patch_critic = PatchCritic(schedule.width, len(materials))
            super().__init__(
                generator, patch_critic, Game((4e-4, 8e-4), (0.0, 0.99), 0.02, 10.0, True)
            )
        self.examples, self.materials, self.schedule = examples, materials, schedule
        self.numbers = [examples.numbers(material) for material in materials]
        self.binariser, self.embedder = binariser, embedder

    def train(self, mode: bool = True) -> "TextureTask":
        super().train(mode)
        for frozen in filter(None, (self.embedder,)):
            frozen.eval()
        return self

    def batch(self, rng: np.random.Generator) -> Batch:
        shares, pairs, styles = np.sqrt([len(numbers) for numbers in self.numbers]), [], []
        labels = rng.choice(len(shares), self.schedule.batch, p=shares / shares.sum())
        for label in labels:
            layers = self.examples.layers(rng.choice(self.numbers[label]))
            if self.paper:
                view = texture_examples.canvas(layers)
                offset = 0 if self.schedule.chain else class_vector(self.materials[label])
                styles.append(offset + rng.standard_normal(PaperRenderer.STYLE))
            else:
                view = texture_examples.patch(layers, PATCH, rng, anywhere=rng.random() < 0.12)
                styles.append(style_patches(layers, 2, rng))
            pairs.append(texture_examples.pair(view[:, :: rng.choice([-1, 1])]))
        given, real = (to_tensor(list(part)) for part in zip(*pairs, strict=True))
        return {
            "given": given,
            "real": self.judged(real, BORDER),
            "style": torch.tensor(np.array(styles)).float() if self.paper else to_tensor(styles),
            "noise": torch.randn(len(given), *given.shape[2:], NOISE).permute(0, 3, 1, 2),
            "label": torch.from_numpy(labels),
        }

    def judged(self, x: Tensor, border: int) -> Tensor:
        return x if self.paper else x[..., border:-border, border:-border]

    def drawn(self, networks: nn.Module, batch: Batch) -> tuple[Tensor, Tensor]:
        """The images, and the texture vectors that they were drawn with."""
        style = batch["style"]
        if not self.paper:
            style = networks.get_submodule("encoder")(style)
            style = style + 0.15 * torch.randn_like(style)  # so that nearby vectors look alike
        image = networks.get_submodule("renderer")(batch["given"], style, batch["noise"])
        return self.judged(image, BORDER), style

    def generator_losses(self, batch: Batch) -> Losses:
        """Equation 6."""
        (raw, style), real = self.drawn(self.generator, batch), batch["real"]
        fake, given = saturate(raw), self.judged(batch["given"], BORDER // 2)
        self.fake = fake.detach()
        terms = {"ridge": ridge_loss(self.binariser, fake, given)}
        total = self.schedule.ridge_weight * terms["ridge"]
        if self.embedder:
            terms["identity"] = identity_loss(self.embedder, fake, real)
            total = total + self.schedule.identity_weight * terms["identity"]
        if isinstance(self.critic, PatchCritic):
            made, wanted = (self.critic.features(image, given) for image in (fake, real))
            terms["adversarial"] = generator_loss(self.critic.score(made, batch["label"]))
            shade = (
                local_mean(fake - real, 4).abs().mean()
                + F.relu((raw - 0.5).abs() - 0.5 - OVERSHOOT).mean()
            )
            terms["texture"] = (
                spectrum_loss(fake, real) + 2 * moments_loss(made, wanted) + 10 * shade
            )
            terms["pores"] = pore_loss(fake, real, given)
            total = total + terms["texture"] + 15 * terms["pores"] + 0.03 * style.square().mean()
        else:
            terms["adversarial"] = generator_loss(self.judge(batch)(fake))
        return {"generator": total + terms["adversarial"]} | terms

    def judge(self, batch: Batch) -> Callable[[Tensor], Tensor]:
        critic, given = self.critic, self.judged(batch["given"], BORDER // 2)
        if isinstance(critic, PatchCritic):
            return lambda image: critic.score(critic.features(image, given), batch["label"])
        return lambda image: critic(2 * image - 1, batch["label"])

    @torch.no_grad()
    def preview(self) -> np.ndarray:
        """Renderings of a pattern of rings, since those of real ridge maps would show a finger."""
        side, device = CANVAS if self.paper else PATCH, next(self.parameters()).device
        batch = {k: v[:4].to(device) for k, v in self.batch(stream("preview")).items()}
        rings = np.cos(2 * np.pi / 9.3 * np.hypot(*(np.indices((side, side)) - side / 2)))
        corners = F.pixel_unshuffle(to_tensor([np.clip(2 * rings, -1, 1)]), 2).to(device)
        batch["given"][:, RIDGES] = corners * (batch["given"][:, [DEPTH]] > 0)
        return to_bytes(
            np.hstack(list(self.drawn(self.average.eval(), batch)[0][:, 0].cpu().numpy()))
        )


def style_patches(layers: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Patches from elsewhere in a print, channels last: they share its texture, not its ridges."""
    views = (texture_examples.patch(layers, STYLE_PATCH, rng, anywhere=False) for _ in range(count))
    return np.dstack([view[..., GREY] for view in views])
