"""Asks a model for more mistakes, and admits those that are small, new and in changed code."""

import re
from bisect import bisect_right
from collections import Counter
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property

from pydantic import BaseModel, Field

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation, Project
from fencewalk.models import Models, Question
from fencewalk.models.prompts import render
from fencewalk.record.inputs import AddNote, Note
from fencewalk.review.gaps.material import CODE_CHARACTERS, diff_of, excerpt
from fencewalk.review.options import Settings
from fencewalk.review.suite import Suite
from fencewalk.text import count, shorten

MAX_FILES = 8
MISTAKES_PER_FILE = 6
_LISTED_RULES = 60
# A slip is small. A larger edit can hide a special case that no test could be blamed for missing.
MAX_ADDED_TOKENS = 8
MAX_EDIT_BYTES = 1_000

_STRING = (
    rb"""'''.*?'''|\"\"\".*?\"\"\"|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|`(?:\\.|[^`\\])*`"""
)
_TOKEN = re.compile(rb"%b|[\w\x80-\xff]+|\n[ \t]*|[=!<>&|*/?]+|\S" % _STRING, re.DOTALL)
# A string with a space between two words is meant for people.
_PROSE = re.compile(rb"""['"`].*[A-Za-z]{2}[,:.]? [A-Za-z{$%].*""", re.DOTALL)
_MESSAGE_CALL = re.compile(
    rb"\b(?:(?:raise|throw(?: +new)?) +[\w.]+|print|warn\w*"
    rb"|(?:console|_*(?i:log|logger|logging))\.\w+) *\("
)


class EditFilter:
    """Admits edits of one changed file."""

    def __init__(self, project: Project, file: ChangedFile) -> None:
        self.path = file.path
        self.source = file.after or b""
        self.rules = project.syntax.mutate(file.path, self.source, file.lines)
        self._project = project
        self._starts = [0, *(match.end() for match in re.finditer(b"\n", self.source))]
        # The rules know what each language leaves alone: logging, types, imports and pragmas.
        spanned = {line for rule in self.rules for line in self._lines(rule.start, rule.end)}
        self.open_lines = file.lines & spanned

    def line_at(self, offset: int) -> int:
        return bisect_right(self._starts, offset)

    def admit(self, line: int, old: str, new: str) -> Mutation:
        before, after = self._encode(old), self._encode(new)
        if max(len(before), len(after)) > MAX_EDIT_BYTES:
            raise Refused("changed too much")
        start, end, replacement = _trim(self._find(line, before), before, after)
        if not self.open_lines.issuperset(self._lines(start, end)):
            raise Refused("left the lines that can be mutated")
        self._check_tokens(before, after)
        if self._is_in_message(start, end):
            raise Refused("changed a message")
        nearest = min(self.rules, key=lambda rule: abs(rule.start - start))
        mutation = Mutation(
            self.path, start, end, replacement, "model", _describe(old, new), nearest.symbol
        )
        digest = self._project.syntax.code_digest(self.path, mutation.apply(self.source))
        if digest is None:
            raise Refused("did not compile")
        # Triage sees the mutant, and must not read the proposer's reasons in it.
        if self._adds_comment(mutation, digest):
            raise Refused("added a comment")
        if digest in self._digests:
            raise Refused("added nothing to the other mutants")
        self._digests.add(digest)
        return mutation

    @cached_property
    def _digests(self) -> set[str | None]:
        versions = [self.source, *(rule.apply(self.source) for rule in self.rules)]
        return {self._project.syntax.code_digest(self.path, version) for version in versions}

    def _lines(self, start: int, end: int) -> range:
        return range(self.line_at(start), self.line_at(max(start, end - 1)) + 1)

    def _encode(self, text: str) -> bytes:
        ending = "\r\n" if b"\r\n" in self.source else "\n"
        return re.sub(r"\r?\n", ending, text).encode()

    def _find(self, line: int, old: bytes) -> int:
        """Where it begins on that line or, since models miscount, on the one line that has it."""
        # `n` must not match inside `len`.
        whole = rb"(?:(?<!\w)|(?!\w))%b(?:(?<!\w)|(?!\w))" % re.escape(old)
        found = [match.start() for match in re.finditer(whole, self.source)] if old.strip() else []
        places = [start for start in found if self.line_at(start) == line] or found
        if len(places) != 1:
            raise Refused("did not apply")
        return places[0]

    def _check_tokens(self, before: bytes, after: bytes) -> None:
        old, new = _TOKEN.findall(before), _TOKEN.findall(after)
        removed, added = [], []
        for kind, old_start, old_end, new_start, new_end in SequenceMatcher(
            None, old, new, autojunk=False
        ).get_opcodes():
            if kind != "equal":
                removed += old[old_start:old_end]
                added += new[new_start:new_end]
        if any(_PROSE.fullmatch(token) and token not in old for token in added):
            raise Refused("changed a message")
        if len(added) > MAX_ADDED_TOKENS:
            raise Refused("changed too much")

    def _adds_comment(self, mutation: Mutation, digest: str) -> bool:
        """A mark begins a comment if words can follow it and leave the code the same."""
        source = mutation.apply(self.source)
        marks = re.finditer(rb"#|//|/\*", mutation.replacement)
        places = (mutation.start + mark.end() for mark in marks)
        padded = (source[:place] + b" some words " + source[place:] for place in places)
        return any(self._project.syntax.code_digest(self.path, text) == digest for text in padded)

    def _is_in_message(self, start: int, end: int) -> bool:
        """Inside a sentence, or among the arguments of a call that logs, prints or throws."""
        tokens = _TOKEN.finditer(
            self.source, self._starts[self.line_at(start) - 1], end + MAX_EDIT_BYTES
        )
        if any(
            token.start() < start < token.end() and _PROSE.fullmatch(token[0]) for token in tokens
        ):
            return True
        for call in _MESSAGE_CALL.finditer(self.source, max(0, start - MAX_EDIT_BYTES), start):
            depth = 1
            for token in _TOKEN.findall(self.source, call.end(), end):
                depth += (token == b"(") - (token == b")")
                if not depth:
                    break
            else:
                return True
        return False


