"""What the review asks of a language: a syntax, a runner and a test editor for each project.

Paths start at the git root.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.host import Host, Placement
from fencewalk.paths import is_under
from fencewalk.record.inputs import FileRole, Note
from fencewalk.record.runs import Repeat, Report
from fencewalk.sandbox.interface import Edits, Job, JobResult

if TYPE_CHECKING:
    from fencewalk.languages.variants import Varier

# In a job's environment, this stands for the run's repeat number.
REPEAT = "{repeat}"
# Runs jobs side by side in the review's sandbox: cached, within the budget, and recorded.
RunJobs = Callable[[Sequence[Job]], list[JobResult]]


@dataclass(frozen=True)
class Hints:
    """What the user said about running the tests."""

    python: str | None = None
    runner_args: tuple[str, ...] = ()
    # The tests run on another machine: take its runtime from PATH, and mount nothing.
    remote: bool = False
    # A shell command line that runs the tests, typed in the folder under review.
    test_command: str | None = None


@dataclass(frozen=True)
class Mutation:
    """One edit of one file: its bytes `start` to `end` become `replacement`."""

    path: str
    start: int
    end: int
    replacement: bytes
    # operator, boundary, condition, constant, argument, statement, return, copy, guard, undo, ...
    family: str
    # "`>=` changed to `>`"
    description: str
    # The enclosing function or class, dotted.
    symbol: str = ""
    # Added at the file's end: imports that the replacement needs, where they can't stand beside it.
    appendix: bytes = b""

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.replacement + source[self.end :] + self.appendix


@dataclass
class Survey:
    """What becomes of the changed statements of one file."""

    mutations: list[Mutation] = field(default_factory=list)
    # Lines by reason: those that a rule leaves out, and those of which no mutant can tell.
    harmless: dict[str, set[int]] = field(default_factory=dict)
    unmeasured: dict[str, set[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Selection:
    """Which tests to run, and how."""

    # Test files or test ids. Empty means the user's scope. The user's other options always hold.
    tests: tuple[str, ...] = ()
    stop_at_first_failure: bool = False
    # Tests whose failure stops nothing, as they fail by themselves.
    unreliable: tuple[str, ...] = ()
    # For sizing a scope, where the runner can: stop early, unfinished, once it is plain that the
    # tests take longer than this; and start with the tests that mention one of these names.
    give_up_after: float | None = None
    prefer: tuple[str, ...] = ()
    # It names a test that the edits add to a file, which the user's filters must not drop.
    has_written_test: bool = False


@dataclass(frozen=True)
class Environment:
    """What the tests need from this machine. `mounts` and `caches` are as in `Checkpoint`."""

    mounts: tuple[Path, ...] = ()
    caches: tuple[Path, ...] = ()
    # Changes whenever the runtime or an installed package does.
    fingerprint: str = ""


@dataclass(frozen=True)
class Inspection:
    """What reading a written test shows. Any problem bars it."""

    problems: tuple[str, ...] = ()
    private_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reach:
    """What ran a mutation's code in a traced run of the whole scope."""

    tests: tuple[str, ...] = ()
    # It ran during an import or in a child process.
    elsewhere: bool = False
    # Where the runner loads each test file afresh: the only files that the mutation can sway.
    swayed_files: tuple[str, ...] = ()
    # The tests in which its value may have differed from the original's, and outside which it
    # never did. None if that is not known.
    differing: tuple[str, ...] | None = None

    @property
    def reached(self) -> bool:
        return bool(self.tests) or self.elsewhere


@dataclass(frozen=True)
class Work:
    """One worker's share of the mutations."""

    reach: Mapping[Mutation, Reach]
    scope: Selection
    baseline: Report
    # How long the scope takes in a fresh process.
    scope_seconds: float
    # Those whose first test caught them in an earlier review.
    were_caught: frozenset[Mutation] = frozenset()
    # Those that will likely get a run of the scope anyway, so that a short try is enough.
    only_briefly: frozenset[Mutation] = frozenset()


@dataclass(frozen=True)
class WarmRun:
    """A run with a mutation, in a worker that had already loaded the tests."""

    report: Report
    duration: float
    output: bytes = b""
    # Further runs of the tests that failed.
    repeats: tuple[Repeat, ...] = ()
    # A test file fails to load with the mutation, twice, and loads without it.
    fails_to_load: bool = False
    # It ran each of its test files whole, with all modules loaded afresh, as the scope would.
    speaks_for_files: bool = False


@dataclass(frozen=True)
class Example:
    """A test made from the example in an issue."""

    source: str
    # The exception that the issue reports, if it shows a traceback.
    exception: str = ""
    # Why it may not be what the issue wants. It bars a Refuted.
    doubt: str = ""


class Syntax(ABC):
    """Reads and mutates a project's source files."""

    @abstractmethod
    def survey(self, file: ChangedFile) -> Survey:
        """The mutations that a review runs, undone hunks included. Raises `SyntaxError`."""

    @abstractmethod
    def mutate(self, path: str, source: bytes, lines: Collection[int]) -> list[Mutation]:
        """Rule-made mutations of those lines, in source order. Each compiles, to distinct code."""

    @abstractmethod
    def code_digest(self, path: str, source: bytes) -> str | None:
        """Equal for sources that differ only in layout and comments; None if it can't compile."""

    @abstractmethod
    def canary(self, source: bytes) -> bytes:
        """A version of the file that throws when loaded."""


