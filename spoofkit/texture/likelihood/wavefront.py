"""The network's sampling loop for one print on one core, compiled by numba.

Pixels with equal x + SLOPE * y do not depend on each other, so they are drawn together. A test holds
this file to `network.py`. That file's sizes and constants come in as arguments, since numba's cache
would not see a change to them.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, njit, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic

from spoofkit.texture.likelihood.network import SLOPE

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
f32 = np.float32
WIDTH, PARTS = 96, 4  # known to the compiler, which unrolls their loops
# So many pixels by so many outputs fill the processor's registers. The sums do not depend on them.
FEATURES = config.CPU_FEATURES or get_host_cpu_features()  # type: ignore[attr-defined]
ROWS, LANES = (12, 32) if "+avx512f" in FEATURES else (6, 16)


def fronts(region: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The region's flat pixel numbers in the order of drawing, and where each front starts."""
    pixels = np.flatnonzero(region)
    y, x = np.divmod(pixels, region.shape[1])
    front = (x + SLOPE * y).astype(np.uint16)
    return pixels[front.argsort(kind="stable")], np.r_[0, np.bincount(front).cumsum()]


@compiled
def _features(
    planes: np.ndarray, at: int, taps: np.ndarray, units: np.ndarray, x: np.ndarray
) -> float:
    count, relative = len(taps), int(units[6])
    for k in range(count):
        x[k] = planes[np.uintp(at + taps[k])]
    guess = (x[1] + x[2] + x[3] + x[4]) / f32(4)
    x[count] = guess
    for k in range(len(x) - count - 1):
        apart = x[k] - guess
        x[count + 1 + k] = f32(2) * apart / (units[2] + abs(apart))
    for k in range(relative):
        x[k] = (x[k] - guess) / units[0]
    for k in range(relative, count + 1):
        x[k] = (x[k] - f32(128)) / units[1]
    return guess


@intrinsic
def _tile(_: Any, x: Any, w: Any, y: Any, row: Any, column: Any) -> tuple[Any, Any]:
    """ROWS by LANES of the product y = x w. numba has no vector type to keep the sums in registers."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def place(number: int, *index: Any) -> Any:
            kind = signature.args[number]
            array = context.make_array(kind)(context, builder, values[number])
            return cgutils.get_item_pointer(context, builder, kind, array, index)

        vector, (top, left) = ir.VectorType(ir.FloatType(), LANES), values[3:]
        first, everywhere = ir.IntType(32)(0), ir.VectorType(ir.IntType(32), LANES)(None)
        rows = [builder.add(top, top.type(n)) for n in range(ROWS)]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]
        with cgutils.for_range(builder, top.type(WIDTH)) as k:
            weights = builder.bitcast(place(1, k.index, left), vector.as_pointer())
            weights = builder.load(weights, align=4)
            for j, total in zip(rows, sums, strict=True):
                one = builder.insert_element(
                    vector(None), builder.load(place(0, j, k.index)), first
                )
                term = builder.fmul(builder.shuffle_vector(one, one, everywhere), weights)
                builder.store(builder.fadd(builder.load(total), term), total)
        for j, total in zip(rows, sums, strict=True):
            target = builder.bitcast(place(2, j, left), vector.as_pointer())
            builder.store(builder.load(total), target, align=4)

    return types.void(x, w, y, row, column), build


@compiled
def _dense(
    x: np.ndarray, w: np.ndarray, bias: np.ndarray, floor: np.float32, y: np.ndarray, count: int
) -> None:
    """y = max(x w + bias, floor). BLAS is slower at this size, and rounds by its number of threads."""
    assert len(w) == WIDTH and w.shape[1] % LANES == 0
    for j in range(0, count, ROWS):
        for o in range(0, w.shape[1], LANES):
            _tile(x, w, y, j, o)  # type: ignore[call-arg]
    for j in range(count):
        for o in range(len(bias)):
            y[j, o] = max(y[j, o] + bias[o], floor)


@compiled
def _choose(out: np.ndarray, centre: float, draws: np.ndarray, units: np.ndarray) -> int:
    top, total, part = max(out[0], out[1], out[2], out[3]), f32(0), 0
    for k in range(PARTS):
        out[k] = total = total + np.exp(out[k] - top)
    for k in range(PARTS - 1):
        part += out[k] < draws[0] * total
    scale = np.exp(min(max(out[2 * PARTS + part], units[4]), units[5]))
    value = centre + units[3] * out[PARTS + part] + scale * draws[1]
    return int(min(max(value + f32(0.5), f32(0)), f32(255)))


@compiled
def sweep(
    planes: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    taps: np.ndarray,
    draws: np.ndarray,
    units: np.ndarray,
    weights: tuple[np.ndarray, ...],
) -> None:
    """Draw into the flattened `planes` at the places `order`, one front after another."""
    hidden, biases, out, out_bias, skip = weights
    assert len(out_bias) == 3 * PARTS
    most = np.diff(starts).max() + ROWS
    x, centres = np.zeros((2, most, WIDTH), f32), np.zeros(most, f32)
    for front in range(len(starts) - 1):
        first, count = starts[front], starts[front + 1] - starts[front]
        for j in range(count):
            guess, linear = _features(planes, order[first + j], taps, units, x[0, j]), f32(0)
            for k in range(WIDTH):
                linear += skip[k] * x[0, j, k]
            centres[j] = guess + units[0] * linear
        for n in range(len(hidden)):
            _dense(x[n % 2], hidden[n], biases[n], f32(0), x[1 - n % 2], count)
        last = x[1 - len(hidden) % 2]
        _dense(x[len(hidden) % 2], out, out_bias, f32(-1e30), last, count)
        for j in range(count):
            planes[order[first + j]] = _choose(last[j], centres[j], draws[first + j], units)
