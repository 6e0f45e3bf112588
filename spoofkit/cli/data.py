"""The command that looks over a data set."""

import json

import typer

import spoofkit
from spoofkit.cli.options import Data, Json, Ppi, Sensor

app = typer.Typer()


@app.command()
def inspect(data: Data, as_json: Json = False, sensor: Sensor = None, ppi: Ppi = None) -> None:
    """Count a data set's images, and report its problems."""
    report = spoofkit.inspect(data, sensor, ppi)
    if as_json:
        return print(json.dumps(report, indent=2))
    import pandas as pd

    print(pd.DataFrame(report["counts"]).to_string(index=False))
    print(f"\nImages: {report['images']}. Problems: {len(report['problems'])}.")
    if report["unnamed"]:
        print(
            f"The names of {report['unnamed']} images do not tell their finger, so the counts of "
            "fingers may be too high. A matcher groups these images before any split."
        )
    for problem in report["problems"]:
        paths = problem["paths"]
        more = [f"and {len(paths) - 3} more"] if len(paths) > 3 else []
        print(f"- {problem['message']}" + (f" ({', '.join(paths[:3] + more)})" if paths else ""))
