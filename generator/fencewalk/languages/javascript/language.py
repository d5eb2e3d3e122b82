"""Finds the JavaScript and TypeScript projects that a change touches."""

from collections.abc import Sequence

from fencewalk.change.change import Change
from fencewalk.languages.interface import Environment, Hints, Language, Project
from fencewalk.languages.javascript.discovery import find_test_packages
from fencewalk.languages.javascript.drivers import DRIVERS
from fencewalk.languages.javascript.editor import JavaScriptEditor
from fencewalk.languages.javascript.installed import environment_of, find_node
from fencewalk.languages.javascript.packages import Package, read_packages
from fencewalk.languages.javascript.roles import SUFFIXES, role_in, role_of, test_settings
from fencewalk.languages.javascript.runner import JavaScriptRunner
from fencewalk.languages.javascript.syntax import JavaScriptSyntax
from fencewalk.record.inputs import FileRole


class JavaScript(Language):
    name = "javascript"
    suffixes = SUFFIXES
    comment_mark = "//"
    programs = frozenset({"node", "npm", "npx", "pnpm", "yarn", "tsx", *DRIVERS})
    manifest = "package.json"
    settings_keys = ("fencewalk",)

    def discover(self, change: Change, paths: Sequence[str], hints: Hints) -> list[Project]:
        packages = read_packages(change.read, change.paths)
        found = find_test_packages(change, packages, paths, hints.test_command)
        return [self._project(change, *one, packages, hints) for one in found.items()]

    def role(self, path: str, source: bytes, change: Change | None = None) -> FileRole:
        return role_in(change, path, source) if change else role_of(path, source)

    def test_settings(self, path: str, source: bytes) -> object:
        return test_settings(path, source)

    def _project(
        self,
        change: Change,
        root: str,
        tested: Sequence[Package],
        packages: dict[str, Package],
        hints: Hints,
    ) -> Project:
        from fencewalk.languages.javascript.variants.varier import JavaScriptVarier

        node = None if hints.remote else find_node()
        runner = JavaScriptRunner(change, root, tested, packages, node, hints.runner_args)
        environment = Environment()
        if node:
            environment = environment_of(change.checkout, packages, node, runner.commands({}))
        return Project(
            language=self,
            change=change,
            root=root,
            runtime=f"Node {node.version}" if node else "Node",
            found_by="PATH",
            environment=environment,
            syntax=JavaScriptSyntax(change),
            runner=runner,
            editor=JavaScriptEditor(runner),
            varier=JavaScriptVarier(runner, root),
        )
