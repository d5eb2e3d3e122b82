"""Divide the search into sandbox jobs. Equal searches make equal jobs, so the cache serves them."""

import ast
import difflib
import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import SearchRequest, Selection, Target
from fencewalk.languages.python.inspection import inspect_test
from fencewalk.languages.python.roles import changed_sources
from fencewalk.languages.python.runners.guest import GuestRunner
from fencewalk.languages.python.source import parse
from fencewalk.languages.python.witness.guest.syntax import (
    FUNCTIONS,
    Function,
    expression,
    is_private,
    parses,
    private_attributes,
    value_of,
)
from fencewalk.languages.python.witness.phrases import shared_start
from fencewalk.languages.survey import MAX_SOURCE_BYTES
from fencewalk.record.base import file_of
from fencewalk.sandbox.interface import Job
from fencewalk.text import split_lines

BASE = "base"
INPUTS = 250
INPUTS_ON_BASE = 50
MUTANTS_PER_GROUP = 6
FILES_ON_BASE = 4
TEST_FILES = 3
# A share of the time: a way into code that no test runs is found soon, or not at all.
UNREACHED_WEIGHT = 0.5
# The job's own clock should stop it first, so that it can say how far it got.
GRACE_SECONDS = 3


@dataclass
class Task:
    """The search in one function; or, against the base, in one file."""

    path: str
    lines: set[int] = field(default_factory=set)
    tests: list[str] = field(default_factory=list)
    rivals: list[dict[str, Any]] = field(default_factory=list)
    versions: dict[str, dict[str, tuple[int, int, str]]] = field(default_factory=dict)
    copies: bool = False
    patterns: list[list[str]] = field(default_factory=list)
    # Start from other test files than those that are known to reach the code.
    widely: bool = False
    inputs: int = INPUTS
    weight: float = 1


def plan_jobs(runner: GuestRunner, request: SearchRequest, *, widely: bool = False) -> list[Job]:
    targets, seeds, slots = request.targets, request.seeds, request.slots
    changed = [file for file in changed_sources(runner.change) if file.after]
    base = {file.path: _edit(file.after or b"", file.before or b"") for file in changed}
    tasks = _mutant_tasks(runner, targets, seeds)
    if widely:
        tasks = [replace(task, widely=True) for task in tasks]
        tasks = [task for task in tasks if _test_files(runner, task)]
    elif seeds:
        small = [file for file in changed if len(file.after or b"") <= MAX_SOURCE_BYTES]
        on_base = (_base_task(file, seeds) for file in small if file.before)
        tasks += [task for task in on_base if task.lines][:FILES_ON_BASE]
    shares: list[list[Task]] = [[] for _ in range(slots)]
    for task in tasks:
        min(shares, key=lambda share: sum(other.weight for other in share)).append(task)
    return [_job(runner, share, base, request) for share in shares if share]


def _mutant_tasks(
    runner: GuestRunner, targets: Sequence[Target], seeds: Sequence[str]
) -> list[Task]:
    tasks: dict[tuple[str, str], Task] = {}
    taken: Counter[str] = Counter()
    for target in targets:
        taken[target.group] += 1
        if taken[target.group] > MUTANTS_PER_GROUP:
            continue
        mutation = target.mutation
        source = runner.change.read(mutation.path) or b""
        task = tasks.setdefault((mutation.path, mutation.symbol), Task(mutation.path))
        first, last = (
            len(source[: end + 1].splitlines())
            for end in (mutation.start, max(mutation.start, mutation.end - 1))
        )
        task.lines.update(range(first, last + 1))
        task.tests += target.reach.tests or (seeds if target.reach.elsewhere else ())
        task.rivals.append({"id": target.id, "group": target.group, "lines": [first, last]})
        task.versions[target.id] = {mutation.path: _edit(source, mutation.apply(source))}
        task.weight = 1 if task.tests else UNREACHED_WEIGHT
        task.copies |= mutation.family == "copy"
        task.patterns += _patterns(source[mutation.start : mutation.end], mutation.replacement)
    return list(tasks.values())


