"""Muon: momentum, with each matrix's update made orthogonal. Small networks learn faster with it.

PyTorch's own takes no convolutions, and always works in bfloat16, which many processors emulate.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from spoofkit.runtime import devices

MOMENTUM, DECAY = 0.9, 0.05


def orthogonal(x: Tensor) -> Tensor:
    """`x` with its singular values near 1, by Newton and Schulz's iteration. It has few rows."""
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        square = x @ x.T
        x = torch.addmm(
            x, torch.addmm(square, square, square, beta=-4.775, alpha=2.0315), x, beta=3.4445
        )
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Sequence[Tensor], rate: float) -> None:
        super().__init__(matrices, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,), kind = self.param_groups, getattr(torch, devices.precision())
        for weight in group["params"]:
            mean = self.state[weight].setdefault("mean", torch.zeros_like(weight))
            ahead = weight.grad.lerp(mean.lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            update = orthogonal(ahead.flatten(1).to(kind)).view(weight.shape)
            weight.mul_(1 - DECAY * group["lr"]).sub_(update, alpha=group["lr"])
