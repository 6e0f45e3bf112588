"""Invented fingers, live and spoofed, for training fingerprint spoof detectors."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Imported on first use, so that the command line starts without PyTorch.
_PUBLIC = {
    "SpoofkitError": "runtime.errors",
    "load": "data.reading",
    "inspect": "data.inspection",
    "named": "ridges.grouping",
    "Variation": "impression.distortion",
    "Controls": "synthesis.generator",
    "Generator": "synthesis.generator",
    "generate": "workflows",
    "PrintDataset": "synthesis.torch_data",
    "PrintStream": "synthesis.torch_data",
    "fit": "workflows",
    "Detector": "detector.model",
    "make_detector": "detector.recipe",
    "score_files": "detector.scoring",
    "export_onnx": "detector.export",
    "calibrate": "detector.calibration",
    "evaluate": "evaluation.testing",
    "compare": "evaluation.comparing",
    "audit": "leakage.audit",
    "gather": "book.notebooks",
}
__all__ = [name for name in _PUBLIC if name != "gather"]  # which needs the `book` extra


def __dir__() -> list[str]:
    return [*_PUBLIC, "__version__"]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'spoofkit' has no attribute {name!r}")
    return getattr(import_module(f"spoofkit.{_PUBLIC[name]}"), name)
