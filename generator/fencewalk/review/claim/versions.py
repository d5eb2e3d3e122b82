"""The trees that the claim lens compares: code and tests, each from the base or the change."""

from collections.abc import Sequence

from fencewalk.change.change import ChangedFile
from fencewalk.record.ids import file_of
from fencewalk.record.setting import FileRole
from fencewalk.review.context import Context
from fencewalk.review.suite import Suite
from fencewalk.sandbox.interface import Edits


class Versions:
    def __init__(self, context: Context) -> None:
        self._change = context.change
        info = context.record.change
        self._roles = {file.path: file.role for file in info.files} if info else {}
        self._modules = {file for suite in context.suites for file in modules_of(suite)}
        self.base: Edits = context.change.to_base()
        self.harness = [file.path for file in self.files("harness")]

    def files(self, *roles: FileRole) -> list[ChangedFile]:
        return [file for file in self._change.files if self._roles.get(file.path) in roles]

    def old_tests(self, keep: Sequence[str] = ()) -> Edits:
        """The change's code under the base's tests and set-up."""
        return self._undo([file for file in self.files("test", "harness") if file.path not in keep])

    def new_tests(self) -> Edits:
        """The base's code under the change's tests and set-up."""
        old = self.old_tests()
        return {path: data for path, data in self.base.items() if path not in old}

    def old_setup(self, source: str) -> Edits:
        """The change, less each edit that could sway the test file `source`. Often empty."""
        helpers = [
            file
            for file in self.files("test")
            if file.path not in self._modules or _stem(file.path) in source
        ]
        return self._undo([*self.files("harness"), *helpers])

    def _undo(self, files: Sequence[ChangedFile]) -> Edits:
        paths = {path for file in files for path in (file.path, file.old_path)}
        return {path: data for path, data in self.base.items() if path in paths}


def modules_of(suite: Suite) -> set[str]:
    """The files that hold the tests in scope."""
    errors = [error.id for error in suite.baseline.load_errors]
    return {file_of(test) for test in (*suite.baseline.tests, *errors)}


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