def _patterns(*literals: bytes) -> list[list[str]]:
    """A string that is changed to another may be a regular expression."""
    codes = [literal.decode(errors="replace") for literal in literals]
    values = [value_of(expression(code)) for code in codes if code.strip() and parses(code)]
    return [values] if [type(value) for value in values] == [str, str] else []


def _base_task(file: ChangedFile, seeds: Sequence[str]) -> Task:
    before, after = (text.splitlines() for text in (file.before or b"", file.after or b""))
    steps = difflib.SequenceMatcher(None, before, after).get_opcodes()
    lines = {*file.lines, *(max(1, line) for kind, _, _, line, _ in steps if kind == "delete")}
    # What is new has no "before".
    old = {node.name for node in _definitions(file.before)}
    for node in _definitions(file.after):
        if node.name not in old and not is_private(node.name):
            lines -= set(range(node.lineno, (node.end_lineno or 0) + 1))
    rival = {"id": BASE, "group": BASE, "lines": [0, 0]}
    return Task(file.path, lines, list(seeds), [rival], inputs=INPUTS_ON_BASE, weight=0.4)


def _definitions(source: bytes | None) -> list[Function | ast.ClassDef]:
    """A new method is left out: it may override an old one."""
    body = parse(source or b"").body
    return [node for node in body if isinstance(node, (*FUNCTIONS, ast.ClassDef))]


def _edit(old: bytes, new: bytes) -> tuple[int, int, str]:
    """Which lines of `old` to replace, and with what."""
    try:
        before, after = (split_lines(decode_source(text)) for text in (old, new))
    except (SyntaxError, UnicodeDecodeError):
        return 0, 0, "("  # Python could not load it, and nor can the search.
    start = shared_start(before, after)
    end = shared_start(before[start:][::-1], after[start:][::-1])
    return start, len(before) - end, "".join(after[start : len(after) - end])


def _job(
    runner: GuestRunner,
    tasks: list[Task],
    base: dict[str, tuple[int, int, str]],
    request: SearchRequest,
) -> Job:
    seconds = request.seconds
    files = list(dict.fromkeys(file for task in tasks for file in _test_files(runner, task)))
    settings = {
        "seconds": seconds,
        "decoys": runner.change.secrets.decoy_words,
        "allowed": _allowed_private_names(runner, files),
        "versions": {
            BASE: base,
            **{name: edit for task in tasks for name, edit in task.versions.items()},
        },
        "tasks": [
            {
                "path": task.path,
                "lines": sorted(task.lines),
                "tests": sorted({test for test in task.tests if file_of(test) in files}),
                "rivals": task.rivals,
                "copies": task.copies,
                "patterns": task.patterns,
                "widely": task.widely,
                "inputs": task.inputs,
                "weight": task.weight,
            }
            for task in tasks
        ],
    }
    selection = Selection(tuple(files), unreliable=tuple(request.failing))
    # What it never sees it can't put into a test or a sentence, however the code transforms it.
    decoys = runner.change.secrets.decoy_edits("search")
    job = runner.guest_job(selection, decoys, "fencewalk_witness.plugin", _guest(), settings)
    return replace(job, timeout=seconds + GRACE_SECONDS)


def _test_files(runner: GuestRunner, task: Task) -> list[str]:
    nearest = runner.nearest_tests([task.path])
    reaching = {file_of(test) for test in task.tests}
    ranked = [file for file in nearest if file in reaching] + sorted(reaching - set(nearest))
    usual = ranked[:TEST_FILES] or nearest[:1]
    return [file for file in nearest if file not in usual][:TEST_FILES] if task.widely else usual


def _allowed_private_names(runner: GuestRunner, files: Sequence[str]) -> list[str]:
    """Of the private attributes in these tests, those that the audit lets a written test use."""
    trees = [parse(runner.change.read(file) or b"") for file in files]
    uses = "".join(f"    x.{name}\n" for tree in trees for name in private_attributes(tree))
    return (
        list(inspect_test(runner.change, "", f"def test(x):\n{uses}").private_names) if uses else []
    )


@functools.cache
def _guest() -> dict[str, bytes]:
    files = sorted(Path(__file__).with_name("guest").glob("*.py"))
    return {f"fencewalk_witness/{file.name}": file.read_bytes() for file in files}
