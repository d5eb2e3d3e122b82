"""A study's inputs: its committed plan, and tasks and predictions in SWE-bench's format."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, Field, StrictBool

from fencewalk.batch.documents import MAX_DOCUMENT_BYTES, Table, read_toml, validate
from fencewalk.change.git import git_line
from fencewalk.errors import BadInput
from fencewalk.record.base import Id
from fencewalk.text import decode, read_input

Prose = Annotated[str, Field(pattern=r"\S")]
MAX_FILE_BYTES = 500_000_000
MAX_NAME = 60
GOLD, EMPTY = "gold", "empty"

T = TypeVar("T", bound=BaseModel)
Label = Literal["right", "wrong", "empty"]


class Part(Table):
    name: Id
    kind: Literal["gaps", "claim"]
    model: bool
    targets: list[Prose] = []


class Exclusion(Table):
    task: Prose
    # None for the whole task.
    patch: Prose | None = None
    reason: Prose


class Plan(Table):
    title: Prose
    patches: Prose
    measures: list[Prose] = Field(min_length=1)
    caveats: list[Prose] = []
    # Empty for every task in the file.
    tasks: list[Prose] = []
    budget: float | None = Field(default=None, gt=0, le=86_400)
    seed: int = 0
    resamples: int = Field(default=2000, ge=100, le=100_000)
    exclude: list[Exclusion] = []
    part: list[Part] = Field(min_length=1)


@dataclass(frozen=True)
class CommittedPlan:
    plan: Plan
    name: str
    sha256: str
    commit: str


def read_plan(path: Path) -> CommittedPlan:
    plan = validate(Plan, read_toml(path, "a plan"), str(path))
    if len({part.name.lower() for part in plan.part}) < len(plan.part):
        raise BadInput(f"{path}: two parts have the same name. Give each its own.")
    folder, name = path.resolve().parent, path.resolve().name
    # By content: `git status` would miss a file that git was told to assume unchanged.
    committed = git_line(folder, "rev-parse", "--quiet", "--verify", f"HEAD:./{name}")
    if not committed or committed != git_line(folder, "hash-object", "--", name):
        state = "differs from its last commit" if committed else "is not committed to git"
        raise BadInput(f"The plan {path} {state}. Commit it first: a plan comes before its study.")
    data = read_input(path, what="a plan", limit=MAX_DOCUMENT_BYTES)
    commit = git_line(folder, "rev-list", "-1", "HEAD", "--", f":(literal){name}")
    return CommittedPlan(plan, name, hashlib.sha256(data).hexdigest(), commit)


class _Environment(BaseModel):
    test_paths: list[str] = []


class Instance(BaseModel):
    instance_id: Id
    base_commit: str = ""
    problem_statement: str
    patch: str
    test_patch: str
    environment: _Environment = _Environment()


class _Prediction(BaseModel):
    instance_id: str
    model_name_or_path: str
    slug: str = ""
    model_patch: str | None
    resolved: StrictBool
    same_code_as_gold: StrictBool = False


@dataclass(frozen=True)
class Patch:
    name: str
    text: str
    label: Label
    same_code_as_gold: bool = False


@dataclass(frozen=True)
class Task:
    instance: Instance
    # The empty patch, the maintainers' fix, and then the predictions.
    patches: list[Patch] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.instance.instance_id


@dataclass(frozen=True)
class Rows:
    tasks: list[Task]
    sha256: dict[str, str]


def read_rows(plan: Plan, instances: Path, predictions: Path, only: Sequence[str]) -> Rows:
    tasks: dict[str, Task] = {}
    rows, tasks_digest = _read(instances, Instance, "the tasks")
    for row in rows:
        if row.instance_id in tasks:
            raise BadInput(f"{instances} has the task {row.instance_id} twice. Remove one.")
        own = [Patch(EMPTY, "", "empty"), Patch(GOLD, row.patch, "right", True)]
        tasks[row.instance_id] = Task(row, own)
    guesses, predictions_digest = _read(predictions, _Prediction, "the predictions")
    for guess in guesses:
        if guess.instance_id not in tasks:
            raise BadInput(
                f"{predictions} has a patch for {guess.instance_id}, which {instances} lacks. "
                "Give files that belong together."
            )
        patches = tasks[guess.instance_id].patches
        patches.append(_patch(guess, {patch.name.lower() for patch in patches}))
    chosen = _planned(plan, tasks, instances)
    if unknown := [name for name in only if name not in chosen]:
        raise BadInput(f"The plan has no task `{unknown[0]}`. Check --task against {instances}.")
    return Rows(
        [task for name, task in chosen.items() if not only or name in only],
        {"tasks": tasks_digest, "predictions": predictions_digest},
    )


def _planned(plan: Plan, tasks: dict[str, Task], path: Path) -> dict[str, Task]:
    for name in (*plan.tasks, *(exclusion.task for exclusion in plan.exclude)):
        if name not in tasks:
            raise BadInput(f"The plan names the task `{name}`, which {path} lacks. Check both.")
    chosen = {name: tasks[name] for name in plan.tasks or tasks}
    for exclusion in plan.exclude:
        patches = tasks[exclusion.task].patches
        names = [patch.name for patch in patches]
        if exclusion.patch is None:
            chosen.pop(exclusion.task, None)
        elif exclusion.patch != EMPTY and exclusion.patch in names:
            del patches[names.index(exclusion.patch)]
        else:
            raise BadInput(
                f"The plan can't exclude `{exclusion.patch}` from {exclusion.task}. "
                f"Choose from: {', '.join(names[1:])}."
            )
    if not chosen:
        raise BadInput("The plan excludes every task. Leave one in.")
    return chosen


def _patch(row: _Prediction, taken: set[str]) -> Patch:
    stem = re.sub(r"[^A-Za-z0-9._-]+", "-", row.slug or row.model_name_or_path)[:MAX_NAME]
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    name = next(name for name in names if name and name.lower() not in taken)
    if not (row.model_patch and row.model_patch.strip()):
        return Patch(name, "", "empty")
    return Patch(name, row.model_patch, "right" if row.resolved else "wrong", row.same_code_as_gold)


def _read(path: Path, model: type[T], what: str) -> tuple[list[T], str]:
    data = read_input(path, what=what, limit=MAX_FILE_BYTES)
    rows = []
    for number, line in enumerate(decode(data).split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line.lstrip("\ufeff"))
            except (ValueError, RecursionError):
                raise BadInput(
                    f"{path}, line {number} is cut off or is not JSON. Give one object a line."
                ) from None
            rows.append(validate(model, row, f"{path}, line {number}"))
    if not rows:
        raise BadInput(f"{path} holds none of {what}. Give one JSON object a line.")
    return rows, hashlib.sha256(data).hexdigest()
