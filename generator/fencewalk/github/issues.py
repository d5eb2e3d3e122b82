"""What a pull request claims: the issues that it closes, and its own description."""

import re
from urllib.parse import urlsplit

from markdown_it import MarkdownIt

from fencewalk.github.api import REPOSITORY, GitHub, GitHubError, Json, Refused, connect

MAX_ISSUES = 5
_CLOSES = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?::[ \t]*|[ \t]+)"
    rf"(?:({REPOSITORY})?#|https?://(?:www\.)?([^/\s]+)/({REPOSITORY})/issues/)([0-9]{{1,9}})\b",
    re.IGNORECASE,
)


def closed_issues(description: str, repository: str, host: str) -> list[tuple[str, int]]:
    """Only prose counts: templates keep `Fixes #123` in a comment, and examples in code."""
    paragraphs = [
        "".join(part.content if part.type == "text" else _gap(part.type) for part in block.children)
        for block in MarkdownIt().parse(description)
        if block.children
    ]
    found = [
        ((short or linked or repository).lower(), int(number))
        for short, site, linked, number in _CLOSES.findall("\n".join(paragraphs))
        if site.lower() in ("", host)
    ]
    return list(dict.fromkeys(found))


def claim_text(github: GitHub, repository: str, pull: Json) -> str:
    parts = []
    host = urlsplit(pull["html_url"]).netloc.lower()
    for index, (home, number) in enumerate(closed_issues(pull["body"] or "", repository, host)):
        if index == MAX_ISSUES:
            parts.append(f"(Only the first {MAX_ISSUES} issues that this closes were read.)")
            break
        issue = _read_issue(github if home == repository.lower() else None, home, number)
        parts.append(_section(issue) if issue else f"({home}#{number} could not be read.)")
    return "\n\n".join([*parts, _section(pull)]) + "\n"


def _read_issue(github: GitHub | None, repository: str, number: int) -> Json | None:
    """Another repository is read with no token: a stranger chose it, and records get published."""
    path = f"/repos/{repository}/issues/{number}"
    if github is None:
        try:
            with connect(None) as anonymous:
                return anonymous.get(path)
        except GitHubError:
            return None
    try:
        return github.get(path)
    except Refused as refusal:
        if refusal.status not in (403, 404, 410):
            raise
        return None


def _gap(token_type: str) -> str:
    """Emphasis and links join their neighbours; code and line breaks part them."""
    return "" if token_type.endswith(("_open", "_close")) else "\n"


def _section(item: Json) -> str:
    return f"# {item['title']}\n\n{item.get('body') or ''}".strip()
