"""Runs tests with pytest, and spells the command that repeats a run by hand."""

import shlex
from collections.abc import Iterator, Sequence

from fencewalk.change.change import Change
from fencewalk.languages.interface import Selection
from fencewalk.languages.python.layout import collected_files
from fencewalk.languages.python.runners.guest import GuestRunner
from fencewalk.paths import is_under, join, relative
from fencewalk.record.base import file_of

MAX_NAMED = 20
_FILTERS = ("-k", "-m", "--deselect")
# Their value may look like a place to collect tests from.
_TAKE_A_VALUE = (
    *_FILTERS,
    *("-c", "-p", "--config-file", "--rootdir", "--confcutdir", "--basetemp"),
    *("--ignore", "--ignore-glob", "--cov", "--cov-config", "--envfile"),
)


class PytestRunner(GuestRunner):
    @property
    def name(self) -> str:
        return f"pytest {self._python.pytest_version}".strip()

    def command(self, selection: Selection) -> str:
        return shown_command(self.change, self.root, self.arguments, selection)


def shown_command(change: Change, root: str, arguments: Sequence[str], selection: Selection) -> str:
    """As in the guest, named tests replace the user's paths, and no filter drops a written test."""
    if selection.tests:
        written = any(not change.has_file(file_of(test)) for test in selection.tests)
        named = [relative(test, root) for test in selection.tests[:MAX_NAMED]]
        arguments = [*_options(change, root, arguments, filters=not written), *named]
    stop = ["-x"] if selection.stop_at_first_failure else []
    command = shlex.join(["python", "-m", "pytest", *stop, *arguments])
    more = len(selection.tests) - MAX_NAMED
    return f"{command}  # and {more} more" if more > 0 else command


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