class Runner(ABC):
    """Makes the jobs that run a project's tests, and reads what they report.

    It starts nothing and decides nothing: the review chooses what runs, when and where.
    """

    # What the user gave after `--`.
    arguments: tuple[str, ...]
    # The project's own command and where it was found, such as "`pytest tests`, from tox.ini".
    chosen: str = ""
    # Whether a selection of test ids runs just those, and not their whole files.
    picks_tests: bool = False

    @property
    @abstractmethod
    def name(self) -> str:
        """Such as `pytest 8.3.4`."""

    @abstractmethod
    def nearest_tests(self, paths: Sequence[str]) -> list[str]:
        """Every test file of the project, nearest to `paths` first, by imports and names."""

    @abstractmethod
    def job(self, selection: Selection, edits: Edits) -> Job:
        """A fresh process that runs tests. The caller sets its timeout and repeat number."""

    @abstractmethod
    def command(self, selection: Selection) -> str:
        """What a person would type for that job."""

    @abstractmethod
    def read_report(self, result: JobResult) -> Report: ...

    def job_elsewhere(
        self, selection: Selection, edits: Edits, machine: int, *, on_import: bool
    ) -> Job:
        """Like `job`, but the code is told that it runs on another machine, number 0 or 1.

        Without `on_import` it is told the truth while it loads.
        """
        job = self.job(selection, edits)
        zone, user = (("Pacific/Pago_Pago", "root"), ("Pacific/Chatham", "visitor"))[machine]
        return replace(job, env={**job.env, "TZ": zone, "USER": user, "LOGNAME": user})

    def refusal(self, path: str) -> str:
        """Why these tests can't answer for a source file, as when another runner tests it."""
        return ""

    def notes(self) -> list[Note]:
        """What the project's own test command does that a review does not."""
        return []

    # The rest only save time. Without them, each mutant costs one run of the scope.

    def trace_job(self, selection: Selection, mutations: Sequence[Mutation]) -> Job | None:
        """Like `job`, but it also notes what reaches each mutation."""
        return None

    def read_trace(self, result: JobResult, mutations: Sequence[Mutation]) -> dict[Mutation, Reach]:
        """Leaves out a mutation that could change behaviour without being reached."""
        return {}

    def can_warm(self, reach: Reach) -> bool:
        """Whether a worker that has already loaded the tests can try code with this reach."""
        return False

    def warm_job(self, work: Work) -> Job | None:
        """One worker that tries each mutation on its tests, in the order given."""
        return None

    def read_worker(self, result: JobResult, work: Work) -> dict[Mutation, WarmRun]:
        """Leaves out the mutations that the worker did not get through."""
        return {}


class TestEditor(ABC):
    """Places, checks and writes new tests for a project."""

    @abstractmethod
    def new_test_path(self, near: str | None, name: str) -> str:
        """A free path that the runner collects, beside the test file `near`."""

    @abstractmethod
    def importable_names(self, path: str, source: bytes) -> list[str]:
        """Import statements for the public names that a source file defines."""

    @abstractmethod
    def inspect_test(self, path: str, source: str, beside: str = "") -> Inspection:
        """Does it keep to the public API, read no source, and mock none of the changed code?

        It may use the private names that the project's test `beside` uses.
        """

    @abstractmethod
    def host(self, beside: str, data: bytes) -> Host:
        """`data` is a version of the file of the test `beside`. Raises `Misfit`."""

    @abstractmethod
    def format_job(self, path: str, code: str) -> Job | None:
        """Reports `code` as the project's formatter would write it at `path`, if there is one."""

    @cached_property
    def offered(self) -> list[Placement]:
        """The tests that this review has offered so far. A new one must fit in with them."""
        return []

    def fit_test(self, source: str) -> str:
        """A user's test, ready to be written as UTF-8 and to be run by this project's runner."""
        return source

    def issue_examples(self, issue: str) -> list[Example]:
        """Tests made from the examples in an issue's text."""
        return []


class Language(ABC):
    """What holds for a language whatever the project, and how its projects are found."""

    name: str
    suffixes: tuple[str, ...]
    comment_mark: str
    # Words that show a command line to be for this language.
    programs: frozenset[str]
    # The manifest that may hold fencewalk's settings, and the keys that lead to them.
    manifest: str
    settings_keys: tuple[str, ...]

    @abstractmethod
    def discover(self, change: Change, paths: Sequence[str], hints: Hints) -> list["Project"]:
        """The projects that hold `paths`, or with no paths the one at `change.folder`, if any.

        Runs none of the repository's code. Raises `CannotReview` when a runner is missing.
        """

    @abstractmethod
    def role(self, path: str, source: bytes, change: Change | None = None) -> FileRole:
        """`harness` is whatever can sway outcomes: runner settings, plugins, set-up files.

        With `change`, it can see where a sub-project starts.
        """

    @abstractmethod
    def test_settings(self, path: str, source: bytes) -> object:
        """The part of a harness file that can sway outcomes. A manifest also holds much else."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Project:
    """One folder of a repository, with its own runtime and tests."""

    language: Language
    change: Change
    root: str
    # Such as `Python 3.12.1`, and how it was chosen.
    runtime: str
    found_by: str
    environment: Environment
    syntax: Syntax
    runner: Runner
    editor: TestEditor
    # None: this language has no search.
    varier: "Varier | None" = None
    # The other folders of a workspace that it answers for.
    folders: frozenset[str] = frozenset()

    def depth_over(self, path: str) -> int:
        """The greater, the closer one of its folders is around `path`; -1 if none is."""
        around = [folder for folder in (self.root, *self.folders) if is_under(path, folder)]
        return max(map(len, around), default=-1)

    def speaks(self, path: str) -> bool:
        """Whether a file is in this project's language."""
        return path.endswith(self.language.suffixes)
