"""The one way to save: tensors and a JSON description in a versioned safetensors file."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_bytes

Stored = tuple[dict[str, Tensor], dict[str, Any]]


def newest_format(kind: str) -> int:
    return {"detector": 3, "renderer": 2}.get(kind, 1)


def save(path: Path, kind: str, tensors: Mapping[str, Tensor], **about: object) -> None:
    plain = {name: value.detach().cpu().contiguous().clone() for name, value in tensors.items()}
    header = json.dumps({"format": newest_format(kind), "kind": kind, **about})
    write_bytes(path, safetensors.torch.save(plain, {"spoofkit": header}))


@contextmanager
def opened(path: Path, kind: str) -> Iterator[Stored]:
    """What `save` wrote. No code in the file is run, and a block that cannot use it calls it damaged."""
    if not path.is_file():
        raise SpoofkitError(f"{path.parent} holds no {kind}: {path.name} is missing.")
    try:
        with safe_open(path, "pt") as file:
            about = json.loads((file.metadata() or {})["spoofkit"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if about["kind"] != kind:
            raise SpoofkitError(f"{path} holds a {about['kind']}, not a {kind}.")
        if (found := about["format"]) > newest_format(kind):
            raise SpoofkitError(f"{path} has format {found}. Upgrade spoofkit to open it.")
        yield tensors, about
    except SpoofkitError:
        raise
    except (SafetensorError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise SpoofkitError(f"{path} is damaged, or is not a spoofkit file ({error}).") from None


def load(path: Path, kind: str) -> Stored:
    with opened(path, kind) as stored:
        return stored


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The tensors whose names start with `prefix`, without it."""
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: value for name, value in tensors.items()}
