"""The options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spoofkit.runtime import presets

Data = Annotated[Path, Argument(help="A folder of prints, or a CSV manifest.")]
Out = Annotated[Path, Option(help="A new or empty folder.")]
Sensor = Annotated[str | None, Option(help="Choose one of the data's sensors, or name its sensor.")]
Ppi = Annotated[int | None, Option(help="The images' resolution. It overrides their tags.")]
Preset = Annotated[str, Option(help=f"One of: {', '.join(presets.PRESETS)}.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def names_in(text: str) -> list[str]:
    return [name.strip() for name in text.replace(";", ",").split(",")]
