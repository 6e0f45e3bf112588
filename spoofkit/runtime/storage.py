"""The one way to save: tensors and a JSON description in a versioned safetensors file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import whole

FORMAT = 1


def save(path: Path, kind: str, tensors: Mapping[str, Tensor], **about: object) -> None:
    plain = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    header = json.dumps({"format": FORMAT, "kind": kind, **about})
    with whole(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(plain, {"spoofkit": header}))


def load(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors and description that `save` wrote. Loading runs no code from the file."""
    if not path.is_file():
        raise SpoofkitError(f"{path.parent} holds no {kind}: {path.name} is missing.")
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["spoofkit"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, ValueError) as error:
        raise SpoofkitError(f"{path} is damaged, or is not a spoofkit file ({error}).") from None
    if about["format"] > FORMAT:
        raise SpoofkitError(f"{path} has format {about['format']}. Upgrade spoofkit to open it.")
    if about["kind"] != kind:
        raise SpoofkitError(f"{path} holds a {about['kind']}, not a {kind}.")
    return tensors, about


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: value for name, value in tensors.items()}
