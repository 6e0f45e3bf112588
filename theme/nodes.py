"""MyST's resolved syntax tree as HTML. A kind of node that it does not know fails the build."""

import json
import re
import unicodedata
from html import escape
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name

Node = dict[str, Any]
PLOTLY = "application/vnd.plotly.v1+json"
TAGS = {
    "paragraph": "p",
    "strong": "strong",
    "emphasis": "em",
    "blockquote": "blockquote",
    "listItem": "li",
    "tableRow": "tr",
    "subscript": "sub",
    "superscript": "sup",
}


def mathml(html: str) -> str:
    """KaTeX's MathML, which browsers draw without a style sheet or fonts.

    Chromium knows no `mathvariant`, and leaves no space after a function's name.
    """

    def letter(found: re.Match[str]) -> str:
        name = f"{found[1].upper()} CAPITAL {found[2]}"
        try:
            return "<mi>" + unicodedata.lookup(f"MATHEMATICAL {name}")
        except KeyError:  # a few, such as ℒ, were in Unicode before the others
            return "<mi>" + unicodedata.lookup(name)

    math = html[html.index("<math") : html.index("</math>") + 7]
    math = re.sub('<mi mathvariant="(script|double-struck)">([A-Z])', letter, math)
    return math.replace("<mo>\u2061", '<mo rspace="0.17em">\u2061')


class Page:
    """Renders one page, and collects its outline and the files that it needs."""

    def __init__(self, public: Path, slug: str, prefixes: dict[str, str]) -> None:
        """`prefixes` has each page's start of its figure and equation numbers, such as "2."."""
        self.public, self.figures, self.tables, self.plotly = public, 0, 0, False
        self.prefix, self.prefixes = prefixes[slug], prefixes
        self.outline: list[tuple[str, str]] = []
        self.files: set[str] = set()

    def html(self, node: Node) -> str:
        kind = node["type"]
        if kind in TAGS:
            return f"<{TAGS[kind]}>{self.inner(node)}</{TAGS[kind]}>"
        if kind in ("root", "block", "outputs"):
            return self.inner(node)
        return getattr(self, "_" + re.sub("[A-Z]", lambda m: "_" + m[0].lower(), kind))(node)

    def inner(self, node: Node) -> str:
        return "".join(map(self.html, node.get("children", [])))

    def asset(self, url: str) -> str:
        self.files.add(url.lstrip("/"))
        return "assets" + escape(url)

    def table(self, html: str) -> str:
        """Numbered if it has a caption, which stays in view while the table scrolls."""
        html, caption = re.sub("`([^`<]+)`", r"<code>\1</code>", html), ""
        if found := re.search("<caption>(.*?)</caption>", html):
            self.tables += 1
            caption = (
                f"<figcaption><b>Table {self.prefix}{self.tables}.</b> {found[1]}</figcaption>"
            )
            html = html.replace(found[0], "")
        return (
            f'<figure class="table">{caption}<div class="wide" tabindex="0">{html}</div></figure>'
        )

    def _text(self, node: Node) -> str:
        return escape(node["value"])

    def _inline_code(self, node: Node) -> str:
        text = re.sub(r"--[\w-]+", r'<span class="option">\g<0></span>', escape(node["value"]))
        return f"<code>{text}</code>"

    def _thematic_break(self, node: Node) -> str:
        return "<hr>"

    def _heading(self, node: Node) -> str:
        text, depth = self.inner(node), node["depth"]
        self.outline += [(node["html_id"], text)] * (depth == 2)
        return f'<h{depth} id="{escape(node["html_id"])}">{text}</h{depth}>'

    def _list(self, node: Node) -> str:
        tag = "ol" if node["ordered"] else "ul"
        return f"<{tag}>{self.inner(node)}</{tag}>"

    def _table(self, node: Node) -> str:
        return self.table(f"<table>{self.inner(node)}</table>")

    def _table_cell(self, node: Node) -> str:
        tag = "th" if node.get("header") else "td"
        return f"<{tag}>{self.inner(node)}</{tag}>"

    def _code(self, node: Node) -> str:
        code = highlight(
            node["value"], get_lexer_by_name(node.get("lang") or "text"), HtmlFormatter()
        )
        if not node.get("executable"):
            return code
        if node.get("visibility") == "remove":
            return ""
        state = "" if node.get("visibility") == "hide" else " open"
        return f'<details class="cell"{state} data-pagefind-ignore><summary>code</summary>{code}</details>'

    def _inline_math(self, node: Node) -> str:
        return mathml(node["html"])

    def _math(self, node: Node) -> str:
        formula = f'<div class="wide">{self._inline_math(node)}</div>'
        number = f"({self.prefix}{node['enumerator']})"
        return f'<div class="equation" id="{escape(node["html_id"])}">{formula}{number}</div>'

    def _link(self, node: Node) -> str:
        url = node.get("url", "")
        if node.get("static"):
            return f'<a href="{self.asset(url)}">{self.inner(node)}</a>'
        text = self.inner(node)
        if node.get("kind") == "equation" and text == f"({node['enumerator']})":
            text = f"({self.prefixes.get(url[1:], self.prefix)}{node['enumerator']})"
        if url.startswith("/"):
            url = (url[1:] or "index") + ".html"
        elif url and not url.startswith("https://"):
            raise ValueError(f"The link to {url!r} leads nowhere.")
        if node["type"] == "crossReference" and node.get("html_id"):
            url += "#" + node["html_id"]
        return f'<a href="{escape(url)}">{text}</a>'

    _cross_reference = _link

    def _cite(self, node: Node) -> str:
        if node.get("error"):
            raise ValueError(f"There is no citation {node['label']!r}.")
        return f'<a href="#cite-{escape(node["label"])}">{self.inner(node)}</a>'

    def _cite_group(self, node: Node) -> str:
        return "(" + "; ".join(map(self.html, node["children"])) + ")"

    def _image(self, node: Node) -> str:
        return f'<img src="{self.asset(node["url"])}" alt="{escape(node.get("alt", ""))}">'

    def _output(self, node: Node) -> str:
        output = node["jupyter_data"]
        if "application/vnd.jupyter.widget-view+json" in output.get("data", {}):
            return ""  # it needs a running kernel
        if output["output_type"] == "stream":
            return f"<pre>{escape(output['text'])}</pre>"
        data = output["data"]

        def content(kind: str) -> str:
            found = data[kind]
            if "content" in found:
                return found["content"]
            return (self.public / found["path"][1:]).read_text("utf-8")

        if "image/png" in data or PLOTLY in data:
            self.figures += 1
            label, caption = (
                f"<b>Figure {self.prefix}{self.figures}.</b>",
                escape(content("text/plain")),
            )
            if PLOTLY in data:
                self.plotly, figure = True, escape(json.dumps(json.loads(content(PLOTLY))))
                shown = f'<div class="plotly-figure" role="img" aria-label="{caption}" data-figure="{figure}"></div>'
            else:
                url = self.asset(data["image/png"]["path"])
                shown = f'<a href="{url}"><img src="{url}" alt="{caption}"></a>'
            return f"<figure>{shown}<figcaption>{label} {caption}</figcaption></figure>"
        if "text/html" in data:
            return self.table(content("text/html"))
        if "text/markdown" in data:
            return MarkdownIt("js-default").render(content("text/markdown"))
        return f"<pre>{escape(content('text/plain'))}</pre>"
