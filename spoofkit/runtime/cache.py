"""The private cache: whatever is derived from real prints, and the checkpoints of each run."""

import os
from functools import cache
from pathlib import Path

import platformdirs

from spoofkit.runtime.files import PACKAGE, file_digest, write_text
from spoofkit.runtime.seeds import digest


def cache_root() -> Path:
    """Where everything derived from real prints is kept, readable by its owner alone."""
    root = Path(os.environ.get("SPOOFKIT_CACHE") or platformdirs.user_cache_path("spoofkit"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (root / ".gitignore").exists():
        write_text(root / ".gitignore", "*\n")
    return root.resolve()


@cache
def code_digest(module: str) -> str:
    """Changes with the code that `module` can run. "spoofkit" stands for the whole library."""
    return digest(module, file_digest(*sorted(PACKAGE.rglob("*.py"))))


def cached(module: str, kind: str, *inputs: object) -> Path:
    """The cache path of what the code of `module` makes from `inputs`."""
    return cache_root() / kind / digest(code_digest(module), *inputs)
