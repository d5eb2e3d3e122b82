"""The blind writer. Every request depends on the claim and the base alone, never on the change.

So all the patches of one issue get the very same requests, and with them one frozen test.
"""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from fencewalk.cache import Cache, key_of
from fencewalk.models import Models, Question
from fencewalk.models.prompts import render
from fencewalk.record.claim import Claim, ClaimTest, DocumentationSearch
from fencewalk.record.runs import Report
from fencewalk.review.bench import Bench
from fencewalk.review.claim.original import Original
from fencewalk.review.claim.trials import name_for, run_on_base
from fencewalk.review.gate.outcomes import align, ids_in, is_complete, result_of, steady_ending
from fencewalk.review.prompting import outcomes
from fencewalk.review.suite import Suite, main_suite
from fencewalk.text import shorten, split_lines

ATTEMPTS = 3
CLAIM_CHARACTERS = 24_000
IMPORTS_PER_FILE = 25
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


class Reply(BaseModel):
    checkable: bool = Field(description="Whether running a test can show if the claim holds.")
    reason: str = Field(description="One sentence: what is claimed, or why no test can show it.")
    source: str = Field(description="The whole test file; empty if it is not checkable.")


class Unsupported(BaseModel):
    first_line: int
    last_line: int
    reason: str


class Scope(BaseModel):
    unsupported: list[Unsupported]


class Match(BaseModel):
    matches: bool = Field(description="Whether every correct solution would pass the test.")
    doubt: str = Field(description="Any doubt, in one sentence; empty if there is none.")


@dataclass(frozen=True)
class Written:
    # None when the model finds nothing to check.
    test: ClaimTest | None
    # It fails on the base, as it should.
    usable: bool = False
    reason: str = ""


class Writer:
    def __init__(
        self, bench: Bench, suites: Sequence[Suite], models: Models, claim: Claim, cache: Cache
    ) -> None:
        self._bench = bench
        self._suites = suites
        self._cache = cache
        self._models = models
        self._claim = claim
        self._project = main_suite(suites).project
        self._original = Original(self._project)

    def write(self) -> Written | None:
        """None when no model answers."""
        self._claim.search = search_documentation(self._claim.text, self._cache)
        best: Written | None = None
        failed: list[dict[str, object]] = []
        for attempt in range(1, ATTEMPTS + 1):
            prompt = render("claim", **self._brief, path=self._path, failed=failed)
            (answer,) = self._models.ask([Question("claim", prompt, Reply)])
            if answer.value is None:
                break
            if not (answer.value.checkable and answer.value.source.strip()):
                best = best or Written(None, reason=shorten(answer.value.reason, 300))
                break
            source = answer.value.source
            test = ClaimTest(path=self._path, source=source, model=answer.model, attempts=attempt)
            on_base = self._on_base(test)
            usable, faults = self._standing(on_base)
            if usable or not (best and best.usable):
                best = Written(test, usable)
            if (usable and not faults) or self._bench.ran_out:
                break
            failed.append({"source": source, "outcomes": outcomes(on_base)})
        if best and best.test and best.usable:
            self._drop_unsupported(best.test)
        return best

    def doubt_about(self, test: ClaimTest) -> str:
        prompt = render("match", **self._brief, source=test.source)
        (answer,) = self._models.ask([Question("match", prompt, Match)])
        if answer.value is None:
            return "no model confirmed that it matches the claim."
        doubt = shorten(answer.value.doubt, 400)
        return doubt if doubt or answer.value.matches else "a model says it misreads the claim."

    @cached_property
    def _path(self) -> str:
        near = self._original.nearest_test_path(self._claim.text)
        return self._project.editor.new_test_path(near, name_for(self._claim.text))

    @cached_property
    def _brief(self) -> dict[str, object]:
        text = self._claim.text
        sources = self._original.sources(text)
        imports = [self._original.imports(source.path)[:IMPORTS_PER_FILE] for source in sources]
        half = CLAIM_CHARACTERS // 2
        return {
            "claim": text if len(text) <= 2 * half else f"{text[:half]}\n[...]\n{text[-half:]}",
            "from_issue": self._claim.source == "issue",
            "runtime": self._project.runtime,
            "runner": self._project.runner.name,
            "sources": sources,
            "imports": "\n".join(line for lines in imports for line in lines),
            "nearby": self._original.nearest_test(text),
            "notes": self._claim.search.notes if self._claim.search else [],
        }

    def _on_base(self, test: ClaimTest) -> list[Report]:
        """Two runs, to see what varies between them."""
        return align(run_on_base(self._bench, self._suites, test, times=2))

    def _standing(self, on_base: list[Report]) -> tuple[bool, int]:
        """Does some case fail as it should, and how many can't do their job?"""
        tests = ids_in(on_base)
        if not tests or not all(map(is_complete, on_base)):
            return False, 1
        endings = [steady_ending(on_base, test) for test in tests]
        for index, test in enumerate(tests):
            # A missing name is rightly missing only if the claim brings it in.
            if endings[index] == "new_name" and (result := result_of(on_base[0], test)):
                claimed = result.missing_name.rpartition(".")[2] in self._claim.text
                endings[index] = "wrong" if claimed else "own_bug"
        return "wrong" in endings, sum(ending not in ("passed", "wrong") for ending in endings)

    def _drop_unsupported(self, test: ClaimTest) -> None:
        """The scope check. It can only delete lines."""
        lines = split_lines(test.source)
        numbered = "".join(f"{number:>3} {line}" for number, line in enumerate(lines, 1))
        results = outcomes(self._on_base(test))
        prompt = render("scope", **self._brief, numbered=numbered, outcomes=results)
        (answer,) = self._models.ask([Question("scope", prompt, Scope)])
        spans = answer.value.unsupported if answer.value else []
        spans = [span for span in spans if 1 <= span.first_line <= span.last_line <= len(lines)]
        if not spans:
            return
        gone = {index for span in spans for index in range(span.first_line - 1, span.last_line)}
        source = "".join(line for index, line in enumerate(lines) if index not in gone)
        on_base = self._on_base(test.model_copy(update={"source": source}))
        if self._standing(on_base)[1] > self._standing(self._on_base(test))[1]:
            test.doubt = (
                f"the scope check objects, and the test can't run without it: {_why(spans)}"
            )
            return
        test.source = source
        for span in spans:
            code = shorten("".join(lines[span.first_line - 1 : span.last_line]), 120)
            test.dropped.append(f"`{code}`: {_why([span])}")


def _why(spans: list[Unsupported]) -> str:
    return shorten(" ".join(span.reason for span in spans), 300)


class _Result(BaseModel):
    url: str
    content: str | None = None


class _Reply(BaseModel):
    results: list[_Result]


def search_documentation(claim: str, cache: Cache) -> DocumentationSearch | None:
    key = os.environ.get("TAVILY_API_KEY", "").strip()
    if not key or not (names := api_names(claim)):
        return None
    query = f"{' '.join(names)} API documentation"
    # Kept, as the notes are part of a prompt: new notes would make a resumed review ask afresh.
    with contextlib.suppress(ValidationError):
        return DocumentationSearch.model_validate_json(cache.get(key_of("searches", query)) or b"")
    found = search(query, key)
    if not found.error:
        cache.put(key_of("searches", query), found.model_dump_json().encode())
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
