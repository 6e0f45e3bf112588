"""The whole book on a user's prints, each marked with a QR code, and on the paper's networks."""

import base64
import os
from dataclasses import replace

import cv2
import nbformat
import numpy as np
import pytest

from spoofkit.book import SOURCE, runner
from spoofkit.book.run import Run
from spoofkit.data import images
from spoofkit.runtime.monitor import Monitor

MARKER = "ZQXMARK"


def marked(png):
    image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE)
    return MARKER in cv2.QRCodeDetectorAruco().detectAndDecodeMulti(image)[1]


def pictures(notebook):
    outputs = (o for cell in nbformat.read(notebook, 4).cells for o in cell.get("outputs", []))
    return [
        base64.b64decode(o.data["image/png"]) for o in outputs if "image/png" in o.get("data", {})
    ]


@pytest.fixture(scope="module")
def run(small, tmp_path_factory):
    folder, code = tmp_path_factory.mktemp(MARKER), cv2.QRCodeEncoder.create().encode(MARKER)
    for item in small:
        pixels = item.read()
        pixels[190:315, 190:315] = cv2.resize(code, (125, 125), interpolation=cv2.INTER_NEAREST)
        images.write(folder / item.label / f"{MARKER}{item.path.name}", pixels)
    (folder / f"live/{MARKER}-broken.png").write_text("a warning names this file")
    return Run(str(folder), "paper-smoke")


def test_nothing_published_shows_a_real_print_name_or_path(run, tmp_path, capsys):
    private = runner.executed(SOURCE / "notebooks/01_data.py", replace(run, show_real=True))
    assert any(map(marked, pictures(private))), "the marker cannot be seen even where it is shown"

    site = runner.build(run, tmp_path)
    assert "Estimated duration" in capsys.readouterr().out
    texture = (site / "texture.html").read_text()
    assert "pretraining" in texture and "all spoofs" in texture
    folders = site, run.model, run.synthetic[0].path.parents[1]
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    secrets = [text.encode() for text in (MARKER, os.environ["SPOOFKIT_CACHE"], str(SOURCE) + "/")]
    for path in files:
        content = path.read_bytes()
        assert not any(secret in content or secret.lower() in content for secret in secrets), path
        shown = pictures(path) if path.suffix == ".ipynb" else [content] * (path.suffix == ".png")
        assert not any(map(marked, shown)), path
    assert not marked(images.encode(images.to_bytes(run.generator.texture.sensor.background)))


def test_a_run_on_real_prints_keeps_samples_out_of_live_plots(run, monkeypatch):
    monkeypatch.setattr(Monitor, "show_samples", False)
    run.notice()
    assert replace(run, data=None).may_show  # such a copy serves the distortion chapter
    assert not Monitor.show_samples
