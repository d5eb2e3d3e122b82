"""What was reviewed, with what, and what was left out."""

from collections.abc import Callable
from typing import Literal

from fencewalk.record.base import Id, Part, RepoPath, Seconds

FileStatus = Literal["added", "modified", "deleted", "renamed"]
FileRole = Literal["source", "test", "harness", "generated", "other"]
Lens = Literal["gaps", "witness", "claim", "probes"]


class FileInfo(Part):
    path: RepoPath
    old_path: RepoPath | None = None
    status: FileStatus
    role: FileRole
    language: str | None = None
    lines: list[int] = []
    """Added or edited lines, numbered as on the head."""
    head_text: str | None = None
    """Kept for a changed test file, to place a suggestion, and for a mutated file, to export."""


class ChangeInfo(Part):
    repository: str
    """The name of the repository's folder."""
    base: str
    """The base commit. The head is this commit plus `diff`."""
    base_label: str
    head: str | None = None
    """Null for uncommitted work and for a patch file."""
    head_label: str
    description: str = ""
    diff: str = ""
    files: list[FileInfo] = []


class SuiteInfo(Part):
    """One project's tests."""

    language: str
    root: str = ""
    """The project's folder; empty at the git root."""
    runtime: str
    """Such as `Python 3.12.1`."""
    found_by: str
    """How the runtime was chosen, such as `.venv`."""
    runner: str
    """Such as `pytest 8.3.4`."""
    chosen: str = ""
    """The project's test command, and where it was found."""
    scope: Literal["whole", "given", "nearest"] = "whole"
    arguments: list[str] = []
    """The runner's arguments for the scope."""
    tests: int = 0
    """How many pass on the unchanged copy."""
    failing: list[str] = []
    flaky: list[str] = []
    duration: Seconds = 0


class Setup(Part):
    sandbox: str
    isolated: bool
    network: bool = False
    passed_env: list[str] = []
    jobs: int = 1
    budget: Seconds = 0
    offline: bool = False
    skipped: list[Lens] = []
    reference: str | None = None
    """The commit of a known correct fix."""
    test_command: str | None = None
    """As the user named it, if they did."""


# Starts the note on a changed source file that the review could not read.
UNPARSED = "It could not be parsed"


class Note(Part):
    """Something that the review did not check, or that weakens it."""

    topic: Literal[
        "file", "ignored", "unmeasured", "harmless", "scope", "budget", "isolation", "tests",
        "environment", "settings", "model", "lens",
    ]  # fmt: skip
    """`unmeasured`: changed code of which the review knows nothing. `harmless`: changed code that
    a rule left out. `environment`: tests that fail or are skipped only in the sandbox."""
    text: str
    path: str | None = None
    lines: list[int] = []


class ModelCall(Part):
    id: Id
    role: str
    model: str
    """The model that really answered."""
    via: Literal["api", "exchange"] = "api"
    prompt: str
    reply: str = ""
    error: str = ""
    input_tokens: int | None = None
    """Null when the server did not say."""
    output_tokens: int | None = None
    cost: float | None = None
    """In dollars; null when the price is unknown."""
    duration: Seconds = 0


class Story(Part):
    """How a manifest presents a review on the site."""

    note: str = ""
    staged: bool = False
    """The project was written to show the tool."""
    featured: bool = False
    """The front page and the tour lead with it."""
    lead: str = ""
    """The id of the headline that is shown first, if not the worst."""
    group: str = ""
    """Reviews with the same group are shown side by side."""
    order: int = 0


AddNote = Callable[[Note], None]
