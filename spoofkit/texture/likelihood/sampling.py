"""Drawing prints with the network: one at a time on a core, or a batch at once on a GPU."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import logit

from spoofkit.runtime import devices
from spoofkit.texture import looks
from spoofkit.texture.likelihood import network, planes, wavefront
from spoofkit.texture.likelihood.network import WIDTH, PixelNetwork
from spoofkit.texture.likelihood.planes import GREY, MARGIN
from spoofkit.texture.renderer import Drawn, Renderer, Shot
from spoofkit.texture.sensor import Sensor

UNITS = network.GREY_UNIT, network.PLANE_UNIT, network.FINE_UNIT, network.MEAN_UNIT


class Canvas:
    """A print in the making. Its random draws are fixed beforehand, two for each pixel."""

    def __init__(self, shot: Shot, sensor: Sensor) -> None:
        self.planes, self.depth = planes.invented(shot, sensor.background)
        self.region = planes.region(self.planes, sensor.plain)
        self.order, self.starts = wavefront.fronts(self.region)
        self.style = torch.tensor(shot.look[None, looks.STYLE], dtype=torch.float32)
        rng = shot.impression.stream("pixels", shot.material)
        self.draws = rng.random((len(self.order), 2), np.float32)
        self.draws[:, 1] = logit(self.draws[:, 1].clip(1e-4, 1 - 1e-4))

    @property
    def image(self) -> np.ndarray:
        return self.planes[MARGIN:-MARGIN, MARGIN:-MARGIN, GREY]


@torch.no_grad()
def draw_one(net: PixelNetwork, canvas: Canvas, fronts: int | None = None) -> None:
    """On the CPU. It can stop after so many `fronts`."""
    hidden, biases = net.folded(canvas.style.to(net.out.weight.device))
    out = F.pad(net.out.weight.T, (0, -net.out.out_features % wavefront.LANES))
    weights = hidden[0].mT, biases[0], out, net.out.bias, net.skip.weight[0]
    _, columns, count = canvas.planes.shape
    wavefront.sweep(
        canvas.planes.reshape(-1),
        canvas.order * count,
        canvas.starts[: fronts and fronts + 1],
        network.offsets(columns),
        canvas.draws,
        np.array([*UNITS, *network.LOG_SCALES, network.RELATIVE], np.float32),
        tuple(value.detach().cpu().contiguous().numpy() for value in weights),
    )


@torch.no_grad()
def draw_batch(net: PixelNetwork, canvases: Sequence[Canvas]) -> None:
    """On the network's device. Fronts cross the whole frame, so that all prints keep in step."""
    device, (_, columns, count) = net.out.weight.device, canvases[0].planes.shape
    order, starts = wavefront.fronts(planes.region(canvases[0].planes, plain=False))
    spread = np.zeros((len(canvases), canvases[0].region.size, 2), np.float32)
    for row, canvas in zip(spread, canvases, strict=True):
        row[canvas.order] = canvas.draws
    arrays = [
        np.stack([getattr(c, name).ravel() for c in canvases]) for name in ("planes", "region")
    ]
    flat, wanted, draws, pixels, taps = (
        torch.from_numpy(x).to(device) for x in (*arrays, spread, order, network.offsets(columns))
    )
    style = torch.cat([canvas.style for canvas in canvases]).to(device)
    for front in filter(len, pixels.split(np.diff(starts).tolist())):
        at = front * count
        grey = network.choose(draws[:, front], *net(flat[:, at[:, None] + taps], style))
        flat[:, at] = grey.where(wanted[:, front], flat[:, at])
    for canvas, grey in zip(canvases, flat[:, GREY::count].cpu().numpy(), strict=True):
        canvas.planes[..., GREY] = grey.reshape(-1, columns)


class PixelRenderer(Renderer):
    kind = "pixels"

    def __init__(self, width: int = WIDTH) -> None:
        super().__init__(width)
        self.network = PixelNetwork()

    def draw(self, shots: Sequence[Shot], sensor: Sensor) -> list[Drawn]:
        canvases = [Canvas(shot, sensor) for shot in shots]
        if (size := devices.batch_size()) == 1:
            for canvas in canvases:
                draw_one(self.network, canvas)
        else:  # always a full batch, since a GPU's rounding can change with the size
            for start in range(0, len(canvases), size):
                draw_batch(self.network, (canvases[start : start + size] * size)[:size])
        return [(canvas.image / np.float32(255), canvas.depth) for canvas in canvases]
