"""OpenCV's operations on one image, or their equals in PyTorch on a `Stack`. Channels come last."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, reduce
from typing import Any

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from spoofkit.runtime.stacks import Stack, batched

Image = Any  # an array, or a stack of them
Box = tuple[slice, slice]


def planes(image: Image) -> Tensor:
    """As a network takes it: batch, channels, rows and columns, on the device."""
    tensor = batched(image)
    return tensor[:, None] if tensor.ndim == 3 else tensor.permute(0, 3, 1, 2)


def _like(image: Stack, result: Tensor) -> Stack:
    return Stack(result[:, 0] if len(image.shape) == 2 else result.permute(0, 2, 3, 1))


@cache
def _matrix(operation: Callable[..., np.ndarray], side: int, *settings: Any) -> Tensor:
    """A linear operation down the columns is the matrix that it makes of the identity."""
    return batched(operation(np.eye(side, dtype=np.float32), *settings))[0]


def _separably(image: Stack, matrices: Iterable[Tensor]) -> Stack:
    down, across = matrices
    return _like(image, down @ planes(image) @ across.T)


def gaussian(image: Image, sigma: float, size: int = 0) -> Image:
    if isinstance(image, Stack):
        sides = image.shape[:2]
        return _separably(image, (_matrix(cv2.GaussianBlur, n, (1, size), sigma) for n in sides))
    return cv2.GaussianBlur(image, (size, size), sigma)


def resize(image: Image, size: tuple[int, ...], method: int = cv2.INTER_LINEAR) -> Image:
    """`size` is the new width and height."""
    if isinstance(image, Stack):
        sides = zip(image.shape, size[::-1], strict=False)
        return _separably(image, (_matrix(cv2.resize, s[0], s, None, 0, 0, method) for s in sides))
    return cv2.resize(image, size, None, 0, 0, method)


def enlarge(image: Image, scale: float = 2, method: int = cv2.INTER_LINEAR) -> Image:
    if isinstance(image, Stack):
        settings = None, None, 1, scale, method
        return _separably(image, (_matrix(cv2.resize, n, *settings) for n in image.shape[:2]))
    return cv2.resize(image, None, None, scale, scale, method)


def pad(image: Image, widths: Sequence[tuple[int, int]], mode: Any) -> Image:
    """As `np.pad` does, for the rows and columns of an image with channels."""
    if isinstance(image, Stack):
        sides = zip(image.shape, widths, strict=False)
        return _separably(image, (_matrix(np.pad, n, (w, (0, 0)), mode) for n, w in sides))
    return np.pad(image, [*widths, (0, 0)], mode)


def remap(image: Image, at: Image, nearest: bool = False, extend: bool = False) -> Image:
    """The image's values at each (x, y) of `at`. Past its edge they are 0, unless `extend`."""
    if isinstance(image, Stack):
        grid = (at + 0.5) / (np.array(image.shape[1::-1]) / 2) - 1
        modes = "nearest" if nearest else "bilinear", "border" if extend else "zeros"
        return _like(image, F.grid_sample(planes(image), grid.tensor, *modes, align_corners=False))
    method = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
    return cv2.remap(image, at, None, method, None, border)  # type: ignore[call-overload]


def dilate(image: Image, kernel: np.ndarray) -> Image:
    if isinstance(image, Stack):
        height, width = image.shape
        padded = F.pad(image.tensor, [len(kernel) // 2] * 4, value=-torch.inf)
        shifted = (padded[:, y : y + height, x : x + width] for y, x in np.argwhere(kernel))
        return Stack(reduce(torch.maximum, shifted))
    return cv2.dilate(image, kernel)


def erode(image: Image, kernel: np.ndarray) -> Image:
    return -dilate(-image, kernel) if isinstance(image, Stack) else cv2.erode(image, kernel)


def merge(layers: Sequence[Image]) -> Image:
    return np.stack(layers, -1) if isinstance(layers[0], Stack) else cv2.merge(layers)


def crop(image: Image, corner: Image, shape: tuple[int, ...]) -> Image:
    """`corner` is the top and left, which may differ between the members of a stack."""
    if isinstance(image, Stack):
        pairs = zip(image.tensor, corner.members, strict=True)
        return Stack(torch.stack([crop(one, own, shape) for one, own in pairs]))
    return image[corner[0] : corner[0] + shape[0], corner[1] : corner[1] + shape[1]]


def paste(image: Image, box: Box, patch: Image) -> Image:
    """A copy of the image with `patch` in `box`."""
    if isinstance(patch, Stack):
        tensor = batched(image).expand(len(patch.tensor), -1, -1).clone()
        tensor[:, *box] = patch.tensor
        return Stack(tensor)
    result = image.copy()
    result[box] = patch
    return result
