"""Invented fingers, live and spoofed, for training fingerprint spoof detectors."""

from importlib import import_module
from typing import Any

# Imported on first use, so that the command line starts without PyTorch.
_PUBLIC = {
    "SpoofkitError": "runtime.errors",
    "load": "data.reading",
    "inspect": "data.inspection",
    "Variation": "impression.distortion",
    "Controls": "synthesis.generator",
    "Generator": "synthesis.generator",
    "generate": "workflows",
    "PrintDataset": "synthesis.torch_data",
    "PrintStream": "synthesis.torch_data",
    "fit": "synthesis.fitting",
    "Detector": "detector.model",
    "make_detector": "detector.recipe",
    "score_files": "detector.recipe",
    "export_onnx": "detector.export",
    "audit": "leakage.audit",
    "gather": "book.notebooks",
}
__all__ = [name for name in _PUBLIC if name != "gather"]  # which needs the `book` extra


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'spoofkit' has no attribute {name!r}")
    return getattr(import_module(f"spoofkit.{_PUBLIC[name]}"), name)
