"""The game of equations 1, 3 and 7, shared by the master print GAN and the renderer."""

import copy
import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from spoofkit.runtime.training import Batch, Losses, Phase, Task

PENALTY_EVERY, MEASURE_EVERY = 8, 10  # steps


@dataclass(frozen=True)
class Game:
    """How the two sides are trained. It is saved with what it trains."""

    rates: tuple[float, float]  # of the generator and the critic
    betas: tuple[float, float]
    penalty: float = 0.0  # the weight of R1, which keeps a critic from memorising a small set
    clip: float | None = None  # the largest gradient norm
    scheduled: bool = False  # whether the rates warm up and decay


PAPER_GAME = Game((1e-4, 4e-4), (0.0, 0.9))


def generator_loss(fake_score: Tensor) -> Tensor:
    """The non-saturating form of equation 1: -log D(G(z))."""
    return F.softplus(-fake_score.float()).mean()


def critic_loss(real_score: Tensor, fake_score: Tensor) -> Tensor:
    """Equation 1, negated: -log D(I) - log(1 - D(G(z)))."""
    return F.softplus(-real_score.float()).mean() + F.softplus(fake_score.float()).mean()


class Adversarial(Task):
    """A generator, its discriminator (`critic`) and a running average of the generator."""

    def __init__(self, generator: nn.Module, critic: nn.Module, game: Game) -> None:
        super().__init__()
        self.generator, self.critic = generator, critic
        self.average = copy.deepcopy(generator)
        self.game, self.steady = game, not game.penalty

    def sample(self, *inputs: Tensor) -> Tensor:
        return self.generator(*inputs)

    def play(self, *inputs: Tensor) -> Tensor:
        """The samples for `generator_losses`. They are kept for the critic's turn."""
        fake = self.sample(*inputs)
        self.inputs, self.fake = inputs, fake.detach()
        return fake

    def generator_losses(self, batch: Batch) -> Losses:
        raise NotImplementedError

    def judge(self, images: Tensor) -> Tensor:
        return self.critic(images)

    def critic_losses(self, batch: Batch) -> Losses:
        penalised = self.game.penalty > 0 and self.step % PENALTY_EVERY == 0
        real = batch["real"].detach().requires_grad_(penalised)
        real_score = self.judge(real)
        loss = critic_loss(real_score, self.judge(self.fake))
        if penalised:  # R1: a critic that is flat at real samples cannot simply memorise them
            total = real_score.flatten(1).float().mean(1).sum()
            (slope,) = torch.autograd.grad(total, real, create_graph=True)
            steepness = slope.square().flatten(1).sum(1).mean()
            loss = loss + self.game.penalty * PENALTY_EVERY / 2 * steepness
        return {"discriminator": loss}

    def phases(self) -> list[Phase]:
        turns = (
            ("generator", self.generator, self.generator_losses, self.game.rates[0]),
            ("discriminator", self.critic, self.critic_losses, self.game.rates[1]),
        )
        return [Phase(*turn, self.game.betas, self.game.clip or math.inf) for turn in turns]

    def rate_factor(self, done: float) -> float:
        return super().rate_factor(done) if self.game.scheduled else 1.0

    @torch.no_grad()
    def after_step(self) -> None:
        """The average measures its own batch statistics and spectral norms: means of them are wrong."""
        update = get_ema_multi_avg_fn(1 - max(0.002, 1 / (1 + self.step / 15)))
        update(list(self.average.parameters()), list(self.generator.parameters()), self.step)
        if self.step % max(1, min(self.step // 100, MEASURE_EVERY)) == 0 and [
            *self.average.buffers()
        ]:
            self.average.train()(*self.inputs)
