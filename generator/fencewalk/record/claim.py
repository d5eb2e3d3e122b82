"""The receipt: does the change do what it claims?"""

from typing import Literal

from fencewalk.record.base import Id, Part, RepoPath
from fencewalk.record.runs import Outcome

Verdict = Literal["proven", "refuted", "regression", "unproven", "no_checkable_claim"]
Basis = Literal["claim_test", "model", "issue_example"]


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
    state: Literal["added", "rewritten", "removed", "silenced", "broken", "flaky"]
    before: Outcome | None = None
    after: Outcome | None = None
    earlier: Outcome | None = None
    """Of its earlier version on the change; null if that did not run."""
    message: str = ""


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
