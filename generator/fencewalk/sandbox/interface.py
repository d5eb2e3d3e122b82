"""What every sandbox does. Jobs go in and bytes come out; no host path comes back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

# A job's own folder, outside the tree. Where a sandbox can't mount it at this path, it replaces
# the path in `argv` and `env`; so never write it into an input or an edit.
SCRATCH = "/fencewalk-scratch"
# What a job writes here comes back as `Result.report`.
REPORT = f"{SCRATCH}/report"

# A path from the git root, and its new content; None deletes the file. The content may be
# of a type from `fencewalk.modes`, which sets the mode or makes a link.
Edits = Mapping[str, bytes | None]


@dataclass(frozen=True)
class Checkpoint:
    """What every copy starts from."""

    # A folder with the head's files.
    tree: Path
    # The user's checkout. A copy takes its place where it can, so editable installs load the copy.
    checkout: Path
    # Installed runtimes and packages: read-only, at their own paths, inside the checkout or not.
    mounts: tuple[Path, ...] = ()
    # Folders inside `mounts` that a tool insists on writing to; each copy gets empty ones.
    caches: tuple[Path, ...] = ()
    network: bool = False
    passed_env: Mapping[str, str] = field(default_factory=dict)
    # What a copy on this machine gets as its `.git`.
    git: Path | None = None


@dataclass(frozen=True)
class Job:
    argv: tuple[str, ...]
    # From the git root.
    cwd: str = ""
    edits: Edits = field(default_factory=dict)
    # Files to place under SCRATCH, by relative path.
    inputs: Mapping[str, bytes] = field(default_factory=dict)
    # Added to a scrubbed environment. A PATH here goes in front of the system's.
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float = 60
    # Equal jobs with different numbers are separate runs to the cache.
    repeat: int = 0
    # Patterns of files that later copies may inherit: a compiler's cache that checks its sources'
    # times. That is safe, as no two versions of a file ever get the same time.
    keep: tuple[str, ...] = ()


@dataclass(frozen=True)
class JobResult:
    # None when the job was stopped, or never started.
    exit_code: int | None = None
    timed_out: bool = False
    # Standard output and error together, with the middle cut out of a long one.
    output: bytes = b""
    report: bytes = b""
    duration: float = 0
    # Stopped or never started because the review's time ran out. That is evidence of nothing.
    cut_short: bool = False
    # From the git root: at least the files whose content it read, but for edited code. None if
    # that is not known.
    read: frozenset[str] | None = None


class Sandbox(ABC):
    name: str
    isolated: bool
    # How many jobs run at once.
    slots: int

    @abstractmethod
    def run(
        self,
        jobs: Sequence[Job],
        *,
        deadline: float,
        on_result: Callable[[int, JobResult], None],
        on_report: Callable[[int, bytes], None] | None = None,
    ) -> None:
        """Run each job in a clean copy, in order, and hand over its index and result.

        `deadline` is a `time.monotonic()` value; every job gets a result, even after it.
        `on_report` may be told a running job's report so far, now and then. Both are called in the
        caller's thread.
        """

    def start_early(self, job: Job, deadline: float) -> bool:
        """Begins a job in the background, and says if it could. `run` then waits for that job."""
        return False

    @abstractmethod
    def close(self) -> None:
        """End whatever still runs, and remove the copies."""
