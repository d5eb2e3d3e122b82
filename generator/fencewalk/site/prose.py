"""Words from strangers as HTML. Text stays text: no raw HTML, no images, no unsafe links."""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from fencewalk.site.code import highlight
from fencewalk.text import count, printable

_CODE = re.compile(r"`` ?(.{1,2000}?) ?``|`([^`]+)`")
_WEB_LINK = re.compile(r"https?://", re.IGNORECASE)
_SITE_LINK = re.compile(r"[\w#][\w./#?=-]*")
_FAILURE = re.compile(r": (?=[\w.]*(Error|Exception|Failed)\b|assert )")
_MAX_MARKDOWN = 20_000


def inline(text: str) -> Markup:
    """A sentence whose only markup is code in backticks."""
    html = escape(printable(text))
    return Markup(_CODE.sub(lambda match: f"<code>{match[1] or match[2]}</code>", str(html)))


def markdown(text: str, *, own: bool = False) -> Markup:
    """Only the site's `own` text may link within the site."""
    return Markup(_Parser(own).render(printable(text if own else clip(text, _MAX_MARKDOWN))))


def split_failure(text: str) -> tuple[str, str]:
    """Our sentence, and the runner's own words that it ends in, if any."""
    match = _FAILURE.search(text)
    if not match:
        return text, ""
    return text[: match.start() + 1], text[match.end() :].removesuffix(" Use -v to get more diff")


def clip(text: str, limit: int) -> str:
    """The start and the end of a long text."""
    if len(text) <= limit:
        return text
    half = limit // 2
    left_out = count(len(text) - 2 * half, "more character")
    return f"{text[:half]}\n[… {left_out} in the record …]\n{text[-half:]}"


def seconds(duration: float) -> str:
    if duration < 60:
        return f"{duration:.{2 if duration < 1 else 1}f}\N{NO-BREAK SPACE}s"
    minutes, rest = divmod(round(duration), 60)
    return f"{minutes:,} min {rest} s".replace(" ", "\N{NO-BREAK SPACE}")


class _Renderer(RendererHTML):
    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        lines = "\n".join(highlight(tokens[idx].content, tokens[idx].info.strip()))
        return f"<pre><code>{lines}</code></pre>\n"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(escape(f"[image: {tokens[idx].content}]"))

    # Quoted headings stay out of the outline of the page that quotes them.
    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "<p><strong>"

    def heading_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</strong></p>\n"

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        tokens[idx].attrSet("rel", "nofollow noreferrer")
        return self.renderToken(tokens, idx, options, env)


class _Parser(MarkdownIt):
    def __init__(self, own: bool) -> None:
        super().__init__("commonmark", {"html": False}, renderer_cls=_Renderer)
        self.own = own

    def validateLink(self, url: str) -> bool:
        return bool(_WEB_LINK.match(url) or (self.own and _SITE_LINK.fullmatch(url)))
