"""The commands that write reports."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import spoofkit
from spoofkit.cli.options import Data, Json, Out, Ppi, Preset, Seed, Sensor

app = typer.Typer()


def _show(report: dict[str, Any], out: Path, as_json: bool, *parts: str) -> None:
    said = [*(f"Not measured. {gap}" for gap in report.get("not_measured", ())), *report["notes"]]
    notes = (textwrap.fill(f"- {note}", 100, subsequent_indent="  ") for note in said)
    text = [textwrap.fill(report["summary"], 100), *parts, "\n".join(notes)]
    text.append(f"Wrote {out / 'report.html'}")
    print(json.dumps(report, indent=2) if as_json else "\n\n".join(filter(None, text)))


@app.command()
def evaluate(
    data: Data,
    out: Out,
    detector: Annotated[
        Path | None, Option(metavar="DIR", help="A folder from `detector train`.")
    ] = None,
    scores: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file with the columns path and score.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="Default: the detector's, that of the file's decisions, or 0.5.")
    ] = None,
    higher: Annotated[
        str | None, Option(metavar="spoof|live", help="What a high score in the file means.")
    ] = None,
    missing: Annotated[
        str | None, Option(metavar="unjudged|skip", help="What becomes of a print with no score.")
    ] = None,
    foreign: Annotated[
        bool, Option("--foreign", help="Also score images unlike the training prints.")
    ] = False,
    as_json: Json = False,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Test a detector or a score file, and write a report of its error rates."""
    import pandas as pd

    options = {"higher": higher, "missing": missing, "foreign": foreign}
    report = spoofkit.evaluate(
        data, out, detector, scores, threshold, **options, sensor=sensor, ppi=ppi
    )
    rates = {v["name"]: v for v in report.values() if isinstance(v, dict) and "name" in v}
    rates |= {f"APCER: {name}": rate for name, rate in report["apcer_by_material"].items()}
    table = 100 * pd.DataFrame(rates).loc[["value", "low", "high"]].T.astype(float)
    shown = table.rename_axis(columns="%").to_string(float_format="{:.2f}".format, na_rep="-")
    _show(report, out, as_json, shown)


@app.command()
def compare(
    synthetic: Data,
    real: Data,
    out: Out,
    as_json: Json = False,
    preset: Preset = "cpu",
    seed: Seed = 0,
    sensor: Sensor = None,
    ppi: Ppi = None,
    synthetic_ppi: Annotated[
        int | None, Option(help="SYNTHETIC's resolution, if it is not that of --ppi.")
    ] = None,
) -> None:
    """Report how like real prints a synthetic set is, and what it teaches a detector."""
    report = spoofkit.compare(
        synthetic, real, out, preset, seed, sensor=sensor, ppi=ppi, synthetic_ppi=synthetic_ppi
    )
    _show(report, out, as_json)
