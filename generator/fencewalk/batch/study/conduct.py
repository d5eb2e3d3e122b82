"""Runs the parts of a plan, and writes the figures of those that are done."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

from fencewalk import __version__
from fencewalk.batch.ledger import Ledger, make_folder
from fencewalk.batch.study.checkout import Checkout
from fencewalk.batch.study.figures import Figures, Reviewed, figures_of
from fencewalk.batch.study.plan import CommittedPlan, Part
from fencewalk.batch.study.rows import Rows
from fencewalk.batch.study.subjects import Subject, subjects_of
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.models.server import find_server
from fencewalk.review.options import Options
from fencewalk.review.workspace import folder_in

RESULT = "result.json"


@dataclass
class Study:
    committed: CommittedPlan
    rows: Rows
    checkouts: Path
    out: Path
    # Only some of the plan's tasks are in `rows`.
    partial: bool = False
    _subjects: dict[str, list[Subject]] = field(default_factory=dict)

    def parts(self, only: Sequence[str], *, has_exchange: bool, fresh: bool) -> list[Part]:
        names = [part.name for part in self.committed.plan.part]
        if unknown := [name for name in only if name not in names]:
            raise BadInput(f"The plan has no part `{unknown[0]}`. It has: {', '.join(names)}.")
        parts = [part for part in self.committed.plan.part if not only or part.name in only]
        needy = [part.name for part in parts if part.model]
        if needy and not has_exchange and not find_server():
            raise BadInput(
                f"The part `{needy[0]}` needs a model. Set NEBIUS_API_KEY, give --exchange DIR, "
                "or choose other parts with --only."
            )
        if fresh and not has_exchange and any(p.model and p.kind == "claim" for p in parts):
            raise BadInput(
                "--fresh reads no cached reply, so each patch would get a test of its own. "
                "Drop --fresh, or give --exchange DIR."
            )
        return parts

    def subjects(self, part: Part) -> list[Subject]:
        if part.name not in self._subjects:
            checkouts = self._checkouts
            common = Options(budget=self.committed.plan.budget)
            inputs = folder_in(self._home, "inputs")
            self._subjects[part.name] = [
                subject
                for task in self.rows.tasks
                for subject in subjects_of(part, task, checkouts[task.id], common, inputs)
            ]
        return self._subjects[part.name]

    def ledger(self, part: Part) -> Ledger:
        return Ledger(self._home / part.name, self._home)

    def figures(self) -> dict[str, Figures]:
        """Of each part that has a record for every review, whichever command made them."""
        figures = {}
        for part in self.committed.plan.part:
            if (self.out / part.name).is_dir() and (reviewed := self._reviewed(part)):
                figures[part.name] = figures_of(self.committed.plan, part, reviewed)
        return figures

    def write_result(self, figures: Mapping[str, Figures]) -> Path:
        committed, plan = self.committed, self.committed.plan
        result = {
            "title": plan.title,
            "tool_version": __version__,
            "plan": {
                "file": committed.name,
                "sha256": committed.sha256,
                "commit": committed.commit,
                **plan.model_dump(include={"patches", "measures", "exclude", "seed", "resamples"}),
            },
            "caveats": plan.caveats,
            "inputs_sha256": self.rows.sha256,
            "partial": self.partial,
            "tasks": [task.id for task in self.rows.tasks],
            "unfinished_parts": [part.name for part in plan.part if part.name not in figures],
            "parts": {name: asdict(one) for name, one in figures.items()},
        }
        write_atomically(self.out / RESULT, f"{json.dumps(result, indent=1)}\n".encode())
        return self.out / RESULT

    def _reviewed(self, part: Part) -> list[Reviewed]:
        ledger, reviewed = self.ledger(part), []
        for subject in self.subjects(part):
            record = ledger.latest(subject.entry)
            if record is None:
                return []
            reviewed.append(Reviewed(subject.task, subject.patch, record))
        return reviewed

    @cached_property
    def _checkouts(self) -> dict[str, Checkout]:
        folder = self.checkouts.resolve()
        return {task.id: Checkout(folder / task.id, task.instance) for task in self.rows.tasks}

    @cached_property
    def _home(self) -> Path:
        return make_folder(self.out).resolve()
