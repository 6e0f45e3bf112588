"""The one way to seed: every random stream is named, so none depends on another's use."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def digest(*parts: object) -> str:
    """A stable name for JSON-like values."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def derive(*names: object) -> int:
    """The 60-bit seed of the stream with these names, such as `(seed, "finger", 7)`."""
    return int(digest(*map(str, names))[:15], 16)


def stream(*names: object) -> np.random.Generator:
    return np.random.default_rng(derive(*names))


@contextmanager
def torch_stream(*names: object) -> Iterator[None]:
    """Seed PyTorch inside the block, and leave the caller's CPU stream as it was."""
    import torch

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(derive(*names))
        yield
