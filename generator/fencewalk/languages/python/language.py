"""Finds the Python projects that a change touches."""

import posixpath
from collections.abc import Sequence

from fencewalk.change.change import Change
from fencewalk.languages.interface import Hints, Language, Project
from fencewalk.languages.python import roles, workspace
from fencewalk.languages.python.editor import PythonEditor
from fencewalk.languages.python.joined import project_of
from fencewalk.languages.python.runners.choice import choose_runner
from fencewalk.languages.python.variants.varier import PythonVarier
from fencewalk.record.base import file_of
from fencewalk.record.inputs import FileRole


class Python(Language):
    name = "python"
    suffixes = (".py",)
    comment_mark = "#"
    programs = frozenset({"python", "py", "pytest", "unittest", "django", "tox", "nox", "hatch"})
    manifest = "pyproject.toml"
    settings_keys = ("tool", "fencewalk")

    def discover(self, change: Change, paths: Sequence[str], hints: Hints) -> list[Project]:
        if not paths and not any(path.endswith(".py") for path in change.paths):
            return []
        places = paths or [posixpath.join(change.folder, "conftest.py")]
        # What the user names was typed for the folder that they pointed at, and nothing else runs.
        if hints.test_command:
            return [self._project(change, change.folder, hints)]
        if hints.runner_args:
            roots = {workspace.project_root(change, path) for path in places}
            return [self._project(change, _folder_for(change, hints.runner_args, roots), hints)]
        groups = workspace.find_groups(change, places)
        projects = [
            project_of(change, group, hints, lambda root, own: self._project(change, root, own))
            for group in groups
        ]
        return sorted(projects, key=lambda project: project.root)

    def role(self, path: str, source: bytes, change: Change | None = None) -> FileRole:
        return roles.role_in(change, path, source) if change else roles.role(path, source)

    def test_settings(self, path: str, source: bytes) -> object:
        return roles.test_settings(path, source)

    def _project(self, change: Change, root: str, hints: Hints) -> Project:
        runner = choose_runner(change, root, hints)
        python = runner.python
        return Project(
            language=self,
            change=change,
            root=root,
            runtime=f"Python {python.version}".strip(),
            found_by=python.found_by,
            environment=python.environment,
            syntax=runner.syntax,
            runner=runner,
            editor=PythonEditor(runner, runner.syntax.compiler),
            varier=PythonVarier(runner),
        )


def _folder_for(change: Change, arguments: Sequence[str], roots: set[str]) -> str:
    here = change.tree / change.folder
    names_path = any((here / file_of(word)).exists() for word in arguments if len(word) < 250)
    return change.folder if names_path or len(roots) > 1 else min(roots)
