"""Reading and writing prints. Inside the library a print is 8-bit grey at 500 ppi."""

import hashlib
import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from spoofkit.data import wsq_plugin  # noqa: F401  (registers the format with Pillow)
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_bytes

PPI = 500
MM_PER_PIXEL = 25.4 / PPI
SUFFIXES = {".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".jp2", ".j2k", ".pgm", ".wsq"}
FORMATS = ("PNG", "BMP", "TIFF", "JPEG", "JPEG2000", "PPM", "WSQ")
SMALLEST_SIDE, LARGEST_SIDE = 64, 4096
PPI_OPTION_RANGE = (200, 4000)
SUBFILE_TYPE, PHOTOMETRIC, ORIENTATION = 254, 262, 274  # TIFF's tags
CREDIBLE_TAGS = (380, 2400)  # 72, 96, 150 and 300 are the defaults of image editors


class BadImage(SpoofkitError):
    """An image that cannot be used. The message is the reason, and names no file."""


@dataclass(frozen=True)
class Frame:
    """The pixel size and resolution of a sensor's images."""

    width: int
    height: int
    ppi: int

    @property
    def working_size(self) -> tuple[int, int]:
        """Width and height at 500 ppi."""
        return round(self.width * PPI / self.ppi), round(self.height * PPI / self.ppi)


def decode(path: Path) -> tuple[np.ndarray, int | None]:
    """The file's pixels in 8-bit grey, and its resolution if it has a credible tag."""
    try:
        # Given a path, Pillow maps a plain TIFF into memory, which scrambles a turned one.
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as stream,
            Image.open(stream, formats=FORMATS) as file,
        ):
            _seek_only_page(file)
            if max(file.size) > LARGEST_SIDE:
                raise BadImage(f"too large: over {LARGEST_SIDE} pixels a side")
            if min(file.size) < SMALLEST_SIDE:
                raise BadImage(f"too small: under {SMALLEST_SIDE} pixels a side")
            tags = [_wsq_ppi(path)] * 2 if file.format == "WSQ" else file.info.get("dpi", (0, 0))
            across, down = map(float, tags[:: -1 if file.getexif().get(ORIENTATION, 1) > 4 else 1])
            white_is_zero = getattr(file, "tag_v2", {}).get(PHOTOMETRIC) == 0
            pixels = _grey(ImageOps.exif_transpose(file), white_is_zero)
    except BadImage:
        raise
    except Image.DecompressionBombError:
        raise BadImage(f"too large: over {LARGEST_SIDE} pixels a side") from None
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise BadImage("unreadable: missing, damaged or not an image") from error
    if np.ptp(pixels) < 8:
        raise BadImage("blank")
    return _squared(pixels, across, down if down > 1 else across)


def from_memory(image: np.ndarray | Image.Image, ppi: int) -> np.ndarray:
    """An array or a Pillow image as its file would be read: in 8-bit grey, at 500 ppi."""
    if not PPI_OPTION_RANGE[0] <= ppi <= PPI_OPTION_RANGE[1]:
        raise BadImage(
            f"A resolution of {ppi} ppi is outside {' to '.join(map(str, PPI_OPTION_RANGE))}."
        )
    if not isinstance(image, Image.Image):
        array = np.squeeze(image)
        colour = array.ndim == 3 and array.shape[2] <= 4 and array.dtype == np.uint8
        if (
            not (colour or array.ndim == 2)
            or array.dtype.kind not in "buif"
            or not (array >= 0).all()
        ):
            raise BadImage("An image is rows and columns of greys from 0 up, or of 8-bit colours.")
        image = Image.fromarray(array if array.dtype == np.uint8 else array.astype(np.float32))
    sides = (*image.size, *Frame(image.width, image.height, ppi).working_size)
    if min(sides) < SMALLEST_SIDE or max(sides) > LARGEST_SIDE:
        raise BadImage(
            f"An image needs {SMALLEST_SIDE} to {LARGEST_SIDE} pixels a side, also at 500 ppi."
        )
    return to_working_ppi(_grey(image, False), ppi)


