"""Fits a program that runs unittest's tests, such as Django's `manage.py test`, to a review."""

import functools
import re
from collections.abc import Sequence
from dataclasses import replace

from fencewalk.languages.interface import Selection
from fencewalk.languages.python.layout import Collection, collected_files
from fencewalk.languages.python.runners.commands import DJANGO, UNITTEST, Command
from fencewalk.languages.python.runners.guest import MAX_NAMED, GuestRunner, with_the_rest
from fencewalk.languages.python.unittest_style import as_test_case
from fencewalk.paths import is_under, join, relative
from fencewalk.record.base import file_of

_TAKE_A_VALUE = (
    "--settings",
    "--pythonpath",
    "--testrunner",
    "--tag",
    "--exclude-tag",
    "--pattern",
)
_USES_A_DATABASE = re.compile(
    rb"django\.test(\.testcases)? import [^)]*?\b(Transaction)?TestCase|rest_framework\.test import"
)


class UnittestRunner(GuestRunner):
    guest = "unittest"

    @property
    def name(self) -> str:
        if not self._is_django:
            return "unittest"
        return f"unittest under Django {self.python.packages.get('django', '')}".strip()

    @functools.cached_property
    def collection(self) -> Collection:
        words = [part for word in self.call.arguments for part in word.split("=", 1)]
        patterns = [word for word in words if "*" in word and word.endswith(".py")]
        places = [join(self.folder, word) for word in words if not word.startswith("-")]
        folders = [place for place in places if place and self._is_place(place)]
        return Collection(tuple(folders), python_files=tuple(patterns or ["test*.py"]))

    def command(self, selection: Selection) -> str:
        """Programs name tests in their own ways, so named tests get the standard program."""
        if not (tests := selection.tests or self.places()):
            return self.call.typed
        labels = [
            relative(test, self.folder).replace(".py::", ".").replace("::", ".").removesuffix(".py")
            for test in tests[:MAX_NAMED]
        ]
        names = tuple(label.replace("/", ".") for label in labels)
        call = replace(self.call, program=UNITTEST, arguments=names)
        if self._is_django:
            kept = [word for word in self.call.arguments if word == "test" or "=" in word]
            call = replace(self.call, arguments=(*kept, *names))
        return with_the_rest(call, selection)

    def in_own_style(self, source: str) -> str | None:
        tests = collected_files(self.change, self.root, self.collection)
        has_database = self._is_django and any(
            _USES_A_DATABASE.search(self.change.read(path) or b"") for path in tests
        )
        return as_test_case(source, "django.test" if has_database else "unittest")

    def places(self) -> list[str]:
        places = [join(self.root, word) for word in self._named]
        return [] if "" in places else places

    def _fitted(self, command: Command, *, is_given: bool) -> Command:
        own = _with_values(command.arguments)
        rest = [word for word in _with_values(self.arguments) if word not in self._named]
        has_labels = bool(rest) and not rest[0].startswith("-")
        # The user's choice replaces the project's. Discovery is needed to find named files.
        if not is_given and "test" in own and (has_labels or self._named):
            own = [word for word in own if word == "test" or word.startswith("--")]
        elif not is_given and command.program == UNITTEST and has_labels:
            own = []
        return replace(command, arguments=(*own, *rest))

    @functools.cached_property
    def _named(self) -> list[str]:
        """The user's arguments that name a file, a folder or a test in one."""
        words = _with_values(self.arguments)
        return [
            word
            for previous, word in zip(["", *words], words, strict=False)
            if previous not in ("-s", "-t", "-k", "discover")
            and self._is_place(join(self.root, file_of(word)))
        ]

    @functools.cached_property
    def _is_django(self) -> bool:
        script = self.change.read(join(self.folder, self.call.program[0])) or b""
        return self.call.program == DJANGO or b"django" in script

    def _is_place(self, place: str) -> bool:
        return any(is_under(path, place) for path in self.change.paths)


def _with_values(arguments: Sequence[str]) -> list[str]:
    """`--settings x` as the one word `--settings=x`."""
    words: list[str] = []
    for word in arguments:
        words.append(f"{words.pop()}={word}" if words and words[-1] in _TAKE_A_VALUE else word)
    return words
