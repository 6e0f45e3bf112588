"""Write the static site from what MyST has resolved. It needs no network, and nor do its pages."""

import json
import os
import shutil
import subprocess
import sys
from itertools import chain
from pathlib import Path

from jinja2 import Template
from nodes import Page
from plotly.offline import get_plotlyjs
from pygments.formatters import HtmlFormatter

THEME = Path(__file__).parent


def style() -> str:
    modes = {"xcode": ":root:not([data-mode=dark])", "github-dark": ":root[data-mode=dark]"}
    code = (
        HtmlFormatter(style=k).get_token_style_defs(f"{v} .highlight") for k, v in modes.items()
    )
    return "\n".join([*chain(*code), (THEME / "style.css").read_text("utf-8")])


def index(site: Path) -> None:
    """Pagefind's search index, with its script. Its ready-made search boxes are not used."""
    subprocess.run([sys.executable, "-m", "pagefind", "--quiet", "--site", site], check=True)
    for pattern in ("*-ui.*", "*-highlight.js"):
        for unused in (site / "pagefind").glob(pattern):
            unused.unlink()


def main(out: Path) -> None:
    site, assets = out.parent / "site", out / "assets"
    assets.mkdir(parents=True, exist_ok=True)
    (assets / "style.css").write_text(style(), "utf-8")
    shutil.copyfile(THEME / "site.js", assets / "site.js")
    shutil.copytree(THEME / "font", assets / "font", dirs_exist_ok=True)
    project = json.loads((site / "config.json").read_text("utf-8"))["projects"][0]
    contents = [{"slug": "index", "title": "Introduction"}, *project["pages"]]
    pages = [entry for entry in contents if "slug" in entry]
    sections = [n for n, entry in enumerate(contents) if "slug" not in entry] + [len(contents)] * 2
    for number, entry in enumerate(contents[sections[0] + 1 : sections[1]], 1):  # the chapters
        entry |= {"prefix": f"{number}.", "title": f"{number}. {entry['title']}"}
    prefixes = {entry["slug"]: entry.get("prefix", "") for entry in pages}
    template = Template((THEME / "page.html").read_text("utf-8"), autoescape=True)
    for before, entry, after in zip([None, *pages], pages, [*pages[1:], None], strict=False):
        content = json.loads((site / "content" / f"{entry['slug']}.json").read_text("utf-8"))
        page, cited = Page(site / "public", entry["slug"], prefixes), content["references"]["cite"]
        body = page.html(content["mdast"])
        notebooks = [e for e in content["frontmatter"]["exports"] if e["format"] == "ipynb"]
        html = template.render(
            project=project["title"],
            address=project.get("github"),
            title=entry["title"] if before else content["frontmatter"]["title"],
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
    index(out)


if __name__ == "__main__":
    main(Path(os.environ["BUILD_DIRECTORY"]))
