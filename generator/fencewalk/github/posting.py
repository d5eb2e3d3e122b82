"""What posting writes to GitHub. A real post and a dry run both take their requests from here."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Literal

from fencewalk.github.api import Json, Request
from fencewalk.github.suggestions import Suggestion, suggest
from fencewalk.record import Record
from fencewalk.render.annotations import Annotation, annotations
from fencewalk.render.markdown import details, overview, report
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
        return bool(self.view.leading) or self.conclusion == "failure"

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
