"""The network's sampling loop for one print on one core, compiled by numba.

Pixels with equal x + SLOPE * y do not depend on each other, so they are drawn together. A test holds
this file to `network.py`. That file's sizes and constants come in as arguments, since numba's cache
would not see a change to them.
"""

import numpy as np
from numba import njit

from spoofkit.texture.likelihood.network import SLOPE

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
f32 = np.float32
WIDTH, PARTS = 96, 4  # known to the compiler, which unrolls their loops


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


@compiled
def _dense(
    x: np.ndarray, w: np.ndarray, bias: np.ndarray, floor: np.float32, y: np.ndarray, count: int
) -> None:
    """y = max(x wᵀ + bias, floor), in blocks of four by four that stay in the registers.

    BLAS is slower at this size, and its rounding can change with the number of threads.
    """
    assert w.shape[1] == WIDTH
    for j in range(0, count, 4):
        for o in range(0, len(w), 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = f32(0)
            for k in range(WIDTH):
                p, q, r, s = x[j, k], x[j + 1, k], x[j + 2, k], x[j + 3, k]
                a, b, c, d = w[o, k], w[o + 1, k], w[o + 2, k], w[o + 3, k]
                a0, a1, a2, a3 = a0 + a * p, a1 + a * q, a2 + a * r, a3 + a * s
                b0, b1, b2, b3 = b0 + b * p, b1 + b * q, b2 + b * r, b3 + b * s
                c0, c1, c2, c3 = c0 + c * p, c1 + c * q, c2 + c * r, c3 + c * s
                d0, d1, d2, d3 = d0 + d * p, d1 + d * q, d2 + d * r, d3 + d * s
            y[j, o], y[j, o + 1], y[j, o + 2], y[j, o + 3] = a0, b0, c0, d0
            y[j + 1, o], y[j + 1, o + 1], y[j + 1, o + 2], y[j + 1, o + 3] = a1, b1, c1, d1
            y[j + 2, o], y[j + 2, o + 1], y[j + 2, o + 2], y[j + 2, o + 3] = a2, b2, c2, d2
            y[j + 3, o], y[j + 3, o + 1], y[j + 3, o + 2], y[j + 3, o + 3] = a3, b3, c3, d3
        for row in range(j, j + 4):
            for o in range(len(w)):
                y[row, o] = max(y[row, o] + bias[o], floor)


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
    assert len(out) == 3 * PARTS
    most = np.diff(starts).max() + 4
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
