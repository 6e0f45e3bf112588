"""The network that looks at one patch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.nets.layers import block

SPOOF, DAMAGED, FOREIGN = range(3)  # the network's logits


def grain(image: Tensor) -> Tensor:
    """Each pixel against its 3x3 block, squashed so that faint texture weighs as much as an edge."""
    x = F.pad(image, (1, 1, 1, 1), "replicate")
    x = x[..., :-2] + x[..., 1:-1] + x[..., 2:]
    return torch.tanh(60 * (image - (x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]) / 9))


class PatchNetwork(nn.Module):
    """Six convolutions on a patch's grain and its greys. Only "foreign" sees how bright it is."""

    def __init__(self, width: int) -> None:
        super().__init__()
        a, b, c = width, 2 * width, 4 * width
        self.body = nn.Sequential(
            *(block(2, a, 2, 4), block(a, b), block(b, b, 2)),
            *(block(b, c, 2), block(c, c), block(c, c, 2)),
        )
        self.head = nn.Linear(c, 2)
        self.foreign = nn.Sequential(nn.Linear(c + 3, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """From patches of 0 to 1: the three logits, and the features."""
        mean = patches.mean((2, 3), True)
        x = torch.stack([grain(patches)[:, 0], 4 * (patches - mean)[:, 0]], -1).permute(0, 3, 1, 2)
        features = self.body(x).mean((2, 3))
        levels = 4 * torch.cat([mean[..., 0, 0], patches.amax((2, 3)), patches.amin((2, 3))], 1) - 2
        logits = self.head(features), self.foreign(torch.cat([features, levels], 1))
        return torch.cat(logits, 1).float(), features


def evidence(logits: Tensor) -> Tensor:
    """A patch is no live skin if it is like a known spoof, or like damaged skin."""
    return (logits[:, SPOOF].exp() + logits[:, DAMAGED].exp() + 1e-20).log()
