"""The time and peak memory of a piece of work."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

ROWS: dict[str, dict[str, float]] = {}
LEAK = 3  # the exit code of an audit that ran to its end and flagged a pair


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


def call(name: str, items: int, work: Callable[[], object]) -> None:
    with measured(own=False) as usage:
        work()
    ROWS[name] = {"items": items, "seconds": usage.seconds, "a second": items / usage.seconds}
    if "command" in name and usage.megabytes:
        ROWS[name]["peak MB"] = usage.megabytes
    print(name, ROWS[name], file=sys.stderr, flush=True)


def command(name: str, items: int, line: str, **environment: str) -> None:
    words, variables = [sys.executable, "-m", "spoofkit", *line.split()], os.environ | environment

    def run() -> None:
        done = subprocess.run(words, stdout=subprocess.DEVNULL, env=variables)
        if done.returncode != LEAK:
            done.check_returncode()

    call(name, items, run)
