"""Fits a project's call of pytest to a review, and spells the command that repeats a run."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fencewalk.change.change import Change
from fencewalk.languages.interface import Selection
from fencewalk.languages.python.layout import Collection, collected_files, pytest_settings
from fencewalk.languages.python.runners.commands import Command
from fencewalk.languages.python.runners.guest import MAX_NAMED, GuestRunner, with_the_rest
from fencewalk.paths import is_under, join, relative
from fencewalk.record.base import file_of

_FILTERS = ("-k", "-m", "--deselect")
# Their value may look like a place to collect tests from.
_TAKE_A_VALUE = (
    *_FILTERS,
    *("-c", "-p", "--config-file", "--rootdir", "--confcutdir", "--basetemp"),
    *("--ignore", "--ignore-glob", "--cov", "--cov-config", "--envfile"),
    *("-o", "-W", "--ds", "--dc", "--import-mode"),
)
_TAKES_NO_VALUE = re.compile(
    r".*=.*|-[vqsxl]|-\w\w+|--(doctest-modules|pyargs|verbose|strict.*|no.*)"
)
_CHOOSES_TESTS = re.compile(
    r"-[kmcpoW]|--(deselect|ignore|doctest|pyargs|import-mode|rootdir|config-file|d[sc]\b|no-?migrations)"
)


class PytestRunner(GuestRunner):
    guest = "pytest"

    @property
    def name(self) -> str:
        return f"pytest {self.python.packages.get('pytest', '')}".strip()

    @functools.cached_property
    def collection(self) -> Collection:
        return pytest_settings(self.change, self.root)

    def command(self, selection: Selection) -> str:
        return shown_command(self.change, self.folder, self.call, selection)

    def _fitted(self, command: Command, *, is_given: bool) -> Command:
        if is_given:
            return replace(command, arguments=(*command.arguments, *self.arguments))
        if self.arguments:
            self.folder = self.root
            return replace(command, arguments=self.arguments, folder="")
        return replace(command, arguments=tuple(self._telling(command.arguments)))

    def _telling(self, arguments: Sequence[str]) -> Iterator[str]:
        """Those that choose tests. The rest are for reports, often by plugins that only CI has."""
        change = self.change
        conftests = b"".join(
            change.read(p) or b"" for p in change.paths if p.endswith("conftest.py")
        )
        words = list(arguments)
        while words:
            word = words.pop(0)
            name = word.partition("=")[0]
            if not word.startswith("-"):
                is_place = _names_tests(change, self.folder, word, may_be_value=False)
                yield from [word] * (is_place or "--pyargs" in arguments)
                continue
            value = [words.pop(0)] if words and self._is_value(word, words[0]) else []
            is_own = re.search(rb"[\"']%b[\"']" % re.escape(name.encode()), conftests)
            if _CHOOSES_TESTS.match(word) or (is_own and name.startswith("--")):
                yield from (word, *value)

    def _is_value(self, option: str, word: str) -> bool:
        if word.startswith("-") or _TAKES_NO_VALUE.fullmatch(option):
            return False
        names_tests = _names_tests(self.change, self.folder, word, may_be_value=True)
        return option in _TAKE_A_VALUE or not names_tests


def shown_command(change: Change, folder: str, call: Command, selection: Selection) -> str:
    """As in the guest, named tests replace the user's paths, and no filter drops a written test."""
    arguments = list(call.arguments)
    if selection.tests:
        is_new = any(not change.has_file(file_of(test)) for test in selection.tests)
        written = selection.has_written_test or is_new
        named = [relative(test, folder) for test in selection.tests[:MAX_NAMED]]
        arguments = [*_options(change, folder, arguments, filters=not written), *named]
    stop = ["-x"] if selection.stop_at_first_failure else []
    return with_the_rest(replace(call, arguments=(*stop, *arguments)), selection)


def _options(
    change: Change, root: str, arguments: Sequence[str], *, filters: bool
) -> Iterator[str]:
    for previous, word in zip(["", *arguments], arguments, strict=False):
        option = previous if previous in _TAKE_A_VALUE else word
        if option.startswith("-"):
            if filters or not option.startswith(_FILTERS):
                yield word
        elif not _names_tests(change, root, word, may_be_value=previous.startswith("-")):
            yield word


def _names_tests(change: Change, root: str, word: str, *, may_be_value: bool) -> bool:
    """A plugin's option may take a value or not, so there the word itself must tell."""
    path = join(root, file_of(word))
    if not may_be_value or path.endswith(".py"):
        return any(is_under(known, path) for known in change.paths)
    return any(is_under(test, path) for test in collected_files(change, root))
