import numpy as np
import pytest
from PIL import Image

from spoofkit.data import images

PIXELS = np.random.default_rng(0).integers(0, 256, (100, 80), np.uint8)
STORED = [
    PIXELS,
    PIXELS[:, ::-1],
    PIXELS[::-1, ::-1],
    PIXELS[::-1],
    PIXELS.T,
    np.rot90(PIXELS),
    PIXELS[::-1, ::-1].T,
    np.rot90(PIXELS, -1),
]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "packing"), [("a.tif", "raw"), ("a.tif", "tiff_lzw"), ("a.png", "")]
)
def test_a_turned_file_is_read_upright(tmp_path, orientation, name, packing):
    exif = Image.Exif()
    exif[images.ORIENTATION] = orientation
    stored = np.repeat(STORED[orientation - 1], 2, 0)  # at twice the resolution down the file
    Image.fromarray(stored).save(tmp_path / name, exif=exif, compression=packing, dpi=(500, 1000))
    pixels, tag = images.decode(tmp_path / name)
    assert tag == 500 and np.array_equal(pixels, PIXELS)


@pytest.mark.parametrize("packing", ["raw", "tiff_lzw"])
@pytest.mark.parametrize(
    "stored",
    [PIXELS, (255 - PIXELS).astype("u2") * 257, 1 - PIXELS.astype("f") / 255],
    ids=["8 bits, which Pillow inverts as it saves", "16 bits", "floats"],
)
def test_white_may_be_zero(tmp_path, stored, packing):
    tags = {images.PHOTOMETRIC: 0}
    Image.fromarray(stored).save(tmp_path / "a.tif", tiffinfo=tags, compression=packing)
    assert np.array_equal(images.decode(tmp_path / "a.tif")[0], PIXELS)


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_further_pages_are_refused(tmp_path, name):
    first, second = Image.fromarray(PIXELS), Image.fromarray(255 - PIXELS)
    first.save(tmp_path / name, save_all=True, append_images=[second])
    with pytest.raises(images.BadImage, match="several pages"):
        images.decode(tmp_path / name)
