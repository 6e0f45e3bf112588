"""One network call for the requests of many threads, which is what keeps a GPU busy."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from threading import Lock

import torch
from torch import Tensor


class Batcher:
    """Calls take and give batches of one, of the same shapes. Whichever thread is next serves all.

    The batch is always filled to `size`, so a result does not depend on what else was waiting.
    """

    def __init__(self, network: Callable[..., Tensor], size: int) -> None:
        self.network, self.size, self.lock = network, size, Lock()
        self.waiting: deque[tuple[tuple[Tensor, ...], Future[Tensor]]] = deque()

    def __call__(self, *inputs: Tensor) -> Tensor:
        result: Future[Tensor] = Future()
        self.waiting.append((inputs, result))
        with self.lock:
            while not result.done():
                self._serve(min(self.size, len(self.waiting)))
        return result.result()

    def _serve(self, count: int) -> None:
        requests, results = zip(*(self.waiting.popleft() for _ in range(count)), strict=True)
        filled = requests + requests[:1] * (self.size - count)
        try:
            outputs = self.network(*map(torch.cat, zip(*filled, strict=True)))
        except BaseException as error:  # every caller must hear of it, or it would wait for ever
            for result in results:
                result.set_exception(error)
        else:
            for result, output in zip(results, outputs.split(1), strict=False):
                result.set_result(output)
