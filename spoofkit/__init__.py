"""Invented fingers, live and spoofed, for training fingerprint spoof detectors."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts without PyTorch.
_PUBLIC = {
    "SpoofkitError": "runtime.errors",
    "load": "data.reading",
    "inspect": "data.inspection",
    "Variation": "stages.distortion",
    "Controls": "stages.generator",
    "Generator": "stages.generator",
    "generate": "stages.writing",
    "PrintDataset": "stages.torch_data",
    "PrintStream": "stages.torch_data",
    "fit": "stages.fitting",
    "Detector": "evaluation.detector",
    "make_detector": "evaluation.detection",
    "score_files": "evaluation.detection",
    "export_onnx": "evaluation.export",
    "audit": "evaluation.leakage",
    "gather": "book.notebooks",
}
__all__ = [name for name in _PUBLIC if name != "gather"]  # which needs the `book` extra


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'spoofkit' has no attribute {name!r}")
    return getattr(import_module(f"spoofkit.{_PUBLIC[name]}"), name)
