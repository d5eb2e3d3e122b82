"""Finds what the user's own run of a test has and ours does not. It reads names, never values."""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from fencewalk.change.change import read_inside
from fencewalk.change.git import git_line
from fencewalk.languages.bodies import body_of
from fencewalk.languages.conventions import MANIFEST
from fencewalk.languages.interface import Project
from fencewalk.record.base import file_of, is_inside_repository
from fencewalk.record.runs import TestResult
from fencewalk.review.gate.red import Lack, Withheld, lack_of
from fencewalk.review.options import Options
from fencewalk.sandbox.process import job_environment
from fencewalk.text import split_lines, utf8

_READS_VARIABLE = re.compile(
    r"""\b(?:environ|getenv|env|config)(?:\.get|\.\w+(?=\())?\s*[(\[]\s*["']([A-Z][A-Z0-9_]+)["']"""
    r"""(?!\]\s*=[^=])|\benv\.([A-Z][A-Z0-9_]+)\b(?!\s*=[^=])"""
    r"""|["']([A-Z][A-Z0-9_]+)["'] (?:not )?in (?:os\.)?environ"""
)
_SETS_VARIABLE = re.compile(r"(?m)^\s*(?:export\s+)?(\w+)\s*=")
_ENV_FILES = (".env", ".env.local", ".env.test", ".env.test.local", ".envrc")
_MISSING_FILE = re.compile(r"FileNotFoundError|No such file|ENOENT|not found|does not exist")
_PATH = re.compile(r"(?:<\w+>/)?([\w.@+-]+(?:/[\w.@+-]+)*)")
_MISSING_PACKAGE = re.compile(
    r"(?:No module named|Cannot find (?:module|package)) '(@[\w-]+/[\w.-]+|\w[\w-]*)"
)


class Surroundings:
    """One project as the user runs it. Its files are read only once a test needs explaining."""

    def __init__(self, project: Project, options: Options) -> None:
        self._project = project
        self._change = project.change
        self._has_network = options.allow_network or options.sandbox == "copy"
        self._given = {*options.pass_env, *job_environment({}, {}, home="", tmp="")}

    def lack_of(self, result: TestResult) -> Lack | None:
        if result.outcome == "skipped" and not result.message:
            return None
        body = "\n".join(body_of(self._change.read(file_of(result.id)), result.id).lines)
        withheld = Withheld(
            network=not self._has_network,
            variables=self._read & self._set,
            nearby_variables=(variables_read(body) | self._read_by_change) & self._set,
            unset_variables=self._read - self._set,
            file=self._file_left_behind(result),
            package=self._declared_package(result),
        )
        return lack_of(result, withheld)

    def set_up_variables(self) -> list[str]:
        """Those that the tests and their settings read and did not get; the user's own, if any."""
        read = {
            name
            for path, names in self._read_by_file.items()
            if "settings" in path or self._project.language.role(path, b"") in ("test", "harness")
            for name in names
        }
        return sorted(read & self._set or read)

    @cached_property
    def _set(self) -> set[str]:
        folders = dict.fromkeys(["", self._project.root])
        paths = [posixpath.join(folder, name) for folder in folders for name in _ENV_FILES]
        texts = [
            utf8(read_inside(self._change.checkout, path))
            for path in paths
            if not self._change.has_file(path)
        ]
        return {*os.environ, *_SETS_VARIABLE.findall("\n".join(texts))} - self._given

    @cached_property
    def _read_by_file(self) -> dict[str, set[str]]:
        paths = [path for path in self._change.paths if self._project.speaks(path)]
        return {path: variables_read(self._text(path)) - self._given for path in paths}

    @cached_property
    def _read(self) -> set[str]:
        return {name for names in self._read_by_file.values() for name in names}

    @cached_property
    def _read_by_change(self) -> set[str]:
        lines = [
            line
            for file in self._change.files
            if file.path in self._read_by_file
            for number, line in enumerate(split_lines(self._text(file.path)), 1)
            if number in file.lines
        ]
        return variables_read("\n".join(lines))

    def _file_left_behind(self, result: TestResult) -> str:
        if not _MISSING_FILE.search(f"{result.exception} {result.message}"):
            return ""
        change = self._change
        folders = dict.fromkeys([self._project.root, ""])
        words = _PATH.findall(result.message)
        for path in (posixpath.normpath(posixpath.join(f, w)) for w in words for f in folders):
            if (
                is_inside_repository(path)
                and path not in change.undo
                and os.path.exists(change.checkout / path)
                and not os.path.exists(change.tree / path)
                and git_line(change.checkout, "check-ignore", "--", path)
            ):
                return path
        return ""

    def _declared_package(self, result: TestResult) -> str:
        """A module of the project's own that goes missing is the change's doing."""
        missing = _MISSING_PACKAGE.search(result.message)
        if not missing or not result.is_failure or result.message[missing.end()] != "'":
            return ""
        paths = [*self._change.paths, *self._change.undo]
        if missing[1] in _names_in(paths):
            return ""
        name = re.escape(missing[1].lower().replace("_", "-"))
        declared = "\n".join(self._text(path) for path in paths if MANIFEST.search(path))
        found = re.search(rf"(?<!\w){name}(?!\w)", declared.lower().replace("_", "-"))
        return missing[1] if found else ""

    def _text(self, path: str) -> str:
        return (self._change.read(path) or b"").decode(errors="replace")


def variables_read(source: str) -> set[str]:
    return {"".join(groups) for groups in _READS_VARIABLE.findall(source)}


def _names_in(paths: Iterable[str]) -> set[str]:
    return {part.partition(".")[0] for path in paths for part in path.split("/")}
