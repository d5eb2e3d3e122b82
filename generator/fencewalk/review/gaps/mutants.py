"""Turns a suite's changed lines into mutants with lasting ids."""

import hashlib
import re
from collections.abc import Sequence

from fencewalk.change.change import ChangedFile
from fencewalk.change.diffs import make_patch
from fencewalk.languages.interface import Mutation
from fencewalk.record.gaps import Mutant
from fencewalk.record.setting import Note
from fencewalk.review.context import Case, Context
from fencewalk.review.suite import Suite
from fencewalk.text import decode

_IGNORE_MARK = re.compile(rb"(?:#|//|/\*)\s*fencewalk:\s*ignore\b")


def rule_mutations(context: Context, suite: Suite) -> list[Mutation]:
    return [mutation for file in suite.sources for mutation in _mutate(context, suite, file)]


def add_cases(context: Context, suite: Suite, mutations: Sequence[Mutation]) -> list[Case]:
    """Enters the mutants in the record, as not run."""
    files = {file.path: file for file in suite.sources}
    marked = {path: _marked_lines(file) for path, file in files.items()}
    taken = {mutant.id for mutant in context.record.mutants}
    cases = []
    for mutation in mutations:
        mutant = _describe(mutation, files[mutation.path].after or b"", suite, taken)
        is_marked = not marked[mutant.path].isdisjoint(range(mutant.line, mutant.end_line + 1))
        if not is_marked and not context.settings.ignores(mutant.path):
            cases.append(Case(mutant, mutation, suite))
    context.record.mutants += [case.mutant for case in cases]
    return cases


def lasting_id(prefix: str, parts: Sequence[str], taken: set[str]) -> str:
    """Made from text, not from line numbers. Equal texts are told apart by their order."""
    text = "\0".join(" ".join(part.split()) for part in parts)
    while (name := f"{prefix}-{hashlib.sha256(text.encode()).hexdigest()[:8]}") in taken:
        text += "\0"
    taken.add(name)
    return name


def _mutate(context: Context, suite: Suite, file: ChangedFile) -> list[Mutation]:
    if context.settings.ignores(file.path):
        context.note(Note(topic="ignored", text="Ignored by the settings.", path=file.path))
        return []
    marked = _marked_lines(file) & file.lines
    if marked:
        lines = ", ".join(map(str, sorted(marked)))
        text = f"Marked `fencewalk: ignore`: line{'s' * (len(marked) > 1)} {lines}."
        context.note(Note(topic="ignored", text=text, path=file.path))
    if not file.lines - marked:
        return []
    try:
        mutations = suite.project.mutate(file.path, file.after or b"", file.lines - marked)
    except SyntaxError as error:
        text = f"It could not be parsed: {error.msg}."
        context.note(Note(topic="file", text=text, path=file.path))
        return []
    if not mutations:
        text = "Nothing to mutate: only comments, docs, imports, types or messages changed."
        context.note(Note(topic="file", text=text, path=file.path))
    return mutations


def _marked_lines(file: ChangedFile) -> set[int]:
    source = file.after or b""
    return {source.count(b"\n", 0, mark.start()) + 1 for mark in _IGNORE_MARK.finditer(source)}


def _describe(mutation: Mutation, source: bytes, suite: Suite, taken: set[str]) -> Mutant:
    last_byte = max(mutation.start, mutation.end - 1)
    start = source.rfind(b"\n", 0, mutation.start) + 1
    end = source.find(b"\n", last_byte) + 1 or len(source)
    edited = source[start : mutation.start] + mutation.replacement + source[mutation.end : end]
    before, after = (decode(text).rstrip("\n") for text in (source[start:end], edited))
    return Mutant(
        id=lasting_id("m", [mutation.path, mutation.symbol, before, after], taken),
        path=mutation.path,
        line=source.count(b"\n", 0, start) + 1,
        end_line=source.count(b"\n", 0, last_byte) + 1,
        language=suite.project.language,
        family=mutation.family,
        origin="model" if mutation.family == "model" else "rule",
        description=mutation.description,
        symbol=mutation.symbol,
        before=before,
        after=after,
        patch=make_patch(mutation.path, source, mutation.apply(source)),
    )
