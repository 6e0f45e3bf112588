import csv


def rows_of(folder):
    return list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
