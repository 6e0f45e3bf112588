"""Where on an image the patches lie. Every sum is exact in float32, so all devices choose alike."""

import torch
import torch.nn.functional as F
from torch import Tensor

SIDE, COUNT, CELL = 48, 40, 8  # a patch's side, the patches of a print, and their grid in pixels
SPARE = 8  # pixels of margin around a training patch
FAINTEST, FEWEST_CELLS = 1.5, 30  # grey levels of ridge contrast, over about 5 mm²
GOLDEN = 0.618


def locate(image: Tensor, count: int = COUNT) -> tuple[Tensor, Tensor]:
    """The top and left of patches spread over the finger, and whether there is a finger."""
    half = F.avg_pool2d(image[None, None], 2)
    inner = F.pad(half, (-1, -2, -1, -2))  # a crop, which exports more surely than a slice
    band = (inner - F.avg_pool2d(half, 4, 1)).abs()
    strength = F.avg_pool2d(F.avg_pool2d(band, 4), 2, 1)
    strong = strength > (5 / 16 * F.avg_pool2d(strength, 4, 1).max()).clamp(min=FAINTEST)
    cover = (25 * F.avg_pool2d(strong.float(), 5, 1))[0, 0].round()
    seen = (4 * cover >= 3 * cover.max()).flatten().long().cumsum(0)
    turns = torch.tensor(
        [int(1000 * (n + n * GOLDEN % 1)) for n in range(count)], device=image.device
    )
    wanted = turns * seen[-1] // (1000 * count)
    cells = (seen <= wanted[:, None]).sum(1)
    row = cells // torch.full_like(cells, cover.shape[1])
    corners = CELL * torch.stack([row, cells - row * cover.shape[1]], 1) + 2
    return corners, strong.sum() >= FEWEST_CELLS


def cut(image: Tensor, corners: Tensor) -> Tensor:
    """The patches, as a batch with one channel."""
    rows, columns = (corners[:, n, None] + torch.arange(SIDE, device=image.device) for n in (0, 1))
    return image.flatten()[rows[:, :, None] * image.shape[1] + columns[:, None]][:, None]
