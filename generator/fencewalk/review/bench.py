"""Where every lens runs its tests: cached, within the budget, and entered in the table of runs."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace

from fencewalk.cache import Cache
from fencewalk.languages.interface import REPEAT, RunJobs, Selection
from fencewalk.record.runs import Purpose, Report, RunInfo, TestResult, Tree
from fencewalk.review.progress import Progress
from fencewalk.review.results import Results, identity_of
from fencewalk.review.scrub import Scrubber
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits, Job, JobResult, Sandbox

LISTED_TESTS = 12
OUTPUT_CHARACTERS = 3000
# A written test may do far more than the suite does, so the suite's limit is too tight for it.
WRITTEN_TEST_SECONDS = 60
# The next run of the same tests may be this much slower.
RUN_MARGIN = 1.2

# How many parts the job of that index has done, by its report so far; and how many all have.
Parts = tuple[Callable[[int, bytes], int], int]


@dataclass(frozen=True)
class Trial:
    """Some tests, to run on the head with some edits."""

    suite: Suite
    purpose: Purpose
    selection: Selection
    edits: Edits = field(default_factory=dict)
    tree: Tree = "head"
    subject: str | None = None
    # Equal trials run once. Give them different numbers to run them again.
    repeat: int = 0
    timeout: float | None = None
    # In place of the project's plain job for the selection.
    job: Job | None = None


@dataclass(frozen=True)
class WrittenFile:
    """A test file that is no part of the project. Every lens runs its own tests as one of these."""

    suite: Suite
    purpose: Purpose
    path: str
    source: str
    subject: str | None = None

    def trial(self, tree: Tree, edits: Edits, repeat: int = 0) -> Trial:
        edits = {**edits, self.path: self.source.encode(errors="replace")}
        selection, subject = Selection((self.path,)), self.subject or self.path
        timeout = max(self.suite.timeout, WRITTEN_TEST_SECONDS)
        return Trial(self.suite, self.purpose, selection, edits, tree, subject, repeat, timeout)

    def trials(self, tree: Tree, edits: Edits, repeats: Sequence[int] = (0,)) -> list[Trial]:
        return [self.trial(tree, edits, repeat) for repeat in repeats]


@dataclass(frozen=True)
class Run:
    """A trial that has run: what its tests did, its row in the record, and the job's own result."""

    report: Report
    # None if the budget ended before it started.
    info: RunInfo | None
    result: JobResult


def reports(ran: Sequence[Run]) -> list[Report]:
    return [one.report for one in ran]


def run_ids(ran: Sequence[Run]) -> list[str]:
    return [one.info.id for one in ran if one.info]


