"""Reads what the guest scripts report. The project's code can write there too."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from fencewalk.languages.javascript.packages import Package, packages_above
from fencewalk.languages.javascript.roles import role_of
from fencewalk.paths import is_under
from fencewalk.record.base import file_of
from fencewalk.record.runs import Outcome, Report, TestResult

# JavaScript strings may hold half a character. JSON.stringify escapes only those.
_LONE_SURROGATE = re.compile(rb"\\\\|\\ud[89a-f][0-9a-f]{2}")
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
_OUTPUTS = ("build", "out", "esm", "cjs", "es", "umd")


class Thrown(BaseModel):
    type: str = ""
    message: str = ""
    # It signals a check that did not hold.
    check: bool = False
    # The repository's files on its stack, innermost first.
    frames: list[str] = []


class Event(BaseModel):
    # `stray`: an error outside every test. `shared`: test files share their modules.
    # `spin`: a test, or a file as it loads, was stopped in a loop.
    # `end` closes one command or one warm round, and `done` the whole job.
    event: Literal[
        "start", "test", "stray", "unloadable", "loaded", "reach", "shared", "spin", "round",
        "end", "done",
    ]  # fmt: skip
    file: str | None = None
    name: str | None = None
    state: Literal["pass", "fail", "hook", "skip"] = "skip"
    error: Thrown = Thrown()
    # In milliseconds.
    duration: Annotated[float, Field(allow_inf_nan=False)] = 0
    marker: int = -1
    kind: Literal["mutant", "again", "control"] = "control"
    mutant: int | None = None
    stopped: bool = False

    @property
    def test_id(self) -> str:
        return f"{self.file}::{self.name}"

    @property
    def seconds(self) -> float:
        return max(0.0, round(self.duration / 1000, 4))


def read_events(report: bytes) -> list[Event]:
    events = []
    for line in _LONE_SURROGATE.sub(_keep_escapes, report).split(b"\n"):
        try:
            events.append(Event.model_validate_json(line))
        except ValidationError:
            continue  # A killed process leaves half a line.
    return events


def _keep_escapes(match: re.Match[bytes]) -> bytes:
    return match[0] if match[0] == b"\\\\" else b"\\ufffd"


def fold(events: Sequence[Event], *, timed_out: bool = False) -> Report:
    tests: dict[str, TestResult] = {}
    load_errors: list[TestResult] = []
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


def _blame(tests: dict[str, TestResult], stray: Event) -> bool:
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


def _result(event: Event) -> TestResult:
    if event.state in ("pass", "skip"):
        outcome: Outcome = "passed" if event.state == "pass" else "skipped"
        return TestResult(id=event.test_id, outcome=outcome, duration=event.seconds)
    outcome = "error" if event.state == "hook" else "failed" if event.error.check else "raised"
    return _failure(event.test_id, outcome, event.error, event.seconds)


def _failure(name: str, outcome: Outcome, error: Thrown, seconds: float = 0) -> TestResult:
    own_file = file_of(name)
    thrower = error.frames[0] if error.frames else own_file
    in_project = thrower != own_file and role_of(thrower, b"") in ("source", "generated")
    missing = None if error.check else _UNRESOLVED.search(error.message)
    if not (missing or error.check or in_project):
        missing = _UNDEFINED.search(error.message)
    return TestResult(
        id=name,
        outcome=outcome,
        exception=error.type or ("AssertionError" if error.check else ""),
        message=error.message,
        raised_in="project" if in_project else "test",
        missing_name=next(filter(None, missing.groups())) if missing else "",
        duration=seconds,
    )


def shadowed(
    sources: Iterable[str], loaded: Collection[str], packages: dict[str, Package]
) -> frozenset[str]:
    """`loaded` is relative to the fork, so a file from outside it starts with `../`."""
    return frozenset(
        path
        for path in sources
        if path not in loaded and any(_is_copy(other, path, packages) for other in loaded)
    )


def _is_copy(other: str, path: str, packages: dict[str, Package]) -> bool:
    if other.startswith("../") and other.endswith("/" + path):
        return True
    if not (above := packages_above(packages, path)):
        return False
    package = above[0]
    if "node_modules/" in other:
        return f"/node_modules/{package.name}/" in "/" + other
    if other.startswith("../"):
        return False
    # A workspace may build every member into one folder at its root.
    if other.startswith(tuple(f"{top}/{package.folder}/" for top in ("dist", *_OUTPUTS))):
        return True
    # Built output may have a package.json too: a copy, or one with only a `type`.
    owners = [one for one in packages_above(packages, other) if one.name not in ("", package.name)]
    if not is_under(other, package.folder) or any(one not in above for one in owners):
        return False
    built, source = (one.removeprefix(package.folder + "/") for one in (other, path))
    return "dist" in built.split("/") or _is_built_from(built, source)


def _is_built_from(built: str, source: str) -> bool:
    """Both are from the package's folder. A bundle may have any name."""
    built_stem, stem = posixpath.splitext(built)[0], posixpath.splitext(source)[0]
    if built_stem == stem:
        return True
    top = built.rpartition("/")[0].partition("/")[0]
    if not built.endswith("js") or not top or is_under(source, top):
        return False
    if top in _OUTPUTS:
        return True
    same_name = built_stem.endswith("/" + stem.split("/", 1)[-1])
    needs_build = bool(re.search(r"\.([cm]?ts|[jt]sx)$", source))
    # In a project with no build step, `lib/` is written by hand.
    if top == "lib":
        return needs_build or same_name or source.startswith(("src/", "source/"))
    return needs_build and same_name and role_of(built, b"") not in ("test", "harness")
