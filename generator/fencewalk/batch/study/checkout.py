"""A task's prepared checkout, and the patches on it. Its refs and files stay as they are."""

from collections.abc import Iterable
from pathlib import Path

from fencewalk.batch.study.rows import Instance
from fencewalk.change.git import git_line, read_at
from fencewalk.change.saved import Prepared, prepare, read_steps
from fencewalk.errors import BadInput
from fencewalk.languages.registry import language_of


class Checkout:
    def __init__(self, folder: Path, instance: Instance) -> None:
        self._instance = instance
        self._files: dict[str, bytes | None] = {}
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
        tests = self._sections(self._instance.test_patch)
        taken = {path for section in tests for path in section.paths}
        own = [section for section in self._sections(patch) if taken.isdisjoint(section.paths)]
        return b"".join(section.patch for section in (*own, *tests))

    def test_paths(self, *, with_tests: bool) -> tuple[str, ...]:
        """Without the task's tests, the files that they add are not there to run."""
        paths = self._instance.environment.test_paths or [
            path
            for section in self._sections(self._instance.test_patch)
            for path in section.paths[-1:]
            if b"\n+++ /dev/null" not in section.patch
            and (language := language_of(path))
            and language.role(path, section.patch) == "test"
        ]
        return tuple(path for path in paths if with_tests or self._is_on_base(path))

    def _is_on_base(self, test_path: str) -> bool:
        name = f"{self.base}:{test_path.partition('::')[0].rstrip('/')}"
        return bool(git_line(self.repo, "rev-parse", "-q", "--verify", name))

    def _sections(self, patch: str) -> list[Prepared]:
        steps = read_steps(patch.encode(errors="replace"))
        return [prepare([section], self._read) for step in steps for section in step.sections]

    def _read(self, paths: Iterable[str]) -> dict[str, bytes | None]:
        self._files |= {p: read_at(self.repo, self.base, p) for p in paths if p not in self._files}
        return self._files
