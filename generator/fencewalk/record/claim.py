"""The receipt: does the change do what it claims?"""

from typing import Literal

from fencewalk.record.base import Id, Part, RepoPath
from fencewalk.record.runs import Outcome

Verdict = Literal["proven", "refuted", "regression", "unproven", "no_checkable_claim"]
Basis = Literal["claim_test", "model", "issue_example"]
State = Literal["added", "rewritten", "removed", "silenced", "broken", "flaky"]


class ClaimTest(Part):
    path: RepoPath
    source: str
    model: str | None = None
    attempts: int = 1
    exception: str = ""
    """The exception that the issue reports, which the test must throw on the base."""
    before: list[Id] = []
    """Its runs on the base."""
    after: list[Id] = []
    """Its runs on the change."""
    dropped: list[str] = []
    """Assertions that the scope check removed."""
    doubt: str = ""


class ExistingTest(Part):
    """A test of the project that the change adds, edits, removes or breaks."""

    id: str
    state: State
    before: Outcome | None = None
    """On the base's code; of the change's version, if it is added or rewritten."""
    after: Outcome | None = None
    earlier: Outcome | None = None
    """Of its earlier version on the change; null if that did not run."""
    message: str = ""

    @property
    def is_telling(self) -> bool:
        is_own = self.state in ("added", "rewritten")
        return is_own and self.before in ("failed", "raised", "error") and self.after == "passed"


class DocumentationSearch(Part):
    query: str
    notes: list[str] = []
    error: str = ""


class Claim(Part):
    verdict: Verdict
    rule: str
    """The rule that gave the verdict, in a sentence."""
    basis: Basis | None = None
    """Where the test came from; null when there is none."""
    source: Literal["issue", "description", "claim_test"] | None = None
    text: str = ""
    """The claim, as Markdown."""
    tests: list[ClaimTest] = []
    existing_tests: list[ExistingTest] = []
    harness_changes: list[str] = []
    """Changed files that could sway outcomes, such as a `conftest.py`."""
    search: DocumentationSearch | None = None
    runs: list[Id] = []

    @property
    def telling_tests(self) -> list[ExistingTest]:
        """The change's own tests that fail before it and pass after it."""
        return [test for test in self.existing_tests if test.is_telling]

    @property
    def idle_tests(self) -> list[ExistingTest]:
        """The added tests that pass with and without the change, if none tells the two apart."""
        added = [] if self.telling_tests else [t for t in self.existing_tests if t.state == "added"]
        return [test for test in added if test.before == test.after == "passed"]
