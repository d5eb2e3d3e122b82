"""Runs the parts of a plan on the prepared checkouts, and writes the figures of those done."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile

from fencewalk import __version__
from fencewalk.batch.entry import Entry
from fencewalk.batch.ledger import Ledger, make_folder
from fencewalk.batch.study.figures import Figures, Reviewed, figures_of, reader_question
from fencewalk.batch.study.plan import EMPTY, GOLD, CommittedPlan, Instance, Part, Patch, Rows, Task
from fencewalk.change.git import git_line
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.languages.registry import language_of
from fencewalk.models.catalog import find_server
from fencewalk.review.options import Options
from fencewalk.review.store import folder_in
from fencewalk.text import read_diff

RESULT = "result.json"
MAX_ID = 120


@dataclass(frozen=True)
class Subject:
    task: str
    patch: Patch
    entry: Entry


class Checkout:
    def __init__(self, folder: Path, instance: Instance) -> None:
        self._instance = instance
        self.repo = folder / "repo"
        self.python = str(folder / "venv") if (folder / "venv").is_dir() else None
        # A checkout that was made from a release has the task's base under another name.
        refs = [instance.base_commit, "HEAD"] if instance.base_commit.isalnum() else ["HEAD"]
        commits = (
            git_line(self.repo, "rev-parse", "-q", "--verify", f"{r}^{{commit}}") for r in refs
        )
        self.base = next(filter(None, commits), "") if (self.repo / ".git").exists() else ""
        if not self.base:
            raise BadInput(
                f"{self.repo} is no git checkout. Prepare {instance.instance_id} there, "
                "or exclude it in the plan."
            )

    def with_tests(self, patch: str) -> bytes:
        """As in SWE-bench, the task's tests replace a patch's edits to the same files."""
        tests = _files_in(self._instance.test_patch)
        taken = {file.path for file in tests}
        own = [file for file in _files_in(patch) if file.path not in taken]
        return "".join(map(str, [*own, *tests])).encode(errors="replace")

    def test_paths(self, *, with_tests: bool) -> tuple[str, ...]:
        """Without the task's tests, the files that they add are not there to run."""
        paths = self._instance.environment.test_paths or [
            file.path
            for file in _files_in(self._instance.test_patch)
            if not file.is_removed_file
            and (language := language_of(file.path))
            and language.role(file.path, str(file).encode(errors="replace")) == "test"
        ]
        return tuple(path for path in paths if with_tests or self._is_on_base(path))

    def _is_on_base(self, test_path: str) -> bool:
        name = f"{self.base}:{test_path.partition('::')[0].rstrip('/')}"
        return bool(git_line(self.repo, "rev-parse", "-q", "--verify", name))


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


def _files_in(patch: str) -> list[PatchedFile]:
    try:
        return list(read_diff(patch if patch.endswith("\n") else f"{patch}\n"))
    except UnidiffParseError as error:
        raise BadInput(f"The patch is cut off or damaged: {error}") from None
