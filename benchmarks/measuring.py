"""The time and peak memory of a piece of work."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil


@dataclass
class Usage:
    seconds: float = 0.0
    megabytes: float = 0.0


@contextmanager
def measured(own: bool = True) -> Iterator[Usage]:
    """Resident memory is summed over child processes, and over this one if `own`."""
    usage, over, this = Usage(), threading.Event(), psutil.Process()

    def watch() -> None:
        while not over.wait(0.25):
            with suppress(psutil.Error):
                family = [this] * own + this.children(recursive=True)
                now = sum(process.memory_info().rss for process in family) / 1e6
                usage.megabytes = max(usage.megabytes, now)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    try:
        yield usage
    finally:
        usage.seconds = time.perf_counter() - start
        over.set()
