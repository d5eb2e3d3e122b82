"""Brings a pull request up to date with a record. Each step looks first, so none repeats."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

from fencewalk.errors import BadInput
from fencewalk.github.api import GitHub, Json, Refused, Request
from fencewalk.github.suggestions import Suggestion, suggest
from fencewalk.record import Record
from fencewalk.render.exports import Annotation, annotations
from fencewalk.render.markdown import details, one_line, overview, report
from fencewalk.render.view import View
from fencewalk.render.wording import Tone

ANNOTATIONS_A_REQUEST = 50
CHECK_PREFIX = "fencewalk:"
Conclusion = Literal["success", "neutral", "failure"]
# A gap is no verdict on the change, and "could not look" is never green.
_CONCLUSIONS: dict[Tone, Conclusion] = {
    "good": "success",
    "warning": "neutral",
    "unknown": "neutral",
    "bad": "failure",
}
WITHDRAWN = "The latest review no longer suggests a test here."


@dataclass(frozen=True)
class Posting:
    """One record, on its way to one pull request."""

    record: Record
    repository: str
    number: int
    name: str = "fencewalk"
    page_url: str | None = None

    @property
    def root(self) -> str:
        return f"/repos/{self.repository}"

    @property
    def commit(self) -> str | None:
        return self.record.change.head if self.record.change else None

    @property
    def marker(self) -> str:
        return f"<!-- fencewalk: {self.name} -->\n"

    @cached_property
    def view(self) -> View:
        return View(self.record)

    @property
    def conclusion(self) -> Conclusion:
        return _CONCLUSIONS[self.view.answer.tone]

    @property
    def deserves_comment(self) -> bool:
        return bool(self.view.leading or self.view.self_dismissed) or self.conclusion == "failure"

    @cached_property
    def notes(self) -> list[Annotation]:
        return annotations(self.view)

    @property
    def check_id(self) -> str:
        """Annotations can be added but never removed, so other annotations need another run."""
        return CHECK_PREFIX + hashlib.sha256(ascii(self.notes).encode()).hexdigest()[:32]

    def create_check(self, commit: str) -> Request:
        body = {"name": self.name, "head_sha": commit, "external_id": self.check_id}
        return Request("POST", f"{self.root}/check-runs", body | self._check(0))

    def update_check(self, run_id: int | str, sent: int) -> Request:
        """Carries the annotations that follow the first `sent`."""
        return Request("PATCH", f"{self.root}/check-runs/{run_id}", self._check(sent))

    def finish_check(self, run_id: int | str, sent: int) -> list[Request]:
        starts = range(sent, len(self.notes), ANNOTATIONS_A_REQUEST)
        return [self.update_check(run_id, start) for start in starts]

    def create_review(self, commit: str, suggestions: Sequence[Suggestion]) -> Request:
        comments = [
            {"path": one.path, "line": one.line, "side": "RIGHT", "body": self.marker + one.body}
            for one in suggestions
        ]
        body = "fencewalk has a verified test for this change."
        review = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": comments}
        return Request("POST", f"{self.root}/pulls/{self.number}/reviews", review)

    def comment(self, suggestions: Sequence[Suggestion]) -> str:
        suggested = {finding for one in suggestions for finding in one.findings}
        return self.marker + report(self.view, page_url=self.page_url, suggested=suggested)

    def create_comment(self, suggestions: Sequence[Suggestion]) -> Request:
        body = {"body": self.comment(suggestions)}
        return Request("POST", f"{self.root}/issues/{self.number}/comments", body)

    def dry_run(self) -> list[Request]:
        """The writes of a first post, worked out from the record alone."""
        commit = self.commit or "{the pull request's head}"
        requests = [self.create_check(commit), *self.finish_check("{id}", ANNOTATIONS_A_REQUEST)]
        if suggestions := suggest(self.record):
            requests.append(self.create_review(commit, suggestions))
        if self.deserves_comment:
            requests.append(self.create_comment(suggestions))
        return requests

    def _check(self, sent: int) -> Json:
        output: Json = {
            "title": self.view.answer.text,
            "summary": overview(self.view, self.page_url),
            "text": details(self.view),
        }
        if batch := self.notes[sent : sent + ANNOTATIONS_A_REQUEST]:
            output["annotations"] = [asdict(note) for note in batch]
        link = {"details_url": self.page_url} if self.page_url else {}
        result = {"status": "completed", "conclusion": self.conclusion}
        return {**result, **link, "output": output}


def post(github: GitHub, posting: Posting) -> Iterator[str]:
    """Yields a line for each thing done."""
    commit = _head_commit(github, posting)
    try:
        run = _put_check(github, posting, commit)
    except Refused as refusal:
        author = _person_behind(github, refusal)
        yield "Check: none, as GitHub takes checks only from a workflow's token or an App."
    else:
        # An App's token cannot ask who it is, but its check run says.
        author = f"{run['app']['slug']}[bot]"
        yield f"Check: {posting.conclusion}, {run['html_url']}"
    suggestions = _put_suggestions(github, posting, commit, author)
    for suggestion in suggestions:
        yield f"Suggestion: {one_line(suggestion.path, 200)}, after line {suggestion.line}"
    yield f"Comment: {_put_comment(github, posting, author, suggestions)}"


def _head_commit(github: GitHub, posting: Posting) -> str:
    """The commit comes from GitHub: a record must not choose which one gets a green check."""
    pull = github.get(f"{posting.root}/pulls/{posting.number}")
    head = str(pull["head"]["sha"])
    if posting.record.change and posting.commit != head:
        reviewed = one_line(posting.commit or "", 10) or "uncommitted work or a patch file"
        raise BadInput(
            f"This record reviews {reviewed}, but the pull request is at {head[:10]}. "
            f"Run `fencewalk review {pull['html_url']}` and post that record."
        )
    return head


def _person_behind(github: GitHub, refusal: Refused) -> str:
    """A personal token can comment, though it cannot make a check. A read-only one does neither."""
    if refusal.status != 403:
        raise refusal
    try:
        return str(github.get("/user")["login"])
    except Refused:
        raise refusal from None


def _put_check(github: GitHub, posting: Posting, commit: str) -> Json:
    path = f"{posting.root}/commits/{commit}/check-runs"
    runs = github.pages(path, key="check_runs", check_name=posting.name)
    ours = [run for run in runs if (run["external_id"] or "").startswith(CHECK_PREFIX)]
    latest = max(ours, key=lambda run: run["id"], default=None)
    run, sent = None, 0
    if latest and latest["external_id"] == posting.check_id:
        sent = latest["output"]["annotations_count"]
        try:
            run = github.send(posting.update_check(latest["id"], sent))
        except Refused as refusal:
            # Another App made that run.
            if refusal.status != 403:
                raise
    if run is None:
        run, sent = github.send(posting.create_check(commit)), 0
    for request in posting.finish_check(run["id"], sent + ANNOTATIONS_A_REQUEST):
        github.send(request)
    return run


def _put_suggestions(
    github: GitHub, posting: Posting, commit: str, author: str
) -> list[Suggestion]:
    """Returns those that stand on the pull request afterwards."""
    pull = f"{posting.root}/pulls/{posting.number}"
    files = github.pages(f"{pull}/files") if posting.record.headlines else ()
    patches = {file["filename"]: file.get("patch", "") for file in files}
    missing = {(one.path, one.line): one for one in suggest(posting.record, patches)}
    standing = []
    for comment in _own_comments(github, posting, f"{pull}/comments", author):
        # With no line it is outdated: GitHub has folded it away, and it cannot be accepted.
        if comment.get("line") is not None:
            wanted = missing.pop((comment["path"], comment["line"]), None)
            body = posting.marker + (wanted.body if wanted else WITHDRAWN)
            _edit(github, f"{posting.root}/pulls/comments/{comment['id']}", comment, body)
            standing += [wanted] if wanted else []
    if missing:
        try:
            github.send(posting.create_review(commit, list(missing.values())))
        except Refused as refusal:
            # GitHub would not take the line. The comment then carries the test as a patch.
            if refusal.status != 422:
                raise
        else:
            standing += missing.values()
    return standing


def _put_comment(
    github: GitHub, posting: Posting, author: str, suggestions: list[Suggestion]
) -> str:
    path = f"{posting.root}/issues/{posting.number}/comments"
    if comment := next(_own_comments(github, posting, path, author), None):
        address = f"{posting.root}/issues/comments/{comment['id']}"
        _edit(github, address, comment, posting.comment(suggestions))
    elif posting.deserves_comment:
        comment = github.send(posting.create_comment(suggestions))
    return str(comment["html_url"]) if comment else "none, as there is nothing to act on."


def _own_comments(github: GitHub, posting: Posting, path: str, author: str) -> Iterator[Json]:
    """Anyone can paste the marker, so the author must match too."""
    for comment in github.pages(path):
        is_ours = (comment["user"] or {}).get("login") == author
        if is_ours and (comment.get("body") or "").startswith(posting.marker.rstrip()):
            yield comment


def _edit(github: GitHub, path: str, comment: Json, body: str) -> None:
    if comment["body"].strip() != body.strip():
        github.send(Request("PATCH", path, {"body": body}))
