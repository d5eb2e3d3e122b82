"""Mutants, findings, and the tests that close them."""

from typing import Literal

from fencewalk.record.base import Id, Part, RepoPath
from fencewalk.record.differences import Difference
from fencewalk.record.probes import Fix
from fencewalk.record.runs import RunResult, Tree

MutantStatus = Literal[
    "caught", "timeout", "missed", "missed_so_far", "unreached", "invalid", "not_run"
]
FindingKind = Literal["gap", "unreached", "undone", "difference", "probe", "regression", "failing"]
TriageLabel = Literal["false_alarm", "dead_code", "safety", "behaviour"]


class MutantInfo(Part):
    """A small deliberate mistake in a changed line."""

    id: Id
    path: RepoPath
    line: int
    end_line: int
    language: str
    family: str
    """The kind of mistake, such as `boundary` or `argument`."""
    origin: Literal["rule", "model"] = "rule"
    description: str
    """The edit in words, with code in backticks: "`>=` changed to `>`"."""
    symbol: str = ""
    """The enclosing function or class."""
    before: str
    """The whole lines `line` to `end_line`, as they are on the head."""
    after: str
    patch: str
    """A diff that `git apply` takes on the head."""
    status: MutantStatus = "not_run"
    """`missed_so_far`: it passed every test that ran with it, and another might catch it."""
    caught_by: list[str] = []
    reason: str = ""
    """Why it has that status, where the status alone does not say."""
    confirmed: bool = False
    """The status was seen with the mutant on disk, in a fresh process."""
    runs: list[Id] = []


class GridCell(Part):
    """How an offered test fared on one version of the code."""

    tree: Tree
    result: RunResult
    runs: list[Id]


class OfferedTest(Part):
    """A test that passed the gate in the place where `patch` puts it."""

    path: RepoPath
    id: str
    """`path::name`, as the runner selects it."""
    patch: str
    """A diff that `git apply` takes on the head, before or after those of the other tests."""
    code: str
    """The test and the imports that it adds, for showing. It is no whole file."""
    beside: str = ""
    """The id of the project's test that it stands beside, or is a case of. Empty in a new file."""
    pins: Literal["existing", "new"]
    """`existing` if it passes on the base."""
    origin: Literal["search", "model"]
    model: str | None = None
    grid: list[GridCell] = []
    kills: list[Id] = []
    private_names: list[str] = []
    """Private names that it uses, all of which the project's own tests use too."""

    def result_on(self, tree: Tree) -> RunResult | None:
        return next((cell.result for cell in self.grid if cell.tree == tree), None)


class Witness(Part):
    """A call whose visible result differs between the change and the mutant."""

    call: str
    on_change: str
    """What the call does, as a verb phrase: "returns `'pass'`"."""
    on_mutant: str
    technique: str
    seed_test: str | None = None


class Diagnosis(Part):
    """How far a search that found no witness could follow the difference."""

    kind: Literal["never_differed", "never_escaped", "not_observable", "not_reached", "cut_short"]
    inputs: int
    text: str


class Vote(Part):
    label: TriageLabel
    explanation: str
    model: str


class Triage(Part):
    """Three separate opinions of a model. They rank a finding; they never remove it."""

    votes: list[Vote]
    verdict: Literal["real_gap", "false_alarm", "dead_code", "split"]
    concern: Literal["safety", "behaviour"] | None = None
    explanation: str
    model: str


class Dismissal(Part):
    """Somebody's written decision, in `.fencewalk-dismissed.toml`, to leave a finding as it is."""

    reason: str
    with_change: bool
    """The change under review brings it, so the base has not agreed to it."""


class Finding(Part):
    id: Id
    """Stable when lines move."""
    kind: FindingKind
    headline: bool = False
    path: RepoPath
    line: int
    end_line: int
    summary: str
    """A plain sentence, with code in backticks."""
    caveat: str = ""
    """What the finding lacks, such as a witness, or why it is no headline."""
    harmless: str = ""
    """The evidence that it does no harm. Only that takes a finding out of the count."""
    dismissal: Dismissal | None = None
    """`harmless` then says so too."""
    reached_by: list[str] = []
    """The first few tests that run its line."""
    mutant: Id | None = None
    mutants: list[Id] = []
    """Every mutant with the same root cause, `mutant` included."""
    probe: Id | None = None
    difference: Difference | None = None
    test: OfferedTest | None = None
    """It passes on the change and fails on the mutant. That of a `difference` fails on the change,
    and passes on the base unless it needs the new code."""
    fix: Fix | None = None
    """For a `difference`: an edit that makes its test pass."""
    witness: Witness | None = None
    diagnosis: Diagnosis | None = None
    triage: Triage | None = None
    runs: list[Id] = []
