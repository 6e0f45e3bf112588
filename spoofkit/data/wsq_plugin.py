"""WSQ for Pillow. The `wsq` package describes its tile as a plain tuple, which Pillow 13 refuses."""

from typing import IO

from PIL import Image, ImageFile
from wsq.WsqImagePlugin import WsqImageFile

RATIO = 12


class WsqFile(WsqImageFile):
    def _open(self) -> None:
        super()._open()
        self.tile = [ImageFile._Tile("wsq", (0, 0, self.width, self.height), 0, (RATIO,))]


def _save(image: Image.Image, file: IO[bytes], name: str | bytes) -> None:
    file.write(image.convert("L").tobytes("wsq", RATIO))


Image.register_open("WSQ", WsqFile, lambda start: start.startswith(b"\xff\xa0"))
Image.register_save("WSQ", _save)
