"""Reading and writing prints. Inside the library a print is 8-bit grey at 500 ppi."""

import hashlib
import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import wsq  # noqa: F401  (registers the WSQ format with Pillow)
from PIL import Image, ImageOps

from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_bytes

PPI = 500
MM_PER_PIXEL = 25.4 / PPI
SUFFIXES = {".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".jp2", ".j2k", ".pgm", ".wsq"}
FORMATS = ("PNG", "BMP", "TIFF", "JPEG", "JPEG2000", "PPM", "WSQ")
SMALLEST_SIDE, LARGEST_SIDE = 64, 4096
PPI_OPTION_RANGE = (200, 4000)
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
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS) as file:
            if max(file.size) > LARGEST_SIDE:
                raise BadImage(f"too large: over {LARGEST_SIDE} pixels a side")
            if min(file.size) < SMALLEST_SIDE:
                raise BadImage(f"too small: under {SMALLEST_SIDE} pixels a side")
            tag = _wsq_ppi(path) if file.format == "WSQ" else float(file.info.get("dpi", (0, 0))[0])
            pixels = _grey(ImageOps.exif_transpose(file))
    except BadImage:
        raise
    except Image.DecompressionBombError:
        raise BadImage(f"too large: over {LARGEST_SIDE} pixels a side") from None
    except Exception as error:  # each of Pillow's decoders fails in its own way
        raise BadImage("unreadable: missing, damaged or not an image") from error
    if np.ptp(pixels) < 8:
        raise BadImage("blank")
    return pixels, round(tag) if CREDIBLE_TAGS[0] <= tag <= CREDIBLE_TAGS[1] else None


def _wsq_ppi(path: Path) -> float:
    """From NIST's comment at the head of the file, which the plugin does not pass on."""
    with path.open("rb") as file:
        found = re.search(rb"\nPPI (\d+)", file.read(4096))
    return float(found[1]) if found else 0


def _grey(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        values = np.asarray(image, np.float32)
        # Sensors store 8 to 16 significant bits in a 16-bit file, and floats may run to 1.
        white = next((2**n - 1 for n in (1, 8, 10, 12, 14) if values.max() < 2**n), 65535)
        return to_bytes(values / white)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("L"))


def content_of(pixels: np.ndarray) -> str:
    return hashlib.sha256(pixels.tobytes()).hexdigest()[:24]


def to_bytes(image: np.ndarray) -> np.ndarray:
    """Values from 0 to 1 as 8-bit grey."""
    return (np.clip(image, 0, 1) * 255 + 0.5).astype(np.uint8)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if size == image.shape[1::-1]:
        return image
    method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_CUBIC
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
