"""A report: one page that needs no other file, with its JSON and figures beside it."""

import base64
import io
import json
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import spoofkit
from spoofkit.runtime.files import write_bytes, write_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMAT = 1
HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1b1b; background: #fff; max-width: 50rem;
  margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2rem; border-bottom: 1px solid #ccc }
div { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .25rem .6rem; border-bottom: 1px solid #e3e3e3; text-align: right }
td { white-space: nowrap }
tr > :first-child { text-align: left }
tbody th { font-weight: normal }
figure { margin: 1.5rem 0 }
img { width: 100% }
figcaption, footer { color: #555; font-size: .9rem }
</style>
"""


def _plain(value: Any) -> Any:
    """As strict JSON holds it: what is not known is null."""
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, float):
        return float(value) if np.isfinite(value) else None
    return value.item() if isinstance(value, np.generic) else value


class Page:
    """Whatever text it is given stays text."""

    def __init__(self, title: str = "") -> None:
        self.parts, self.files = list[str](), dict[str, bytes]()
        for tag in ("title", "h1") if title else ():
            self.add(title, tag)

    def extend(self, other: Page) -> None:
        self.parts += other.parts
        self.files |= other.files

    def add(self, text: str, tag: str = "p") -> None:
        self.parts.append(f"<{tag}>{escape(text)}</{tag}>")

    def items(self, heading: str, texts: list[str]) -> None:
        if texts:
            self.add(heading, "h2")
            self.parts += ["<ul>", *(f"<li>{escape(text)}</li>" for text in texts), "</ul>"]

    def table(self, caption: str, table: pd.DataFrame, decimals: int = 1) -> None:
        self.add(caption)
        shown = table.to_html(border=0, na_rep="–", float_format=f"{{:.{decimals}f}}".format)
        self.parts.append(f"<div>{shown}</div>")

    def figure(self, name: str, caption: str, figure: Figure) -> None:
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=170)
        self.files[f"{name}.png"], text = buffer.getvalue(), escape(caption)
        source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
        self.parts.append(
            f'<figure><img alt="{text}" src="{source}"><figcaption>{text}</figcaption></figure>'
        )

    def write(self, folder: Path, facts: dict[str, Any]) -> dict[str, Any]:
        """Returns what `report.json` holds."""
        facts = _plain({"format": FORMAT, "spoofkit": spoofkit.__version__} | facts)
        self.add(f"Written by spoofkit {spoofkit.__version__}.", "footer")
        for name, content in self.files.items():
            write_bytes(folder / name, content)
        write_text(folder / "report.json", json.dumps(facts, indent=2) + "\n")
        write_text(folder / "report.html", HEAD + "\n".join(self.parts) + "\n")
        return facts
