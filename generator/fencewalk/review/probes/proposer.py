"""Asks for the shapes of the input, and then for a test of each."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, get_args

from pydantic import BaseModel, Field

from fencewalk.change.change import ChangedFile
from fencewalk.change.diffs import make_patch
from fencewalk.models import Models, Question
from fencewalk.models.prompts import render
from fencewalk.record.probes import Probe
from fencewalk.review.claim.original import Excerpt
from fencewalk.review.prompting import steady
from fencewalk.review.suite import Suite
from fencewalk.text import shorten, split_lines, utf8

MAX_SHAPES = 8
MAX_FILES = 6
CHARACTERS = {"intent": 8_000, "diff": 20_000, "sources": 30_000, "test": 5_000}
CONTEXT_LINES = 60

Kind = Literal["none", "one", "many", "composite", "boundary", "flags"]
_ANY_OF_KIND: dict[Kind, str] = {
    "none": "an empty or missing input",
    "one": "a single item",
    "many": "several items, with duplicates or ties",
    "composite": "a key or value of several parts that agree only partly",
    "boundary": "a value at a limit",
    "flags": "options in combination",
}


class Shape(BaseModel):
    kind: Kind
    input: str = Field(description="The input, in a few words.")


class Shapes(BaseModel):
    shapes: list[Shape]


class Behaviour(BaseModel):
    behaviour: str = Field(description="What should hold, in one plain sentence.")
    source: str = Field(description="The whole test file.")


class Proposer:
    def __init__(self, models: Models, suite: Suite, intent: str) -> None:
        self.models = models
        self._intent = intent
        self._project = suite.project
        files = sorted(suite.sources, key=lambda file: -len(file.lines))
        self._files = [file for file in files if file.after][:MAX_FILES]

    @cached_property
    def brief(self) -> dict[str, object]:
        """What every question of this lens starts from."""
        diff = "".join(make_patch(file.path, file.before, file.after) for file in self._files)
        share = CHARACTERS["sources"] // max(1, len(self._files))
        return {
            "intent": _cut(self._intent, "intent"),
            "diff": _cut(diff, "diff"),
            "sources": [_around_changes(file, share) for file in self._files],
        }

    def list_shapes(self) -> list[str]:
        """The model's, and one for each kind that it leaves out: no kind is left to chance."""
        prompt = render("shapes", **self.brief, limit=MAX_SHAPES)
        (answer,) = self.models.ask([Question("probe", prompt, Shapes)])
        if answer.value is None:
            return []
        listed = answer.value.shapes[:MAX_SHAPES]
        shapes = [(shape.kind, shorten(shape.input, 200)) for shape in listed]
        kinds = {shape.kind for shape in listed}
        shapes += [(kind, _ANY_OF_KIND[kind]) for kind in get_args(Kind) if kind not in kinds]
        return list(dict.fromkeys(f"{kind}: {text}" for kind, text in shapes))

    def write(self, shapes: Sequence[str], failed: Sequence[Probe] = ()) -> list[Probe]:
        """Probes that have yet to run. `failed` are the first attempts at the same shapes."""
        near = next(
            iter(self._project.runner.nearest_tests([file.path for file in self._files])), None
        )
        nearby = near and Excerpt(near, _cut(utf8(self._project.change.read(near)), "test"))
        imports = [
            line
            for file in self._files
            for line in self._project.editor.importable_names(file.path, file.after or b"")[:40]
        ]
        setting = self.brief | {
            "imports": "\n".join(imports),
            "nearby": nearby,
            "runner": self._project.runner.name,
            "runtime": self._project.runtime,
        }
        digests = [hashlib.sha256(shape.encode()).hexdigest()[:8] for shape in shapes]
        paths = [self._project.editor.new_test_path(near, f"probe_{digest}") for digest in digests]
        firsts = {one.shape: {"source": one.source, "reason": steady(one.reason)} for one in failed}
        prompts = [
            render("probe", **setting, shape=shape, path=path, failed=firsts.get(shape))
            for shape, path in zip(shapes, paths, strict=True)
        ]
        answers = self.models.ask([Question("probe", prompt, Behaviour) for prompt in prompts])
        return [
            Probe(
                id=f"p-{digest}{'-2' if failed else ''}",
                behaviour=shorten(answer.value.behaviour, 300) or shape,
                shape=shape,
                path=path,
                source=answer.value.source,
                model=answer.model,
                status="broken_test",
                reason="It was not run.",
            )
            for shape, digest, path, answer in zip(shapes, digests, paths, answers, strict=True)
            if answer.value and answer.value.source.strip()
        ]


def _cut(text: str, part: str) -> str:
    limit = CHARACTERS[part]
    return text if len(text) <= limit else f"{text[:limit]}\n[...]"


def _around_changes(file: ChangedFile, limit: int) -> Excerpt:
    text = utf8(file.after)
    if len(text) <= limit:
        return Excerpt(file.path, text)
    near = {
        line + step for line in (0, *file.lines) for step in range(-CONTEXT_LINES, CONTEXT_LINES)
    }
    shown = [
        line if number in near else "[...]\n"
        for number, line in enumerate(split_lines(text), 1)
        if number in near or number - 1 in near
    ]
    return Excerpt(file.path, "".join(shown)[:limit])
