"""Write the static site from what MyST has resolved. It needs no network, and nor do its pages."""

import json
import os
import shutil
from pathlib import Path

from jinja2 import Template
from nodes import Page
from plotly.offline import get_plotlyjs
from pygments.formatters import HtmlFormatter

THEME = Path(__file__).parent


def style() -> str:
    light, dark = (
        HtmlFormatter(style=s).get_style_defs(".highlight") for s in ("xcode", "github-dark")
    )
    modes = (
        f"@media (prefers-color-scheme: {k}) {{{v}}}" for k, v in (("light", light), ("dark", dark))
    )
    return "\n".join([*modes, (THEME / "style.css").read_text("utf-8")])


def main(out: Path) -> None:
    site, assets = out.parent / "site", out / "assets"
    assets.mkdir(parents=True, exist_ok=True)
    (assets / "style.css").write_text(style(), "utf-8")
    project = json.loads((site / "config.json").read_text("utf-8"))["projects"][0]
    contents = [{"slug": "index", "title": "Introduction"}, *project["pages"]]
    pages = [entry for entry in contents if "slug" in entry]
    template = Template((THEME / "page.html").read_text("utf-8"), autoescape=True)
    for before, entry, after in zip([None, *pages], pages, [*pages[1:], None], strict=False):
        content = json.loads((site / "content" / f"{entry['slug']}.json").read_text("utf-8"))
        page, cited = Page(site / "public"), content["references"]["cite"]
        body = page.html(content["mdast"])
        notebooks = [e for e in content["frontmatter"]["exports"] if e["format"] == "ipynb"]
        html = template.render(
            project=project["title"],
            title=content["frontmatter"]["title"],
            contents=contents,
            slug=entry["slug"],
            body=body,
            page=page,
            references=[cited["data"][label] for label in cited["order"]],
            downloads=[(page.asset(e["url"]), e["filename"]) for e in notebooks],
            before=before,
            after=after,
        )
        (out / f"{entry['slug']}.html").write_text(html, "utf-8")
        for name in page.files:
            shutil.copyfile(site / "public" / name, assets / name)
        if page.plotly:
            (assets / "plotly.js").write_text(get_plotlyjs(), "utf-8")


if __name__ == "__main__":
    main(Path(os.environ["BUILD_DIRECTORY"]))
