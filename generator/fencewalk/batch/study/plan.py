"""A study's plan. It is committed before the study runs, so no result can shape it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from fencewalk.batch.documents import MAX_DOCUMENT_BYTES, Table, read_toml, validate
from fencewalk.change.git import git_line
from fencewalk.errors import BadInput
from fencewalk.record.base import Id
from fencewalk.text import read_input

Prose = Annotated[str, Field(pattern=r"\S")]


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
