"""Where every lens runs its tests: cached, within the budget, and entered in the table of runs."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from fencewalk.languages.interface import REPEAT, RunJobs, Selection
from fencewalk.record.runs import CaseResult, Purpose, Report, Run, Tree
from fencewalk.review.cache import RunCache
from fencewalk.review.scrub import Scrubber
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits, Job, Result, Sandbox

LISTED_TESTS = 12
OUTPUT_CHARACTERS = 3000
_NO_RUN = "none"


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
class Ran:
    report: Report
    run: Run
    result: Result

    @property
    def started(self) -> bool:
        """Or else it has no row in the table of runs."""
        return self.run.id != _NO_RUN


def reports(ran: Sequence[Ran]) -> list[Report]:
    return [one.report for one in ran]


def run_ids(ran: Sequence[Ran]) -> list[str]:
    return [one.run.id for one in ran if one.started]


class Bench:
    def __init__(
        self,
        sandbox: Sandbox,
        cache: RunCache,
        scrubber: Scrubber,
        runs: list[Run],
        *,
        budget: float,
        on_progress: Callable[[int, int], None],
    ) -> None:
        self.slots = sandbox.slots
        self.scrubber = scrubber
        self.ran_out = False
        self._sandbox = sandbox
        self._cache = cache
        self._runs = runs
        self._on_progress = on_progress
        self._remaining = budget
        self._held_back = 0.0
        # Not their reports, which in a large suite take megabytes each.
        self._seen: dict[tuple[str, float], Run] = {}
        self._slot_ends = [0.0] * sandbox.slots

    @property
    def remaining(self) -> float:
        """Seconds of the budget left for runs. Waiting for a model costs none."""
        return max(0.0, self._remaining - self._held_back)

    @property
    def clock(self) -> float:
        """The end of the recorded timeline so far."""
        return max(self._slot_ends)

    @contextmanager
    def holding_back(self, seconds: float) -> Iterator[None]:
        """Keep part of the budget for later steps."""
        self._held_back += seconds
        try:
            yield
        finally:
            self._held_back -= seconds

    def run(self, trials: Sequence[Trial]) -> list[Ran]:
        """One result for each trial. Out of budget, its report is unfinished."""
        jobs = [_job_of(trial) for trial in trials]
        keys = [self._cache.key(job) for job in jobs]
        results = self._execute(dict(zip(keys, jobs, strict=True)))
        self.start_round()
        return [
            self._enter(trial, results[key], key) for trial, key in zip(trials, keys, strict=True)
        ]

    def run_jobs(self, jobs: Sequence[Job]) -> list[Result]:
        """For a caller that enters the runs itself, with `add_run`."""
        keys = [self._cache.key(job) for job in jobs]
        results = self._execute(dict(zip(keys, jobs, strict=True)))
        return [results[key] for key in keys]

    def runner(self, suite: Suite, purpose: Purpose, command: str) -> RunJobs:
        """Runs a language's own jobs, and enters each under `command`."""

        def run(jobs: Sequence[Job]) -> list[Result]:
            results = self.run_jobs(jobs)
            self.start_round()
            for result in results:
                report = Report(finished=result.exit_code == 0, timed_out=result.timed_out)
                self.add_run(Trial(suite, purpose, Selection()), report, result).command = command
            return results

        return run

    def start_round(self) -> None:
        self._slot_ends = [self.clock] * self.slots

    def add_run(self, trial: Trial, report: Report, result: Result) -> Run:
        slot = self._slot_ends.index(min(self._slot_ends))
        start = self._slot_ends[slot]
        self._slot_ends[slot] = round(start + result.duration, 3)
        listed = list(report.tests.values())
        if len(listed) > LISTED_TESTS:
            listed = report.failures
        # Cleaned before it is cut, so that the cut leaves no end of a secret.
        output = result.output.decode(errors="replace")
        run = Run(
            id=f"r{len(self._runs) + 1}",
            purpose=trial.purpose,
            subject=trial.subject,
            tree=trial.tree,
            language=trial.suite.project.language,
            command=self.scrubber.clean(trial.suite.project.command(trial.selection)),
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

    def _enter(self, trial: Trial, result: Result, key: str) -> Ran:
        if result.cut_short and not result.duration:
            return Ran(Report(), _never_started(trial), result)
        report = trial.suite.project.read_report(result)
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
        execution = key, result.duration
        if execution not in self._seen:
            self._seen[execution] = self.add_run(trial, report, result)
        return Ran(report, self._seen[execution], result)

    def _clean(self, test: CaseResult) -> CaseResult:
        if not test.message:
            return test
        return test.model_copy(update={"message": self.scrubber.clean(test.message)})

    def _execute(self, jobs: Mapping[str, Job]) -> dict[str, Result]:
        """Both by their keys in the cache."""
        cached = {key: self._cache.get(key, job.timeout) for key, job in jobs.items()}
        results = {key: result for key, result in cached.items() if result}
        waiting = [key for key in jobs if key not in results]

        def on_result(number: int, result: Result) -> None:
            results[waiting[number]] = result
            self._cache.put(waiting[number], result)
            self.ran_out |= result.cut_short
            self._on_progress(len(results), len(jobs))

        started = time.monotonic()
        self._on_progress(len(results), len(jobs))
        self._sandbox.run(
            [jobs[key] for key in waiting], deadline=started + self.remaining, on_result=on_result
        )
        self._remaining -= time.monotonic() - started
        return results


def _job_of(trial: Trial) -> Job:
    job = trial.job or trial.suite.project.job(trial.selection, trial.edits)
    env = {name: value.replace(REPEAT, str(trial.repeat)) for name, value in job.env.items()}
    return replace(job, env=env, timeout=trial.timeout or trial.suite.timeout, repeat=trial.repeat)


def _never_started(trial: Trial) -> Run:
    """It has an id, for callers that keep one, but no row in the table."""
    language = trial.suite.project.language
    return Run(
        id=_NO_RUN,
        purpose=trial.purpose,
        language=language,
        command="",
        start=0,
        end=0,
        result="unfinished",
    )
