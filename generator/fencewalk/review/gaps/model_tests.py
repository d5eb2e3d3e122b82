"""A model writes the missing test for a gap, or edits the search's. The gate then decides."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from pydantic import BaseModel, Field

from fencewalk.languages.host import Misfit
from fencewalk.models import Models, Question
from fencewalk.models.prompts import render
from fencewalk.record.base import file_of, function_of, name_of
from fencewalk.record.inputs import AddNote, Note
from fencewalk.review.bench import Bench
from fencewalk.review.gaps.material import Material, gather
from fencewalk.review.mutant import Gap
from fencewalk.review.offer import Decision, Draft, judge_drafts
from fencewalk.review.scrub import Scrubber
from fencewalk.text import count, shorten

MAX_WRITTEN = 12
TRIES = 3
_LISTED_IMPORTS = 60
_FAILURE_CHARACTERS = 1_500
_FENCED = re.compile(r"\s*```\w*\n(.*)\n```\s*", re.DOTALL)
# A retry must ask the very same when a review is resumed, even if its runs were done afresh.
_PASSING_DETAIL = re.compile(r"\b0x[0-9a-f]{9,}\b|(?<=/pytest-)\d+")
_TIMING = re.compile(r"\b\d+(?:\.\d+)? ?m?s\b|\b\d+:\d\d:\d\d\b")


class WrittenTest(BaseModel):
    plan: str = Field(
        description="One or two sentences: the input, and how the result differs on the mutant."
    )
    source: str = Field(
        description="Imports and the test. Empty if no test worth keeping tells the two apart.",
    )


@dataclass(frozen=True)
class _Refusal:
    source: str
    reason: str
    output: str


@dataclass
class _Task:
    gap: Gap
    material: Material
    # A test's id, or the path of a new file.
    beside: str
    # The search's test, if it has one.
    draft: str = ""
    refusals: list[_Refusal] = field(default_factory=list)


def write_tests(bench: Bench, models: Models, gaps: Sequence[Gap], note: AddNote) -> None:
    tasks = [_task(gap, bench.scrubber) for gap in gaps]
    for _ in range(TRIES):
        answers = models.ask([_question(task) for task in tasks])
        drafted = []
        for task, answer in zip(tasks, answers, strict=True):
            if answer.value and (source := _as_code(answer.value.source)):
                draft = Draft(task.gap.lead, source, task.beside, "model", answer.model)
                drafted.append((task, draft))
            elif answer.value:
                note(_no_test(task, f"the model declined: {shorten(answer.value.plan, 300)}"))
        judgements = judge_drafts(bench, [draft for _, draft in drafted])
        tasks = []
        for (task, draft), judged in zip(drafted, judgements, strict=True):
            if judged.test:
                task.gap.finding.test = judged.test
            elif judged.cause == "budget":
                note(_no_test(task, "the budget ran out before the model's test was checked."))
            else:
                task.refusals.append(_Refusal(draft.code, judged.refusal, _output(judged)))
                tasks.append(task)
        if not tasks:
            return
    for task in tasks:
        tries = count(TRIES, "try", "tries")
        note(_no_test(task, f"the gate refused {tries}. The last: {task.refusals[-1].reason}"))


def edit_drafts(
    models: Models, scrubber: Scrubber, note: AddNote, drafts: Mapping[Gap, Draft]
) -> dict[Gap, Draft]:
    """Those that a model has made into what a person would write: rules know no domain."""
    tasks = [
        _Task(gap, gather(gap, scrubber, draft), draft.beside, draft.code)
        for gap, draft in drafts.items()
    ]
    edited = {}
    for task, answer in zip(tasks, models.ask([_question(task) for task in tasks]), strict=True):
        if not answer.value:
            continue
        if not (source := _as_code(answer.value.source)):
            mutant, doubt = task.material.mutant, shorten(answer.value.plan, 300)
            text = f"A model doubts the search's test for line {mutant.line}: {doubt}"
            note(Note(topic="model", text=text, path=mutant.path))
        elif source != _as_code(task.draft):
            draft = drafts[task.gap]
            edited[task.gap] = replace(draft, code=source, origin="model", model=answer.model)
    return edited


def _task(gap: Gap, scrubber: Scrubber) -> _Task:
    """A new file only where no test of the project can have a neighbour."""
    material, suite = gather(gap, scrubber), gap.lead.suite
    if material.beside and (data := suite.change.read(file_of(material.beside))) is not None:
        with suppress(Misfit):
            if suite.project.editor.host(material.beside, data).group:
                return _Task(gap, material, material.beside)
    subject = material.mutant.symbol or PurePosixPath(material.mutant.path).stem
    words = re.findall(r"[a-z0-9]+", subject.lower())[-4:]
    # A path of its own, so that all of a review's tests can be applied together.
    name = "_".join([*words, re.sub(r"\W", "", gap.finding.id)[-4:]])
    return _Task(gap, material, suite.project.editor.new_test_path(material.test_path, name))


def _question(task: _Task) -> Question[WrittenTest]:
    project, mutant = task.gap.lead.suite.project, task.material.mutant
    imports = project.editor.importable_names(mutant.path, project.change.read(mutant.path) or b"")
    owner = mutant.symbol.partition(".")[0]
    imports = sorted(imports, key=lambda statement: owner not in statement)
    prompt = render(
        "write",
        gap=task.material,
        path=file_of(task.beside),
        beside=name_of(function_of(task.beside)),
        runner=project.runner.name,
        runtime=project.runtime,
        imports="\n".join(imports[:_LISTED_IMPORTS]),
        draft=task.draft,
        refusals=task.refusals,
    )
    return Question("write", prompt, WrittenTest)


def _as_code(source: str) -> str:
    if fenced := _FENCED.fullmatch(source):
        source = fenced[1]
    code = textwrap.dedent(source) if source.lstrip("\r\n")[:1].isspace() else source
    return code.strip() and code.replace("\r\n", "\n").strip() + "\n"


def _output(judged: Decision) -> str:
    if not judged.evidence:
        return ""
    report = judged.evidence.report
    lines = [
        f"{test.id}: {test.outcome} {test.exception}\n{test.message[:_FAILURE_CHARACTERS]}".strip()
        for test in (*report.load_errors, *report.tests.values())
        if test.outcome != "passed"
    ]
    if report.timed_out:
        lines.append("The run timed out.")
    elif not lines and not report.tests:
        printed = _TIMING.sub("…", judged.evidence.info.output if judged.evidence.info else "")
        lines.append(f"No test ran.\n{printed[-_FAILURE_CHARACTERS:]}")
    return _PASSING_DETAIL.sub("…", "\n\n".join(lines[:4]))


def _no_test(task: _Task, reason: str) -> Note:
    finding = task.gap.finding
    text = f"The gap at line {finding.line} has no test, as {reason}"
    return Note(topic="model", text=text, path=finding.path)
