"""The network: from a pixel's neighbourhood and the print's style to that pixel's distribution."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.texture.likelihood.planes import CONTACT, CREASES, DEPTH, GLASS, GREY, PORES, RIDGES

WIDTH, LAYERS, STYLE, PARTS = 96, 3, 12, 4  # PARTS is the number of logistics in the mixture
SLOPE = 3  # a pixel depends only on those with a smaller x + SLOPE * y


def _disc(radius: float, step: int = 1) -> list[tuple[int, int]]:
    """(dy, dx) on a grid, nearest first."""
    grid = [(y, x) for y in range(-6, 7, step) for x in range(-6, 7, step)]
    return sorted((at for at in grid if np.hypot(*at) <= radius), key=lambda at: np.hypot(*at))


_EARLIER = [(y, x) for y, x in _disc(5.1) if (y, x) < (0, 0) and x + SLOPE * y < 0]
_AROUND = _disc(4.5, 2)
_GROUPS = [
    (GLASS, [(0, 0)]),
    (GREY, _EARLIER),
    (GLASS, _EARLIER[:4]),
    (RIDGES, _AROUND),
    (CONTACT, _disc(6, 6)),
    (DEPTH, [(0, 0)]),
    (PORES, [(0, 0), (0, 1), (1, 0)]),
    (CREASES, [(0, 0), (0, 2), (2, 0)]),
]
TAPS = np.array([(y, x, plane) for plane, places in _GROUPS for y, x in places])
NEAREST = slice(1, 5)  # the taps whose mean is the first guess at the pixel
RELATIVE = len(_EARLIER) + 5  # so many taps are greys, and are read as differences from that guess
ON_RIDGES = slice(RELATIVE, RELATIVE + len(_AROUND))
FINE = WIDTH - len(TAPS) - 1  # and so many are read a second time, with small differences magnified
GREY_UNIT, PLANE_UNIT, FINE_UNIT = 32.0, 64.0, 4.0  # levels


def offsets(columns: np.ndarray | int) -> np.ndarray:
    """Where each tap lies from a pixel's grey, in flattened planes with so many columns."""
    rows = np.multiply.outer(columns, TAPS[:, 0])
    return (rows + TAPS[:, 1]) * (CREASES + 1) + TAPS[:, 2]


def features(taps: Tensor) -> tuple[Tensor, Tensor]:
    """The network's inputs, and the guess. `wavefront._features` does the same."""
    taps = taps.float()
    guess = taps[..., NEAREST].mean(-1, keepdim=True)
    apart, rest = taps[..., :RELATIVE] - guess, torch.cat([taps[..., RELATIVE:], guess], -1)
    fine = 2 * F.softsign(apart[..., :FINE] / FINE_UNIT)
    return torch.cat([apart / GREY_UNIT, (rest - 128) / PLANE_UNIT, fine], -1), guess


class PixelNetwork(nn.Module):
    """An MLP. The style scales and shifts each layer, so for one print it folds into the weights."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(LAYERS))
        self.out, self.skip = nn.Linear(WIDTH, 3 * PARTS), nn.Linear(WIDTH, 1, bias=False)
        self.styling = nn.Sequential(
            nn.Linear(STYLE, 64), nn.SiLU(), nn.Linear(64, 2 * LAYERS * WIDTH)
        )
        with torch.no_grad():
            self.skip.weight.zero_()
            self.out.bias[2 * PARTS :] = torch.linspace(0, 2.5, PARTS)

    def folded(self, style: Tensor) -> tuple[Tensor, Tensor]:
        """For each print, the weights and biases of the hidden layers."""
        gain, bias = self.styling(style).unflatten(1, (2, LAYERS, WIDTH)).unbind(1)
        weights = torch.stack([layer.get_parameter("weight") for layer in self.layers])
        return weights * (1 + gain[..., None]), bias

    def forward(self, taps: Tensor, style: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """From prints x pixels x taps: the mixture's logits, means and log scales, in levels."""
        inputs, guess = features(taps)
        gains, biases = self.styling(style).view(-1, 2, LAYERS, 1, WIDTH).unbind(1)
        x = inputs
        for layer, gain, bias in zip(self.layers, gains.unbind(1), biases.unbind(1), strict=True):
            x = torch.addcmul(bias, layer(x), 1 + gain).relu_()
        logits, means, scales = self.out(x).float().chunk(3, -1)
        centre = guess + GREY_UNIT * (inputs @ self.skip.weight.T).float()
        return logits, centre + MEAN_UNIT * means, scales.clamp(*LOG_SCALES)


MEAN_UNIT, LOG_SCALES = 8.0, (-3.0, 5.0)


def bits(grey: Tensor, logits: Tensor, means: Tensor, scales: Tensor) -> Tensor:
    """Each pixel's negative log likelihood. Black and white take in all that lies beyond them."""
    grey, sharp = grey.float()[..., None], (-scales).exp()
    # σ(b) - σ(a) = σ(b) σ(-a) (1 - exp(a - b)), whose logarithm is stable in both tails.
    below = F.logsigmoid((grey + 0.5 - means) * sharp) * (grey < 255)
    above = F.logsigmoid((means - grey + 0.5) * sharp) * (grey > 0)
    between = torch.log(-torch.expm1(-sharp)) * ((grey > 0) & (grey < 255))
    return -(logits.log_softmax(-1) + below + above + between).logsumexp(-1) / np.log(2)


def choose(draws: Tensor, logits: Tensor, means: Tensor, scales: Tensor) -> Tensor:
    """A grey level from two draws: a uniform one picks the part, and a logistic one the place."""
    part = (logits.softmax(-1).cumsum(-1)[..., :-1] < draws[..., :1]).sum(-1, keepdim=True)
    value = means.gather(-1, part) + scales.gather(-1, part).exp() * draws[..., 1:]
    return (value[..., 0] + 0.5).clamp(0, 255).to(torch.uint8)
