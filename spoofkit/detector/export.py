"""A detector as one ONNX graph, from an image and its minutiae to the fused score."""

import logging
import warnings
from pathlib import Path
from unittest.mock import patch

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.detector.branches import SIDES, WEIGHTS, halved
from spoofkit.detector.model import Detector
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import whole


def _windows(image: Tensor, points: Tensor, side: int) -> Tensor:
    """`images.window` around each point, in operations that ONNX has."""

    def mirrored(centres: Tensor, length: int) -> Tensor:
        at = centres.round().long()[:, None] + torch.arange(side) - side // 2
        at = at % torch.full_like(at, 2 * length)
        return torch.minimum(at, 2 * length - 1 - at)

    rows, columns = mirrored(points[:, 1], image.shape[0]), mirrored(points[:, 0], image.shape[1])
    return image.flatten()[rows[:, :, None] * image.shape[1] + columns[:, None]][:, None]


class _Fused(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.networks, self.design = detector.networks, detector.schedule.design
        self.registered = nn.ModuleDict(detector.networks)

    def forward(self, image: Tensor, points: Tensor) -> Tensor:
        score = torch.zeros(())
        for name, at in (("whole", points.mean(0, keepdim=True)), ("patch", points)):
            views, network = _windows(image.float(), at, SIDES[name]), self.networks[name]
            if halved(name, self.design):
                views = (F.avg_pool2d(views, 2) + 0.5).floor()
            score = score + WEIGHTS[name] * network.head(network(views / 255)).sigmoid().mean()
        return score


def export_onnx(folder: str | Path, out: str | Path) -> None:
    """Write the detector in `folder` to `out`, with its threshold in the file's metadata."""
    if Path(out).exists():
        raise SpoofkitError(f"{out} exists. Choose another name.")
    detector = Detector.load(folder)
    example = torch.zeros(300, 200, dtype=torch.uint8), torch.ones(5, 2)
    quiet = patch.object(logging.getLogger("torch.onnx"), "level", logging.ERROR)
    with quiet, warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Fused(detector).cpu().eval(),
            example,
            input_names=["image", "points"],
            output_names=["score"],
            dynamic_shapes=({0: "height", 1: "width"}, {0: "count"}),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which name folders on this machine
    program.model.metadata_props.update(format="1", threshold=repr(detector.threshold))
    with whole(Path(out)) as scratch:
        scratch.write_bytes(program.model_proto.SerializeToString())
