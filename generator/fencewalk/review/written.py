"""A test file that is no part of the project, as trials for the bench."""

from collections.abc import Sequence
from dataclasses import dataclass

from fencewalk.errors import CannotReview
from fencewalk.languages.interface import Selection
from fencewalk.record.runs import Purpose, Tree
from fencewalk.review.bench import Trial
from fencewalk.review.context import Context
from fencewalk.review.suite import suite_for
from fencewalk.sandbox.interface import Edits

# A written test may do far more than the suite does, so the suite's limit is too tight for it.
MIN_TIMEOUT = 60


@dataclass(frozen=True)
class WrittenFile:
    context: Context
    purpose: Purpose
    path: str
    source: str
    subject: str | None = None

    def trials(self, tree: Tree, edits: Edits, repeats: Sequence[int] = (0,)) -> list[Trial]:
        suite = suite_for(self.context.suites, self.path)
        if suite is None:
            raise CannotReview(f"No test runner here can run {self.path}. Install the project.")
        edits = {**edits, self.path: self.source.encode(errors="replace")}
        selection, subject = Selection((self.path,)), self.subject or self.path
        timeout = max(suite.timeout, MIN_TIMEOUT)
        return [
            Trial(suite, self.purpose, selection, edits, tree, subject, repeat, timeout)
            for repeat in repeats
        ]