def _seek_only_page(file: Image.Image) -> None:
    """A preview does not count as a page."""
    pages = []
    for number in range(1 if file.format == "MPO" else min(getattr(file, "n_frames", 1), 16)):
        file.seek(number)
        pages += [] if getattr(file, "tag_v2", {}).get(SUBFILE_TYPE, 0) & 1 else [number]
    if len(pages) > 1:
        raise BadImage("several pages: save each as a file of its own")
    file.seek(pages[0] if pages else 0)


def _squared(pixels: np.ndarray, across: float, down: float) -> tuple[np.ndarray, int | None]:
    """With one resolution in both directions, and that resolution, if the tags are credible."""
    low, high = sorted((across, down))
    if not (low >= PPI_OPTION_RANGE[0] and CREDIBLE_TAGS[0] <= high <= CREDIBLE_TAGS[1]):
        return pixels, None
    if high - low < 1:
        return pixels, round(across)
    tag, (height, width) = low if low >= CREDIBLE_TAGS[0] else high, pixels.shape
    return resize(pixels, (round(width * tag / across), round(height * tag / down))), round(tag)


def _wsq_ppi(path: Path) -> float:
    """From NIST's comment at the head of the file, which the plugin does not pass on."""
    with path.open("rb") as file:
        found = re.search(rb"\nPPI (\d+)", file.read(4096))
    return float(found[1]) if found else 0


def _grey(image: Image.Image, white_is_zero: bool) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image, np.float32)
        # Sensors store 8 to 16 significant bits in a 16-bit file, and floats may run to 1.
        white = next((2**n - 1 for n in (1, 8, 10, 12, 14) if values.max() < 2**n), 65535)
        # Pillow itself inverts only files of up to 8 bits.
        return to_bytes(1 - values / white if white_is_zero else values / white)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("L"))


def dark_glass(pixels: np.ndarray) -> float:
    """The grey level of the blank parts if they are darker than the finger, and else 255."""
    rows, columns = (side // 16 for side in pixels.shape)
    blocks = pixels[: 16 * rows, : 16 * columns].reshape(rows, 16, columns, 16).astype(np.float32)
    level, contrast = blocks.mean((1, 3)), blocks.std((1, 3))
    strong = np.percentile(contrast, 95)
    finger, glass = level[contrast >= 0.5 * strong], level[contrast < 0.2 * strong]
    darker = glass.size > 0.03 * level.size and np.median(glass) < np.median(finger)
    return float(np.median(glass)) if darker else 255


def content_of(pixels: np.ndarray) -> str:
    return hashlib.sha256(pixels.tobytes()).hexdigest()[:24]


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Values from 0 to 1 as 8-bit grey."""
    return (np.clip(image, 0, 1) * 255 + 0.5).astype(np.uint8)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if size == image.shape[1::-1]:
        return image
    method = cv2.INTER_AREA if size < image.shape[1::-1] else cv2.INTER_CUBIC
    return cv2.resize(image, size, interpolation=method)


def to_working_ppi(pixels: np.ndarray, ppi: int) -> np.ndarray:
    return resize(pixels, Frame(pixels.shape[1], pixels.shape[0], ppi).working_size)


def window(image: np.ndarray, x: float, y: float, side: int, fill: int | None = None) -> np.ndarray:
    """The square centred on (x, y). Past the edge it holds `fill`, or else a mirror image."""
    shift = np.array([[1.0, 0, side // 2 - round(x)], [0, 1, side // 2 - round(y)]])
    border = cv2.BORDER_REFLECT if fill is None else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, shift, (side, side), None, cv2.INTER_NEAREST, border, [fill or 0])


def encode(image: np.ndarray, ppi: int = PPI) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(image).save(buffer, "PNG", dpi=(ppi, ppi), compress_level=1)
    return buffer.getvalue()


def write(path: Path, image: np.ndarray, ppi: int = PPI) -> None:
    write_bytes(path, encode(image, ppi))