class Mistake(BaseModel):
    line: int = Field(description="The number of the line on which `old` begins.")
    old: str = Field(description="The code to replace, copied exactly, without the margin.")
    new: str = Field(description="The code to put in its place.")


class Mistakes(BaseModel):
    mistakes: list[Mistake]


def propose_mutations(
    models: Models, suite: Suite, settings: Settings, note: AddNote
) -> list[Mutation]:
    filters = []
    for file in suite.sources:
        with suppress(SyntaxError):  # The step that makes the rules' mutants says so.
            if file.after and not settings.ignores(file.path):
                filters.append(EditFilter(suite.project, file))
    filters = [file_filter for file_filter in filters if file_filter.open_lines]
    filters.sort(key=lambda file_filter: (-len(file_filter.open_lines), file_filter.path))
    if left_out := filters[MAX_FILES:]:
        text = f"No model proposed mutants for {count(len(left_out), 'file')} with smaller changes."
        note(Note(topic="model", text=text))
    filters = filters[:MAX_FILES]
    answers = models.ask([_question(suite, file_filter) for file_filter in filters])
    mutations: list[Mutation] = []
    refusals: Counter[str] = Counter()
    for file_filter, answer in zip(filters, answers, strict=True):
        for mistake in answer.value.mistakes[:MISTAKES_PER_FILE] if answer.value else []:
            try:
                mutations.append(file_filter.admit(mistake.line, mistake.old, mistake.new))
            except Refused as refusal:
                refusals[str(refusal)] += 1
    if refusals and not mutations:
        reasons = ", ".join(f"{number} {reason}" for reason, number in refusals.items())
        note(Note(topic="model", text=f"No mutant from the model was of use: {reasons}."))
    return sorted(mutations, key=lambda mutation: (mutation.path, mutation.start))


def _question(suite: Suite, file_filter: EditFilter) -> Question[Mistakes]:
    lines = file_filter.open_lines
    made = [
        f"line {file_filter.line_at(rule.start)}: {rule.description}" for rule in file_filter.rules
    ]
    prompt = render(
        "propose",
        language=suite.project.language.name,
        path=file_filter.path,
        code=excerpt(file_filter.source, lines, CODE_CHARACTERS, marked=lines),
        diff=diff_of(suite.change, file_filter.path),
        made="\n".join(made[:_LISTED_RULES]),
        most=MISTAKES_PER_FILE,
    )
    return Question("propose", prompt, Mistakes)


class Refused(Exception):
    """Its text completes "3 ..." as in "3 did not compile"."""


def _trim(start: int, before: bytes, after: bytes) -> tuple[int, int, bytes]:
    """The edit without the whole tokens that it repeats at either end, but never an empty span."""
    old, new = (re.findall(rb"[\w\x80-\xff]+|.", text, re.DOTALL) for text in (before, after))
    while len(old) > 1 and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    while len(old) > 1 and new and old[0] == new[0]:
        start += len(old[0])
        del old[0], new[0]
    return start, start + len(b"".join(old)), b"".join(new)


def _describe(old: str, new: str) -> str:
    """Words for the edit itself, cut to begin near the difference."""
    same = next(
        (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b),
        min(len(old), len(new)),
    )
    cut = old.rfind(" ", 0, same - 20) + 1 if max(len(old), len(new)) > 60 and same > 20 else 0
    before, after = (
        shorten(("…" if cut else "") + text[cut:], 60).replace("`", "'") for text in (old, new)
    )
    return f"`{before}` changed to `{after}`" if after else f"`{before}` removed"
