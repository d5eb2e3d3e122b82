"""Places and checks new tests for a JavaScript or TypeScript project."""

import posixpath
import re
from collections.abc import Collection

from fencewalk.languages.formatters import configured_width, format_job, settings_around
from fencewalk.languages.host import Host
from fencewalk.languages.interface import Inspection, Selection, TestEditor
from fencewalk.languages.javascript import nearby
from fencewalk.languages.javascript.runner import JavaScriptRunner
from fencewalk.paths import join, outwards, relative
from fencewalk.record.base import file_of
from fencewalk.sandbox.interface import Job

_SETTINGS = (
    "biome.json",
    "biome.jsonc",
    *(f".prettierrc{end}" for end in ("", ".json", ".json5", ".yaml", ".yml", ".toml")),
    *(
        f"{name}.{end}"
        for name in (".prettierrc", "prettier.config")
        for end in ("js", "cjs", "mjs", "ts")
    ),
    "package.json",
)
# Its own settings, or a script that runs it.
_USES_PRETTIER = re.compile(r'"prettier"\s*:\s*(\{|"[@.a-z])|\bprettier (-|\.)')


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

    def inspect_test(self, path: str, source: str, beside: str = "") -> Inspection:
        """Any private name that the project's tests use will do, whichever test is `beside`."""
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

    def host(self, beside: str, data: bytes) -> Host:
        from fencewalk.languages.javascript.host import JavaScriptHost

        width = configured_width(settings_around(self._change, file_of(beside), _SETTINGS))
        return JavaScriptHost(beside, data, width)

    def format_job(self, path: str, code: str) -> Job | None:
        for place, text in settings_around(self._change, path, _SETTINGS).items():
            folder, _, name = place.rpartition("/")
            if name == "package.json" and not _USES_PRETTIER.search(text):
                continue
            file = relative(path, folder)
            if name.startswith("biome"):
                program, arguments = "biome", ["format", f"--stdin-file-path={file}"]
            else:
                program, arguments = "prettier", [f"--stdin-filepath={file}"]
            for above in outwards(folder):
                installed = join(above, f"node_modules/.bin/{program}")
                if (self._change.checkout / installed).exists():
                    env = self._runner.job(Selection(), {}).env
                    argv = [relative(installed, folder), *arguments]
                    return format_job(argv, folder, code, {"PATH": env.get("PATH", "")})
        return None

    def _test_near(self, paths: Collection[str]) -> str:
        suffix = ".ts" if any(path.endswith((".ts", ".tsx")) for path in paths) else ".js"
        fallback = posixpath.join(self._runner.test_folders()[0], f"test/new.test{suffix}")
        return next(iter(self._runner.nearest_tests(list(paths))), fallback)
