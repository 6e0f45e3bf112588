"""A training step as one CUDA graph. Launching its thousands of kernels takes longer than they run."""

from collections.abc import Callable

import torch
from torch import Tensor

Tensors = dict[str, Tensor]
WARM_UP = 3  # calls, in which cuDNN and the optimisers make their state


class Replay:
    """Calls `work`, which must do the same on the GPU each time, to tensors of the same shapes."""

    def __init__(self, work: Callable[[Tensors], Tensors]) -> None:
        self.work, self.calls = work, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, inputs: Tensors) -> Tensors:
        self.calls += 1
        if self.calls <= WARM_UP:
            torch.cuda.synchronize()
            with torch.cuda.stream(self.stream):
                outputs = self.work(inputs)
            torch.cuda.synchronize()
            return outputs
        if self.calls == WARM_UP + 1:
            self.inputs = inputs
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.outputs = self.work(inputs)
        for name, value in inputs.items():
            self.inputs[name].copy_(value)
        self.graph.replay()
        return self.outputs
