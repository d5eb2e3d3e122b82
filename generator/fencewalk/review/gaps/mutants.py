"""Turns a suite's changed lines into mutants with lasting ids."""

import hashlib
from collections.abc import Sequence

from fencewalk.change.change import ChangedFile
from fencewalk.change.diffs import make_patch
from fencewalk.languages.interface import Mutation, Survey
from fencewalk.languages.statements import ignored_lines
from fencewalk.languages.survey import DECLARATION, MAX_SOURCE_BYTES
from fencewalk.record.gaps import MutantInfo
from fencewalk.record.inputs import UNPARSED, AddNote, Note
from fencewalk.review.mutant import Mutant
from fencewalk.review.options import Settings
from fencewalk.review.suite import Suite
from fencewalk.text import decode


def rule_mutations(suite: Suite, settings: Settings, note: AddNote) -> list[Mutation]:
    """Notes each changed line that gets none, and why."""
    mutations = []
    for file in suite.sources:
        if settings.ignores(file.path):
            note(Note(topic="ignored", text="Ignored by the settings.", path=file.path))
        else:
            mutations += _mutate(suite, file, note)
    return mutations


def make_mutants(suite: Suite, mutations: Sequence[Mutation], taken: set[str]) -> list[Mutant]:
    """But for those on a line that is marked to be ignored. `taken` are the ids in use."""
    files = {file.path: file for file in suite.sources}
    marked = {path: ignored_lines(path, file.after or b"") for path, file in files.items()}
    mutants = []
    for mutation in mutations:
        info = _describe(mutation, files[mutation.path].after or b"", suite, taken)
        if marked[info.path].isdisjoint(range(info.line, info.end_line + 1)):
            mutants.append(Mutant(info, mutation, suite))
    return mutants


def lasting_id(prefix: str, parts: Sequence[str], taken: set[str]) -> str:
    """Made from text, not from line numbers. Equal texts are told apart by their order."""
    text = "\0".join(" ".join(part.split()) for part in parts)
    while (name := f"{prefix}-{hashlib.sha256(text.encode()).hexdigest()[:8]}") in taken:
        text += "\0"
    taken.add(name)
    return name


def _mutate(suite: Suite, file: ChangedFile, note: AddNote) -> list[Mutation]:
    marked = ignored_lines(file.path, file.after or b"") & file.lines
    if marked:
        text = "Marked `fencewalk: ignore`."
        note(Note(topic="ignored", text=text, path=file.path, lines=sorted(marked)))
    found = _survey(suite, file)
    for reason, lines in found.unmeasured.items():
        if lines - marked or not lines:
            left = sorted(lines - marked)
            note(Note(topic="unmeasured", text=reason, path=file.path, lines=left))
    for reason, lines in found.harmless.items():
        # Nearly every change has an import or a `def`; beside mutants, that is not worth saying.
        if reason != DECLARATION or not found.mutations:
            note(Note(topic="harmless", text=reason, path=file.path, lines=sorted(lines)))
    if not (found.mutations or found.unmeasured or found.harmless):
        text = "Nothing to mutate: no statement was added or edited."
        text = "Only moved." if file.before == file.after and file.status == "renamed" else text
        note(Note(topic="file", text=text, path=file.path))
    return found.mutations


def _survey(suite: Suite, file: ChangedFile) -> Survey:
    if file.before == file.after:
        return Survey()
    if max(len(file.before or b""), len(file.after or b"")) > MAX_SOURCE_BYTES:
        reason = f"Over {MAX_SOURCE_BYTES // 1000} KB, which is too large to mutate."
        return Survey(unmeasured={reason: set()})
    try:
        return suite.project.syntax.survey(file)
    except SyntaxError as error:
        return Survey(unmeasured={f"{UNPARSED}: {error.msg}.": set(file.lines)})


def _describe(mutation: Mutation, source: bytes, suite: Suite, taken: set[str]) -> MutantInfo:
    last_byte = max(mutation.start, mutation.end - 1)
    start = source.rfind(b"\n", 0, mutation.start) + 1
    end = source.find(b"\n", last_byte) + 1 or len(source)
    edited = source[start : mutation.start] + mutation.replacement + source[mutation.end : end]
    if mutation.family == "undo":
        start, end, edited = _differing_lines(source, start, end, edited)
        last_byte = end - 1
    before, after = (decode(text).rstrip("\n") for text in (source[start:end], edited))
    return MutantInfo(
        id=lasting_id("m", [mutation.path, mutation.symbol, before, after], taken),
        path=mutation.path,
        line=source.count(b"\n", 0, start) + 1,
        end_line=source.count(b"\n", 0, last_byte) + 1,
        language=suite.project.language.name,
        family=mutation.family,
        origin="model" if mutation.family == "model" else "rule",
        description=mutation.description,
        symbol=mutation.symbol,
        before=before,
        after=after,
        patch=make_patch(mutation.path, source, mutation.apply(source)),
    )


def _differing_lines(source: bytes, start: int, end: int, edited: bytes) -> tuple[int, int, bytes]:
    """An undone statement may be long. One line of the head stays, for the mutant to point at."""
    old, new = source[start:end].splitlines(keepends=True), edited.splitlines(keepends=True)
    while len(old) > 1 and len(new) > 1 and old[0] == new[0]:
        start += len(old.pop(0))
        del new[0]
    while len(old) > 1 and new and old[-1] == new[-1]:
        end -= len(old.pop())
        del new[-1]
    return start, end, b"".join(new)
