"""The book's tables. Each is shown with a caption, and with even decimals."""

from dataclasses import dataclass
from html import escape
from numbers import Real

import pandas as pd


def interval(value: float, low: float, high: float, unit: str = "") -> str:
    return f"{value:.1f}{unit} ({low:.1f} to {high:.1f})"


def with_intervals(rows: pd.DataFrame) -> pd.DataFrame:
    """For display: the columns `x`, `x low` and `x high` as one, such as "4.0 (2.5 to 6.1)"."""
    for name in [name for name in rows if f"{name} low" in rows]:
        parts = [name, f"{name} low", f"{name} high"]
        texts = [interval(*row) for row in rows[parts].to_numpy()]
        rows = rows.drop(columns=parts[1:]).assign(**{name: texts})
    return rows


@dataclass(frozen=True, repr=False)
class Captioned:
    """A table for display. A row or column of counts has no decimals, and all else has as many."""

    caption: str
    rows: pd.DataFrame
    decimals: int = 1

    @property
    def text(self) -> pd.DataFrame:
        def shown(value: object) -> str:
            number = f"{value:,.{self.decimals}f}" if isinstance(value, Real) else str(value)
            return "–" if pd.isna(value) else number

        rows = with_intervals(self.rows)
        whole = rows.map(lambda v: bool(pd.isna(v)) or (isinstance(v, Real) and v % 1 == 0))
        counts = whole.all(axis=1).to_numpy()[:, None] | whole.all().to_numpy()
        return rows.map(shown).mask(counts, rows.map(shown).replace(r"\.0+$", "", regex=True))

    def __repr__(self) -> str:
        return f"{self.caption}\n{self.text.to_string()}"

    def _repr_html_(self) -> str:
        wordy = self.text.map(len).to_numpy().max(initial=0) > 40  # sentences read from the left
        html = self.text.to_html(classes="prose" if wordy else None, border=0)
        return html.replace(">", f"><caption>{escape(self.caption)}</caption>", 1)
