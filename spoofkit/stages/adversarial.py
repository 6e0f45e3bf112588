"""The game of equations 1, 3 and 7, shared by the master print GAN and the renderer."""

import copy
import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.runtime.training import Batch, Losses, Phase, Task

PAPER_RATES, PAPER_BETAS = (1e-4, 4e-4), (0.0, 0.9)
PENALTY_EVERY = 8


def generator_loss(fake_score: Tensor) -> Tensor:
    """The non-saturating form of equation 1: -log D(G(z))."""
    return F.softplus(-fake_score.float()).mean()


def critic_loss(real_score: Tensor, fake_score: Tensor) -> Tensor:
    """Equation 1, negated: -log D(I) - log(1 - D(G(z)))."""
    return F.softplus(-real_score.float()).mean() + F.softplus(fake_score.float()).mean()


class Adversarial(Task):
    """A generator, its discriminator (`critic`) and a running average of the generator.

    A subclass's `generator_losses` leaves its samples in `self.fake` for the critic's turn.
    """

    fake: Tensor

    def __init__(
        self,
        generator: nn.Module,
        critic: nn.Module,
        rates: tuple[float, float],
        betas: tuple[float, float],
        penalty: float = 0.0,
    ) -> None:
        super().__init__()
        self.generator, self.critic = generator, critic
        self.average = copy.deepcopy(generator)
        self.rates, self.betas, self.penalty = rates, betas, penalty

    def generator_losses(self, batch: Batch) -> Losses:
        raise NotImplementedError

    def judge(self, batch: Batch) -> Callable[[Tensor], Tensor]:
        """The critic's score as a function of the images alone."""
        return self.critic

    def critic_losses(self, batch: Batch) -> Losses:
        penalised = self.penalty > 0 and self.step % PENALTY_EVERY == 0
        judge, real = self.judge(batch), batch["real"].detach().requires_grad_(penalised)
        real_score = judge(real)
        loss = critic_loss(real_score, judge(self.fake))
        if penalised:  # R1: a critic that is flat at real samples cannot simply memorise them
            total = real_score.flatten(1).float().mean(1).sum()
            (slope,) = torch.autograd.grad(total, real, create_graph=True)
            loss = loss + self.penalty * PENALTY_EVERY / 2 * slope.square().flatten(1).sum(1).mean()
        return {"discriminator": loss}

    def phases(self) -> list[Phase]:
        clip = math.inf if self.rates == PAPER_RATES else 10.0
        turns = (
            ("generator", self.generator, self.generator_losses, self.rates[0]),
            ("discriminator", self.critic, self.critic_losses, self.rates[1]),
        )
        return [Phase(*turn, self.betas, clip) for turn in turns]

    def rate_factor(self, done: float) -> float:
        return 1.0 if self.rates == PAPER_RATES else super().rate_factor(done)

    @torch.no_grad()
    def after_step(self) -> None:
        weight = max(0.002, 1 / (1 + self.step / 15))
        pairs = zip(
            self.average.state_dict().values(), self.generator.state_dict().values(), strict=True
        )
        for mean, value in pairs:
            mean.lerp_(value, weight) if mean.is_floating_point() else mean.copy_(value)
