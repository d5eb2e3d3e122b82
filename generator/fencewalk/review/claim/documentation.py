"""Notes from Tavily on the APIs that a claim names. Only those names leave the machine."""

import contextlib
import hashlib
import os
import re
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError

from fencewalk.files import write_atomically
from fencewalk.record.claim import DocumentationSearch
from fencewalk.review.context import Context
from fencewalk.text import shorten

TAVILY = "https://api.tavily.com"
TIMEOUT = 15
MAX_NAMES = 5
MAX_NOTES = 3
NOTE_CHARACTERS = 600
# The fix itself may be there, and the writer must not see it.
CODE_HOSTS = (
    "github.com", "githubusercontent.com", "gitlab.com", "bitbucket.org", "codeberg.org",
    "gitee.com", "sourceforge.net", "sourcegraph.com", "googlesource.com", "sr.ht",
    "launchpad.net", "huggingface.co", "unpkg.com", "jsdelivr.net",
)  # fmt: skip
_LINK = re.compile(r"(?i)\b(?:[a-z][a-z0-9+]{1,9}://|www\.)[^\s)\]>]+")
_MARKDOWN_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_DOTTED = r"[A-Za-z_]\w+(?:\.[A-Za-z]\w+)+"
_API = re.compile(rf"(?<![\w./])({_DOTTED})\(|`({_DOTTED})`|(?m:^ *from ([\w.]+) import (\w+))")
_FILE_ENDING = re.compile(
    r"\.(py|[cm]?[jt]sx?|json|toml|cfg|ini|md|rst|txt|ya?ml|csv|html|com|org)$"
)


class _Result(BaseModel):
    url: str
    content: str | None = None


class _Reply(BaseModel):
    results: list[_Result]


def search_documentation(context: Context, claim: str) -> DocumentationSearch | None:
    key = os.environ.get("TAVILY_API_KEY", "").strip()
    names = api_names(claim) if key and not context.options.offline else []
    if not names:
        return None
    query = f"{' '.join(names)} API documentation"
    # Kept, as the notes are part of a prompt: new notes would make a resumed review ask afresh.
    name = f"{hashlib.sha256(query.encode()).hexdigest()}.json"
    kept = context.cache / "searches" / name if context.cache else None
    with contextlib.suppress(OSError, ValidationError):
        if kept:
            return DocumentationSearch.model_validate_json(kept.read_bytes())
    found = search(query, key)
    with contextlib.suppress(OSError):
        if kept and not found.error:
            write_atomically(kept, found.model_dump_json().encode())
    return found


def api_names(claim: str) -> list[str]:
    """Dotted names that are called, quoted as code or imported."""
    names = [
        ".".join(filter(None, match.groups())) for match in _API.finditer(_LINK.sub("", claim))
    ]
    public = [
        name
        for name in names
        if len(name) < 70 and not (name.startswith(("self.", "this.")) or _FILE_ENDING.search(name))
    ]
    return list(dict.fromkeys(public))[:MAX_NAMES]


def search(query: str, key: str) -> DocumentationSearch:
    import httpx

    body = {
        "query": query,
        "search_depth": "basic",
        "max_results": 2 * MAX_NOTES,
        "exclude_domains": CODE_HOSTS,
    }
    url = f"{os.environ.get('FENCEWALK_TAVILY_URL', TAVILY).rstrip('/')}/search"
    try:
        headers = {"Authorization": f"Bearer {key}"}
        response = httpx.post(url, json=body, headers=headers, timeout=TIMEOUT)
        results = _Reply.model_validate_json(response.raise_for_status().content).results
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        hint = " Check TAVILY_API_KEY." if status in (401, 403) else ""
        return DocumentationSearch(query=query, error=f"Tavily answered {status}.{hint}")
    except ValidationError:
        return DocumentationSearch(query=query, error="Tavily's answer could not be read.")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        return DocumentationSearch(query=query, error=f"Tavily failed: {type(error).__name__}.")
    texts = [result.content or "" for result in results if not _shows_code(result.url)]
    notes = [
        shorten(_LINK.sub("", _MARKDOWN_LINK.sub(r"\1", text)), NOTE_CHARACTERS) for text in texts
    ]
    return DocumentationSearch(query=query, notes=[note for note in notes if note][:MAX_NOTES])


def _shows_code(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return True
    host = f".{parts.hostname or ''}".rstrip(".")
    on_host = host.endswith(tuple(f".{name}" for name in CODE_HOSTS))
    # Sphinx publishes a project's source under `_modules`.
    return on_host or host.startswith((".git.", ".gitlab.")) or "/_modules/" in parts.path
