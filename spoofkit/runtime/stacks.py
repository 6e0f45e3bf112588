"""Many fingers at once on a GPU, through the same code that draws one on the CPU.

Code written for one NumPy array also runs on a `Stack` of them. Its arithmetic then becomes one
PyTorch call for the whole stack. A step that a GPU does badly is marked `@each`, and runs for each
member on the CPU's cores.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property, partial, wraps
from itertools import chain, repeat
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
from numpy.lib.mixins import NDArrayOperatorsMixin
from torch import Tensor

from spoofkit.runtime import devices

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Work = Callable[[Any], Sequence[Result]]  # from a number, or a stack of them, to a list of results
TORCH_NAMES = {"equal": "eq", "power": "pow", "radians": "deg2rad"}
IN_FLIGHT = 2  # stacks at a time, so that the cores prepare one while the GPU draws another


class Stack(NDArrayOperatorsMixin):
    """One value for each finger. It moves between the CPU and the device only when it must."""

    def __init__(self, held: Tensor | list[Any]) -> None:
        self._held = held

    @cached_property
    def tensor(self) -> Tensor:
        """On the device, with the members along the first axis."""
        return self._held if isinstance(self._held, Tensor) else _uploaded(np.stack(self._held))

    @cached_property
    def members(self) -> list[Any]:
        held = self._held
        return list(held.contiguous().cpu().numpy()) if isinstance(held, Tensor) else held

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.tensor.shape[1:])

    @property
    def real(self) -> "Stack":
        return Stack(self.tensor.real)

    @property
    def imag(self) -> "Stack":
        return Stack(self.tensor.imag)

    def astype(self, kind: type) -> "Stack":
        return Stack(self.tensor.to(getattr(torch, np.dtype(kind).name)))

    def __getitem__(self, index: Any) -> "Stack":
        return Stack(self.tensor[:, *np.index_exp[index]])

    def __getattr__(self, name: str) -> "Stack":
        """Of a stack of objects, such as random generators or poses."""
        if name.startswith("_") or isinstance(self._held, Tensor):
            raise AttributeError(f"A stack on the device has no {name!r}.")
        return Stack([getattr(member, name) for member in self.members])

    def __call__(self, *values: Any) -> "Stack":
        return each(lambda method, *given: method(*given))(self, *values)

    def __bool__(self) -> bool:
        raise TypeError("A stack's members may disagree. Use np.where, or a function with @each.")

    def __array_ufunc__(self, function: Any, method: str, *values: Any) -> "Stack":
        name = TORCH_NAMES.get(function.__name__, function.__name__)
        return Stack(getattr(torch, name)(*_aligned(values)))

    def __array_function__(self, function: Any, types: Any, values: Any, options: Any) -> Any:
        if function in (np.clip, np.where):
            return self.__array_ufunc__(function, "__call__", *values)
        if function is np.stack and values[1:] == (-1,):
            return Stack(torch.stack(torch.broadcast_tensors(*_aligned(values[0])), -1))
        if function is np.roll and max(values[2]) < 0:
            return Stack(self.tensor.roll(*values[1:]))
        return NotImplemented


def members(value: Any) -> list[Any]:
    return value.members if isinstance(value, Stack) else [value]


def _uploaded(array: np.ndarray) -> Tensor:
    single = {"f": np.float32, "c": np.complex64}.get(array.dtype.kind)
    return torch.from_numpy(np.ascontiguousarray(array, single)).to(devices.device())


def batched(value: Any) -> Tensor:
    """A stack's tensor, or any other array or number as a batch of one on the device."""
    if isinstance(value, Stack):
        return value.tensor
    if np.ndim(value) == 0:  # filled in, since a copy would wait for the device's queue
        return torch.full((1,), np.asarray(value).item(), device=devices.device())
    return _uploaded(value)[None]


def _aligned(values: Sequence[Any]) -> list[Tensor]:
    """Tensors that broadcast as the members would."""
    tensors = [batched(value) for value in values]
    axes = max(tensor.ndim for tensor in tensors)
    return [tensor[:, *[None] * (axes - tensor.ndim)] for tensor in tensors]


@cache
def _cores() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(devices.cores())


def each(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Given stacks, `function` runs for each member. A tuple of results becomes a tuple of stacks."""

    @wraps(function)
    def call(*values: Any, **shared: Any) -> Any:
        if not any(isinstance(value, Stack) for value in values):
            return function(*values, **shared)
        columns = (value.members if isinstance(value, Stack) else repeat(value) for value in values)
        results = list(_cores().map(partial(function, **shared), *columns))
        if isinstance(results[0], tuple):
            return tuple(Stack(list(column)) for column in zip(*results, strict=True))  # type: ignore[call-overload]
        return Stack(results)

    return call


def together(work: Work[Result], numbers: Sequence[int]) -> list[Sequence[Result]]:
    """`work` for each of up to `batch_size()` numbers.

    A stack is always filled to that size, so a finger does not depend on what shares it.
    """
    if (size := devices.batch_size()) == 1:
        return [work(number) for number in numbers]
    found = work(Stack([*numbers, *[numbers[0]] * (size - len(numbers))]))
    return each(lambda *own: list(own))(*found).members[: len(numbers)]  # type: ignore[attr-defined]


def in_stacks(work: Work[Result], numbers: Sequence[int], label: str) -> Iterator[Sequence[Result]]:
    """`work` for each number in order, keeping the device or all the cores busy."""
    size = devices.batch_size()
    label, workers = (f"{label}, in {size}s", IN_FLIGHT) if size > 1 else (label, devices.cores())

    def part(start: int) -> list[Sequence[Result]]:
        return together(work, numbers[start : start + size])

    starts = range(0, len(numbers), size)
    return chain.from_iterable(devices.in_threads(part, starts, label, workers))
