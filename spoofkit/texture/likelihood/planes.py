"""What the renderer is told at each pixel: measured on a real print, or laid out for a new one.

Both give the same 8-bit planes at 500 ppi, channels last.
"""

import cv2
import numpy as np

from spoofkit.data.images import resize, to_bytes
from spoofkit.impression import contact, pores, skin
from spoofkit.ridges import analysis, maps
from spoofkit.ridges.filters import blur, blur_within, enlarge
from spoofkit.texture import looks
from spoofkit.texture.renderer import Shot
from spoofkit.texture.sensor import Sensor

GREY, GLASS, RIDGES, CONTACT, DEPTH, PORES, CREASES = range(7)
MARGIN = 6  # pixels of bare glass around the frame, so that every pixel has all its neighbours
RIM = 24.0  # the depth at which the outline stops mattering
RIDGE_GAIN, PORE_GAIN = 1.2, 1.3  # warping flattens an invented finger's ridges and pores
CREASED = 0.5, 0.3  # the shares of ridge and of contact that a crease takes away
REACH = -10.0  # the depth out to which a finger leaves a mark on plain glass


def _stacked(
    grey: np.ndarray,
    glass: np.ndarray,
    depth: np.ndarray,
    ridges: np.ndarray,
    touch: np.ndarray,
    spots: np.ndarray,
    creases: np.ndarray,
) -> np.ndarray:
    inside, ridges = np.clip(depth / 4 + 0.5, 0, 1), 1.2 * blur(ridges, 1)
    layers = [glass, 0.5 + np.clip(ridges, -1, 1) * inside / 2, touch * inside]
    layers += [0.5 + np.tanh(depth / np.float32(RIM)) / 2, spots * inside, creases * inside]
    planes = cv2.merge([grey, *(cv2.convertScaleAbs(layer, alpha=255) for layer in layers)])
    padded = cv2.copyMakeBorder(planes, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REPLICATE)
    padded[..., GREY] = padded[..., GLASS]
    padded[MARGIN:-MARGIN, MARGIN:-MARGIN, GREY] = grey
    return padded


def measured(found: np.ndarray, sensor: Sensor) -> tuple[np.ndarray, np.ndarray]:
    """From a real print's maps: its planes, and the part of its look that can be measured."""
    mask, glass = found[..., maps.MASK] > 0, resize(sensor.background, found.shape[1::-1])
    grey, ridges = found[..., maps.GREY], found[..., maps.RIDGES] / np.float32(127.5) - 1
    ink, depth = 1 - grey / (255 * glass), analysis.depth(mask)
    touch, spots = contact.measure(ink, mask), pores.find(grey / np.float32(255), mask * ridges)
    creases = skin.find_creases(ink, ridges, depth)
    if not sensor.plain:  # stains and halos count as glass, or they would become a style
        stains = blur_within(ink, (depth < -4).astype(np.float32), 6) * np.clip(-depth / 8, 0, 1)
        glass = np.clip(glass * (1 - stains), 0, 1)
    look = contact.describe(touch, analysis.halve(depth))
    look = np.r_[look, pores.density(spots, mask)]
    return _stacked(grey.copy(), glass, depth, ridges, enlarge(touch), spots, creases), look


def invented(shot: Shot, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The planes of a print that is still to be drawn, and its depth at 250 ppi."""
    placed, (depth, touch) = shot.impression, shot.touch()
    ridges = RIDGE_GAIN * skin.pressed(placed.ridges, placed.junctions, shot.firmness)
    spots = np.minimum(PORE_GAIN * placed.pores(shot.look[looks.PORE_DENSITY]), 1)
    creases = placed.creases  # real ones are rarely found, so their own plane has little say
    ridges -= CREASED[0] * creases * (ridges + 0.6)
    touch = enlarge(touch) * (1 - CREASED[1] * blur(creases, 1.2))
    layers = enlarge(depth), ridges, touch, spots, creases
    return _stacked(to_bytes(background), background, *layers), depth


def region(planes: np.ndarray, plain: bool) -> np.ndarray:
    """Which pixels are drawn: the frame's, less those of plain glass far from the finger."""
    wanted, inner = np.zeros(planes.shape[:2], bool), np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    wanted[inner] = not plain or planes[inner][..., DEPTH] > 127.5 * (1 + np.tanh(REACH / RIM))
    return wanted
