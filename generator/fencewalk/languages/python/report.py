"""Reads the events that the guest streamed. An exit code alone proves nothing."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pydantic import ValidationError

from fencewalk.languages.interface import WarmRun
from fencewalk.record.runs import Repeat, Report, TestResult
from fencewalk.sandbox.interface import JobResult

Event = dict[str, Any]


def read_events(report: bytes) -> list[Event]:
    """Skips a line that a dying process cut off."""
    events = []
    for line in report.split(b"\n"):
        try:
            event = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(event, dict):
            events.append(event)
    return events


def read_report(result: JobResult) -> Report:
    events = read_events(result.report)
    last = {event.get("event"): event for event in events}
    tests = read_tests(events)
    load_errors = _cases({**event, "outcome": "error"} for event in _of(events, "load_error"))
    if "collected" not in last and not load_errors and result.exit_code is not None:
        load_errors = [TestResult(id="start-up", outcome="error", message=_last_words(result))]
    end = last.get("end", {})
    started = _of(events, "start")
    running = started[-1].get("id") if len(started) > len(_of(events, "test")) else None
    accounted = len(started) >= last.get("collected", {}).get("count", 1) or bool(
        end.get("stopped")
    )
    return Report(
        tests=tests,
        load_errors=tuple(load_errors),
        finished=bool(end) and accounted and not running and result.exit_code is not None,
        timed_out=result.timed_out,
        died_in=running,
        failed_imports=frozenset(e["id"] for e in _of(events, "test") if e.get("importing")),
        loaded=frozenset(end["loaded"]) if "loaded" in end else None,
        shadowed=frozenset(end.get("shadowed", ())),
    )


def read_tests(events: list[Event]) -> dict[str, TestResult]:
    tests: dict[str, TestResult] = {}
    for case in _cases(_of(events, "test")):
        if case.id not in tests or not tests[case.id].is_failure:
            tests[case.id] = case
    return tests


def _of(events: list[Event], kind: str) -> list[Event]:
    return [event for event in events if event.get("event") == kind]


def _cases(events: Iterable[Event]) -> list[TestResult]:
    fields = TestResult.model_fields
    cases = []
    for event in events:
        known = {name: value for name, value in event.items() if name in fields}
        try:
            case = TestResult.model_validate(known)
        except ValidationError:
            continue
        case.duration = round(case.duration, 4)
        cases.append(case)
    return cases


def _last_words(result: JobResult) -> str:
    lines = result.output.decode(errors="replace").strip().split("\n")
    errors = [line for line in lines if "error" in line.lower()]
    return (errors or lines)[-1].strip()[:600] or f"exit status {result.exit_code}"


def read_warm_runs(result: JobResult, tests: Sequence[TestResult]) -> Iterator[tuple[int, WarmRun]]:
    """Each with the index of its mutant. A test that passed is told by its index in `tests`."""
    for event in _of(read_events(result.report), "warm"):
        passed = {tests[number].id: tests[number] for number in event["passed"]}
        report = Report(
            tests=passed | read_tests(event["events"]),
            finished=event["finished"],
            timed_out=event["never_ends"],
        )
        repeat = Repeat(
            event["suspect"],
            fails_with=(event["fails_again"],),
            holds_without=(event["holds_without"],),
            fresh=False,
            never_ends=event["never_ends"],
        )
        repeats = (repeat,) if repeat.test else ()
        yield event["index"], WarmRun(report, event["duration"], _failure_lines(report), repeats)


def _failure_lines(report: Report) -> bytes:
    lines = [f"FAILED {test.id} - {test.exception}: {test.message}" for test in report.failures]
    return "\n".join(lines).encode(errors="replace")
