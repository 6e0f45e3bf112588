"""A detector as one ONNX graph, from an image to its verdict."""

import logging
import warnings
from pathlib import Path
from unittest.mock import patch

import torch

from spoofkit.detector.model import Detector
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import whole


def export_onnx(folder: str | Path, out: str | Path) -> None:
    """Write the detector in `folder` to `out`, with its threshold in the file's metadata.

    >>> spoofkit.export_onnx("detector", "detector.onnx")
    """
    if Path(out).exists():
        raise SpoofkitError(f"{out} exists. Choose another name.")
    detector = Detector.load(folder)
    judge, count = detector.network.cpu(), len(detector.network.inputs)
    example = torch.zeros(300, 200, dtype=torch.uint8), torch.ones(5, 2)
    quiet = patch.object(logging.getLogger("torch.onnx"), "level", logging.ERROR)
    with quiet, warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            judge,
            example[:count],
            input_names=judge.inputs,
            output_names=judge.outputs,
            dynamic_shapes=({0: "height", 1: "width"}, {0: "count"})[:count],
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which name folders on this machine
    program.model.metadata_props.update(
        format="2" if "judged" in judge.outputs else "1", threshold=repr(detector.threshold)
    )
    with whole(Path(out)) as scratch:
        scratch.write_bytes(program.model_proto.SerializeToString())
