"""Places and checks new tests for a JavaScript or TypeScript project."""

import posixpath
import re
from collections.abc import Collection

from fencewalk.languages.interface import Inspection, TestEditor
from fencewalk.languages.javascript import nearby
from fencewalk.languages.javascript.runner import JavaScriptRunner


class JavaScriptEditor(TestEditor):
    def __init__(self, runner: JavaScriptRunner) -> None:
        self._runner = runner
        self._change = runner.change
        self._sources = runner.sources

    def new_test_path(self, near: str | None, name: str) -> str:
        return nearby.free_test_path(
            near or self._test_near(self._sources), name, self._change.paths
        )

    def importable_names(self, path: str, source: bytes) -> list[str]:
        from fencewalk.languages.javascript.source import import_statements

        return import_statements(path, source, posixpath.dirname(self._test_near([path])))

    def inspect_test(self, path: str, source: str) -> Inspection:
        from fencewalk.languages.javascript.inspection import inspect_test, private_members

        paths, packages = frozenset(self._change.paths), self._runner.packages.values()

        def used_by_tests(name: str) -> bool:
            use = re.compile(rf"(?<![\w$]){re.escape(name)}(?![\w$])".encode(errors="replace"))
            return any(
                use.search(self._change.read(test) or b"") for test in self._runner.test_files()
            )

        return inspect_test(
            path,
            source,
            resolve=lambda specifier: nearby.resolve(specifier, path, paths, packages),
            changed=self._sources,
            declared_private={n for item in self._sources.items() for n in private_members(*item)},
            used_by_tests=used_by_tests,
        )

    def _test_near(self, paths: Collection[str]) -> str:
        suffix = ".ts" if any(path.endswith((".ts", ".tsx")) for path in paths) else ".js"
        fallback = posixpath.join(self._runner.test_folders()[0], f"test/new.test{suffix}")
        return next(iter(self._runner.nearest_tests(list(paths))), fallback)
