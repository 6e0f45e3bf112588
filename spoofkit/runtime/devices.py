"""Which device runs the networks, at what precision, and how work spreads over the cores."""

import os
import platform
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

from tqdm import tqdm

from spoofkit.runtime.errors import SpoofkitError

if TYPE_CHECKING:
    import torch

bytes(30_000_000)  # once it has freed this much, glibc reuses the memory of image-sized arrays


def _choice(variable: str, allowed: tuple[str, ...]) -> str | None:
    value = os.environ.get(variable, "").lower() or None
    if value and value not in allowed:
        raise SpoofkitError(f"{variable} is {value!r}. Use one of: {', '.join(allowed)}.")
    return value


@cache
def device() -> torch.device:
    """CUDA, else the CPU; `SPOOFKIT_DEVICE` overrides.

    Apple's GPU is never the default: PyTorch is unsafe there when several threads call it.
    """
    import torch

    found = "cuda" if torch.cuda.is_available() else "cpu"
    kind = _choice("SPOOFKIT_DEVICE", ("cpu", "cuda", "mps")) or found
    if not getattr(torch, kind).is_available():
        raise SpoofkitError(f"SPOOFKIT_DEVICE is {kind!r}, and PyTorch finds none here. Unset it.")
    if kind == "cuda":
        return torch.device(kind, int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device(kind)


@cache
def precision() -> str:
    """bfloat16 where the hardware has it, since emulating it is slower than float32."""
    import torch

    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    chosen = _choice("SPOOFKIT_PRECISION", ("float32", "bfloat16"))
    return chosen or ("bfloat16" if native else "float32")


def autocast() -> torch.autocast:
    import torch

    return torch.autocast(device().type, torch.bfloat16, enabled=precision() == "bfloat16")


def layout() -> torch.memory_format:
    """Channels last is quicker, but off the CPU some of its gradients are wrong (PyTorch 188344)."""
    import torch

    return torch.channels_last if device().type == "cpu" else torch.contiguous_format


def full_precision() -> AbstractContextManager[object]:
    """A GPU otherwise convolves float32 in TF32, and its scores would differ from the CPU's."""
    import torch

    on_gpu = device().type == "cuda"
    return torch.backends.cudnn.flags(enabled=True, allow_tf32=False) if on_gpu else nullcontext()


def cores() -> int:
    return os.process_cpu_count() or 1


@contextmanager
def one_core_each() -> Iterator[None]:
    """Networks use one thread each, so jobs can run side by side and round alike in any number."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def rank() -> int:
    """This process's number under `torchrun`, else 0."""
    return int(os.environ.get("RANK", 0))


def world() -> int:
    """How many processes `torchrun` started, else 1."""
    return int(os.environ.get("WORLD_SIZE", 1))


def batch_size() -> int:
    """Prints that the renderer draws at once. On a CPU, one to each core is the quickest."""
    return 96 if device().type == "cuda" else 1


def hardware() -> str:
    import cpuinfo
    import torch

    processor = cpuinfo.get_cpu_info().get("brand_raw", platform.machine())
    runs_on = torch.cuda.get_device_name(device()) if device().type == "cuda" else device().type
    return f"{processor}, {cores()} cores; networks on {runs_on} in {precision()}"


def progress[Item](items: Iterable[Item], label: str, total: int, done: int = 0) -> Iterable[Item]:
    """A bar in a terminal or notebook for work of over a second, unless `SPOOFKIT_QUIET` is set."""
    watched = "ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())
    quiet = not watched or bool(os.environ.get("SPOOFKIT_QUIET")) or rank() > 0
    return tqdm(items, label, total, initial=done, disable=quiet, delay=1, mininterval=0.5)


def in_threads[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], label: str, workers: int = 0
) -> Iterator[Result]:
    """Map `work` over `items` in order, on all cores, with only a few results in memory."""
    workers = workers or cores()

    def results() -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            try:
                for item in items:
                    pending.append(pool.submit(work, item))
                    if len(pending) > 2 * workers:
                        yield pending.popleft().result()
                yield from (future.result() for future in pending)
            finally:  # after Ctrl-C or an error, start nothing more
                pool.shutdown(cancel_futures=True)

    yield from progress(results(), label, len(items))