class Bench:
    def __init__(
        self,
        sandbox: Sandbox,
        results: Results,
        scrubber: Scrubber,
        runs: list[RunInfo],
        *,
        budget: float,
        hints: Cache,
        progress: Progress,
    ) -> None:
        """`hints` outlast the review. They may order its work, and never decide a result."""
        self.hints = hints
        self.progress = progress
        self.slots = sandbox.slots
        self.scrubber = scrubber
        self.ran_out = False
        self._sandbox = sandbox
        self._results = results
        self._runs = runs
        self._remaining = budget
        self._held_back = 0.0
        self._count: tuple[int, int, int] | None = None
        # Not their reports, which in a large suite take megabytes each.
        self._seen: dict[tuple[str, float], RunInfo] = {}
        self._slot_ends = [0.0] * sandbox.slots
        self._early: list[Job] = []

    @property
    def remaining(self) -> float:
        """Seconds of the budget left for runs. Waiting for a model costs none."""
        return max(0.0, self._remaining - self._held_back)

    @property
    def clock(self) -> float:
        """The end of the recorded timeline so far."""
        return max(self._slot_ends)

    def has_time_for(self, runs: int, seconds_each: float) -> bool:
        return math.ceil(runs / self.slots) * seconds_each <= self.remaining

    @contextmanager
    def holding_back(self, seconds: float) -> Iterator[None]:
        """Keep part of the budget for later steps."""
        self._held_back += seconds
        try:
            yield
        finally:
            self._held_back -= seconds

    def saving_for(self, runs: int, seconds_each: float) -> AbstractContextManager[None]:
        """Tops up what is held back, to fit those runs. Past half of what is left, only a round."""
        rounds = math.ceil(runs / self.slots)
        one_round = seconds_each * RUN_MARGIN
        wanted = min(rounds * one_round, max(one_round, self._remaining / 2))
        # Where not even one fits, the earlier steps may as well have the time.
        return self.holding_back(max(0, wanted - self._held_back) * (wanted < self._remaining))

    @contextmanager
    def counting(self, done: int, at_hand: int, total: int) -> Iterator[None]:
        """For a step of many rounds: the runs inside it stand for `at_hand` of its `total`."""
        self._count = done, at_hand, total
        try:
            yield
        finally:
            self._count = None

    def start_early(self, trial: Trial) -> bool:
        """Lets it run while this process does other work, if it can. `run` gives its result."""
        job, deadline = _job_of(trial), time.monotonic() + self.remaining
        if self._results.get(job) or self._sandbox.start_early(job, deadline):
            self._early.append(job)
        return job in self._early

    def run(self, trials: Sequence[Trial]) -> list[Run]:
        """One result for each trial. Out of budget, its report is unfinished."""
        jobs = [_job_of(trial) for trial in trials]
        results = self.run_jobs(jobs)
        if not all(job in self._early for job in jobs):
            self.start_round()
        return [self._enter(*each) for each in zip(trials, jobs, results, strict=True)]

    def run_groups(self, groups: Sequence[Sequence[Trial]]) -> list[list[Run]]:
        """All side by side, and the results group by group."""
        ran = iter(self.run([trial for group in groups for trial in group]))
        return [[next(ran) for _ in group] for group in groups]

    def run_jobs(
        self, jobs: Sequence[Job], *, known_as: Sequence[Job] = (), parts: Parts | None = None
    ) -> list[JobResult]:
        """For a caller that enters the runs itself, with `add_run`.

        `known_as` are jobs with the same results, under which those are kept.
        """
        names = known_as or jobs
        keys = [identity_of(job) for job in names]
        firsts = [keys.index(key) for key in dict.fromkeys(keys)]
        results = {index: result for index in firsts if (result := self._results.get(names[index]))}
        waiting = [index for index in firsts if index not in results]
        count, total = parts or (lambda index, report: 0, len(firsts))
        done = {index: count(index, one.report) if parts else 1 for index, one in results.items()}

        def on_report(number: int, report: bytes) -> None:
            done[waiting[number]] = count(waiting[number], report)
            if jobs[waiting[number]] not in self._early:
                self.progress.idle()
            self._advance(sum(done.values()), total)

        def on_result(number: int, result: JobResult) -> None:
            results[index := waiting[number]] = result
            self._results.put(names[index], result)
            self.ran_out |= result.cut_short
            done[index] = count(index, result.report) if parts else 1
            self._advance(sum(done.values()), total)

        if waiting:
            started = time.monotonic()
            self._advance(sum(done.values()), total)
            self._sandbox.run(
                [jobs[index] for index in waiting],
                deadline=started + self.remaining,
                on_result=on_result,
                on_report=on_report,
            )
            self._remaining -= time.monotonic() - started
        return [results[keys.index(key)] for key in keys]

    def runner(self, suite: Suite, purpose: Purpose, command: str) -> RunJobs:
        """Runs a language's own jobs, and enters each under `command`."""

        def run(jobs: Sequence[Job]) -> list[JobResult]:
            results = self.run_jobs(jobs)
            self.start_round()
            for result in results:
                report = Report(finished=result.exit_code == 0, timed_out=result.timed_out)
                self.add_run(Trial(suite, purpose, Selection()), report, result).command = command
            return results

        return run

    def forget_new_runs(self) -> None:
        """A review that could not start must start afresh once its cause is mended."""
        self._results.forget_new()

    def start_round(self) -> None:
        self._slot_ends = [self.clock] * self.slots

    def add_run(self, trial: Trial, report: Report, result: JobResult) -> RunInfo:
        slot = self._slot_ends.index(min(self._slot_ends))
        start = self._slot_ends[slot]
        self._slot_ends[slot] = round(start + result.duration, 3)
        listed = list(report.tests.values())
        if len(listed) > LISTED_TESTS:
            listed = report.failures
        # Cleaned before it is cut, so that the cut leaves no end of a secret.
        output = result.output.decode(errors="replace")
        run = RunInfo(
            id=f"r{len(self._runs) + 1}",
            purpose=trial.purpose,
            subject=trial.subject,
            tree=trial.tree,
            language=trial.suite.project.language.name,
            command=self.scrubber.clean(trial.suite.runner.command(trial.selection)),
            slot=slot,
            start=start,
            end=self._slot_ends[slot],
            result=report.result,
            counts=dict(Counter(test.outcome for test in report.tests.values())),
            tests=[self._clean(test) for test in (*report.load_errors, *listed)[:LISTED_TESTS]],
            output=self.scrubber.clean(output[-2 * OUTPUT_CHARACTERS :])[-OUTPUT_CHARACTERS:],
        )
        self._runs.append(run)
        return run

    def _advance(self, done: int, total: int) -> None:
        before, share, whole = self._count or (0, total, total)
        self.progress.advance(before + share * done // total, whole)

    def _enter(self, trial: Trial, job: Job, result: JobResult) -> Run:
        if result.cut_short and not result.duration:
            return Run(Report(), None, result)
        report = trial.suite.runner.read_report(result)
        report = replace(
            report,
            tests={name: self._clean(test) for name, test in report.tests.items()},
            load_errors=tuple(self._clean(error) for error in report.load_errors),
        )
        if result.cut_short:  # The budget ended it, not a test and not a file that failed to load.
            report = replace(report, died_in=None, load_errors=())
        if report.finished and report.tests:
            outside = result.duration - sum(test.duration for test in report.tests.values())
            trial.suite.start_up = min(trial.suite.start_up, outside)
        if report.finished and len(report.tests) == len(trial.suite.baseline.tests):
            trial.suite.latest_duration = result.duration
        execution = identity_of(job), result.duration
        if execution not in self._seen:
            self._seen[execution] = self.add_run(trial, report, result)
        return Run(report, self._seen[execution], result)

    def _clean(self, test: TestResult) -> TestResult:
        if not test.message:
            return test
        return test.model_copy(update={"message": self.scrubber.clean(test.message)})


def _job_of(trial: Trial) -> Job:
    job = trial.job or trial.suite.runner.job(trial.selection, trial.edits)
    env = {name: value.replace(REPEAT, str(trial.repeat)) for name, value in job.env.items()}
    return replace(job, env=env, timeout=trial.timeout or trial.suite.timeout, repeat=trial.repeat)
