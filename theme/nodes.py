"""MyST's resolved syntax tree as HTML. A kind of node that it does not know fails the build."""

import json
import re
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


class Page:
    """Renders one page, and collects its outline and the files that it needs."""

    def __init__(self, public: Path, chapter: int | None) -> None:
        self.public, self.figures, self.plotly = public, 0, False
        self.prefix = f"{chapter}." if chapter else ""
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

    def _text(self, node: Node) -> str:
        return escape(node["value"])

    def _inline_code(self, node: Node) -> str:
        return f"<code>{escape(node['value'])}</code>"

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
        return f'<div class="wide"><table>{self.inner(node)}</table></div>'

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
        """KaTeX's MathML, which browsers draw without a style sheet or fonts."""
        return node["html"][node["html"].index("<math") : node["html"].index("</math>") + 7]

    def _math(self, node: Node) -> str:
        formula = f'<div class="wide">{self._inline_math(node)}</div>'
        return f'<div class="equation" id="{escape(node["html_id"])}">{formula}({node["enumerator"]})</div>'

    def _link(self, node: Node) -> str:
        url = node.get("url", "")
        if node.get("static"):
            return f'<a href="{self.asset(url)}">{self.inner(node)}</a>'
        if url.startswith("/"):
            url = (url[1:] or "index") + ".html"
        elif url and not url.startswith("https://"):
            raise ValueError(f"The link to {url!r} leads nowhere.")
        if node["type"] == "crossReference" and node.get("html_id"):
            url += "#" + node["html_id"]
        return f'<a href="{escape(url)}">{self.inner(node)}</a>'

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
        if output["output_type"] == "stream":
            return f"<pre>{escape(output['text'])}</pre>"
        data = output["data"]

        def content(kind: str) -> str:
            found = data[kind]
            return found.get("content") or (self.public / found["path"][1:]).read_text("utf-8")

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
            table = content("text/html").replace("<td>NaN</td>", "<td>–</td>")
            table = re.sub(r"(?<=\d)\.0+</td>", "</td>", table)  # counts that pandas made floats
            return f'<div class="wide">{table}</div>'
        if "text/markdown" in data:
            return MarkdownIt("js-default").render(content("text/markdown"))
        return f"<pre>{escape(content('text/plain'))}</pre>"
