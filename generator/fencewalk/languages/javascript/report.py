"""Folds a run's events into language-neutral outcomes."""

import re
from collections.abc import Sequence

from fencewalk.languages.javascript.events import Event, Thrown
from fencewalk.languages.javascript.roles import role_of
from fencewalk.record.ids import file_of
from fencewalk.record.runs import CaseResult, Outcome, Report

_UNRESOLVED = re.compile(
    r"""(?:Cannot\ find\ (?:module|package)|Failed\ to\ resolve\ import|Failed\ to\ load\ url
        |does\ not\ provide\ an\ export\ named|has\ no\ exported\ member(?:\ named)?|Missing)
        \ ['"]?([^'"\s]+)(?:['"]|\ \(resolved)
    | Property\ '([\w$]+)'\ does\ not\ exist""",
    re.VERBOSE,
)
_UNDEFINED = re.compile(r"([\w$]+)\)? is not (?:a function|a constructor|defined)")
# When several results share an id, the highest wins.
_RANK = {"skipped": 0, "passed": 1, "error": 2, "raised": 3, "failed": 4}


def fold(events: Sequence[Event], *, timed_out: bool = False) -> Report:
    tests: dict[str, CaseResult] = {}
    load_errors: list[CaseResult] = []
    for event in events:
        if event.event == "test":
            result = _result(event)
            known = tests.setdefault(result.id, result)
            tests[result.id] = max(known, result, key=lambda one: _RANK[one.outcome])
        elif event.event == "unloadable":
            load_errors.append(_failure(event.file or "", "error", event.error))
    started = [event.test_id for event in events if event.event == "start"]
    ended = any(event.event == "done" or event.stopped for event in events)
    stopped = any(event.stopped for event in events)
    # A worker can die while its runner carries on to the end.
    lost = [] if stopped else [test for test in started if test not in tests]
    for event in events:
        if event.event == "stray" and not lost and not _blame(tests, event):
            load_errors.append(_failure(event.file or "", "error", event.error))
    return Report(
        tests=tests,
        load_errors=tuple(load_errors),
        finished=ended and not lost and not timed_out,
        timed_out=timed_out,
        died_in=lost[-1] if lost else None,
    )


def _blame(tests: dict[str, CaseResult], stray: Event) -> bool:
    """An error outside every test fails the project's own command, so some test must carry it.

    The last one of its file does: which test was running at the time can vary between runs.
    """
    prefix = f"{stray.file}::" if stray.file else ""
    ran = [test for test in tests.values() if test.outcome != "skipped"]
    ran = [test for test in ran if test.id.startswith(prefix)] or ran
    if ran and not ran[-1].is_failure:
        error = stray.error.model_copy(update={"message": f"Outside a test: {stray.error.message}"})
        tests[ran[-1].id] = _failure(ran[-1].id, "error", error)
    return bool(ran)


def _result(event: Event) -> CaseResult:
    if event.state in ("pass", "skip"):
        outcome: Outcome = "passed" if event.state == "pass" else "skipped"
        return CaseResult(id=event.test_id, outcome=outcome, duration=event.seconds)
    outcome = "error" if event.state == "hook" else "failed" if event.error.check else "raised"
    return _failure(event.test_id, outcome, event.error, event.seconds)


def _failure(name: str, outcome: Outcome, error: Thrown, seconds: float = 0) -> CaseResult:
    own_file = file_of(name)
    thrower = error.frames[0] if error.frames else own_file
    in_project = thrower != own_file and role_of(thrower, b"") in ("source", "generated")
    missing = None if error.check else _UNRESOLVED.search(error.message)
    if not (missing or error.check or in_project):
        missing = _UNDEFINED.search(error.message)
    return CaseResult(
        id=name,
        outcome=outcome,
        exception=error.type or ("AssertionError" if error.check else ""),
        message=error.message,
        raised_in="project" if in_project else "test",
        missing_name=next(filter(None, missing.groups())) if missing else "",
        duration=seconds,
    )
