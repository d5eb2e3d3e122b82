"""The reviews that one part of a plan asks for."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from fencewalk.batch.entry import Entry
from fencewalk.batch.study.checkout import Checkout
from fencewalk.batch.study.plan import Part
from fencewalk.batch.study.reader import reader_question
from fencewalk.batch.study.rows import EMPTY, GOLD, Patch, Task
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.review.options import Options

MAX_ID = 120


@dataclass(frozen=True)
class Subject:
    task: str
    patch: Patch
    entry: Entry


def subjects_of(
    part: Part, task: Task, checkout: Checkout, common: Options, inputs: Path
) -> list[Subject]:
    """Writes the files that the reviews read under `inputs`."""
    is_gaps = part.kind == "gaps"
    common = replace(
        common,
        repo=checkout.repo,
        base=checkout.base,
        python=checkout.python,
        offline=not part.model,
        skip=("claim", "probes") if is_gaps else ("gaps", "probes"),
        runner_args=checkout.test_paths(with_tests=is_gaps),
    )
    folder = inputs / part.name / task.id
    if is_gaps:
        return _gaps(task, checkout, common, folder)
    return _claims(task, common, folder)


def _gaps(task: Task, checkout: Checkout, common: Options, folder: Path) -> list[Subject]:
    reference = _file(folder / f"{GOLD}.patch", checkout.with_tests(task.instance.patch))
    subjects = []
    for patch in task.patches:
        if patch.label == "right" and patch.name != GOLD:
            entry = _entry(task, patch, replace(common, reference_patch=reference))
            try:
                file = _file(folder / f"{patch.name}.patch", checkout.with_tests(patch.text))
                entry = replace(entry, options=replace(entry.options, patch=file))
            except BadInput as error:
                entry = replace(entry, problem=str(error))
            subjects.append(Subject(task.id, patch, entry))
    return subjects


def _claims(task: Task, common: Options, folder: Path) -> list[Subject]:
    issue = task.instance.problem_statement
    common = replace(common, issue=_file(folder / "issue.md", issue.encode(errors="replace")))
    subjects = []
    for patch in task.patches:
        file = _file(folder / f"{patch.name}.patch", patch.text.encode(errors="replace"))
        entry = _entry(task, patch, replace(common, patch=file))
        if not common.offline:
            # The empty patch settles the blind test; the others then get the same replies.
            after = None if patch.name == EMPTY else _id(task, EMPTY)
            entry = replace(entry, after=after, question=reader_question(issue, patch.text))
        subjects.append(Subject(task.id, patch, entry))
    return subjects


def _entry(task: Task, patch: Patch, options: Options) -> Entry:
    return Entry(_id(task, patch.name), options, f"{task.id}: {patch.name}")


def _id(task: Task, name: str) -> str:
    whole = f"{task.id}--{name}"
    digest = hashlib.sha256(whole.encode()).hexdigest()[:12]
    return whole if len(whole) <= MAX_ID else whole[: MAX_ID - len(digest)] + digest


def _file(path: Path, data: bytes) -> Path:
    write_atomically(path, data)
    return path
