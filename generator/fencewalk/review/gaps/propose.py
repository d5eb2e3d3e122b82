"""Mistakes that a model proposes, beside those that the rules make."""

from collections import Counter
from contextlib import suppress

from pydantic import BaseModel, Field

from fencewalk.languages.interface import Mutation
from fencewalk.models import Question
from fencewalk.models.prompts import render
from fencewalk.record.setting import Note
from fencewalk.review.context import Context
from fencewalk.review.gaps.material import CODE_CHARACTERS, diff_of, excerpt
from fencewalk.review.gaps.proposals import Refused, Screen
from fencewalk.review.suite import Suite
from fencewalk.text import count

MAX_FILES = 8
MISTAKES_PER_FILE = 6
_LISTED_RULES = 60


class Mistake(BaseModel):
    line: int = Field(description="The number of the line on which `old` begins.")
    old: str = Field(description="The code to replace, copied exactly, without the margin.")
    new: str = Field(description="The code to put in its place.")


class Mistakes(BaseModel):
    mistakes: list[Mistake]


def propose_mutants(context: Context, suite: Suite) -> list[Mutation]:
    if not context.models:
        return []
    screens = []
    for file in suite.sources:
        with suppress(SyntaxError):  # The step that makes the rules' mutants says so.
            if file.after and not context.settings.ignores(file.path):
                screens.append(Screen(suite.project, file))
    screens = [screen for screen in screens if screen.open_lines]
    screens.sort(key=lambda screen: (-len(screen.open_lines), screen.path))
    if left_out := screens[MAX_FILES:]:
        text = f"No model proposed mutants for {count(len(left_out), 'file')} with smaller changes."
        context.note(Note(topic="model", text=text))
    screens = screens[:MAX_FILES]
    answers = context.models.ask([_question(context, suite, screen) for screen in screens])
    mutations: list[Mutation] = []
    refusals: Counter[str] = Counter()
    for screen, answer in zip(screens, answers, strict=True):
        for mistake in answer.value.mistakes[:MISTAKES_PER_FILE] if answer.value else []:
            try:
                mutations.append(screen.admit(mistake.line, mistake.old, mistake.new))
            except Refused as refusal:
                refusals[str(refusal)] += 1
    if refusals and not mutations:
        reasons = ", ".join(f"{number} {reason}" for reason, number in refusals.items())
        context.note(Note(topic="model", text=f"No mutant from the model was of use: {reasons}."))
    return sorted(mutations, key=lambda mutation: (mutation.path, mutation.start))


def _question(context: Context, suite: Suite, screen: Screen) -> Question[Mistakes]:
    lines = screen.open_lines
    made = [f"line {screen.line_at(rule.start)}: {rule.description}" for rule in screen.rules]
    prompt = render(
        "propose",
        language=suite.project.language,
        path=screen.path,
        code=excerpt(screen.source, lines, CODE_CHARACTERS, marked=lines),
        diff=diff_of(context.change, screen.path),
        made="\n".join(made[:_LISTED_RULES]),
        most=MISTAKES_PER_FILE,
    )
    return Question("propose", prompt, Mistakes)
