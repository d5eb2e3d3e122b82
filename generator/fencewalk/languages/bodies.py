"""Finds a test's text in its file, and tells a rewrite of it from a cover-up.

It goes by indentation and brackets alone, which every language here has in common.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache

from fencewalk.change.change import Change
from fencewalk.languages.registry import language_of
from fencewalk.record.base import file_of, function_of, name_of
from fencewalk.text import split_lines, utf8

_CHECK = re.compile(r"assert|\bexpect\b|\braises\b|\bwarns\b")
# Their arguments say what is expected, where other calls' arguments are inputs.
_CHECKING_CALL = re.compile(
    r"assert\w*|expect|raises|warns|approx|to[A-Z]\w*|isclose|allclose|(?:\w+_)?equals?"
    r"|isinstance|issubclass|hasattr|all|any|round|abs|bool|(?:starts|ends)[wW]ith|includes"
    r"|re\.\w+"
)
_ESCAPE = re.compile(r"\b(?:try|if|return|skip\w*|xfail|suppress|todo)\b")
_CALL = re.compile(r"((?:re\.)?\w+)\(")
_NOT_UNDER_TEST = re.compile(r"it|test|async|function|len|list|str|sorted|parametrize|each")
_REMOVAL = re.compile(
    r"(?i)(?<!not )(?<!n.t )(?<!never )(?<!without )"
    r"\b(?:(?:remov|delet|retir|deprecat)(?:e[sd]?|ing|al|ion)|(?:drop|stop)(?:s|ped|ping)?"
    r"|no longer)(?=\s|:)((?:[^\w.\n]+\w+){1,8})"
)
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""


@dataclass(frozen=True)
class Body:
    """A test's text with its decorators, less its name, comments and layout."""

    lines: tuple[str, ...] = ()
    # Its line numbers in the file.
    span: range = field(default=range(0), compare=False)

    @property
    def calls(self) -> set[str]:
        text = "\n".join(self.lines)
        return {
            text[call.start() : _closing(text, call.end())]
            for call in _CALL.finditer(text)
            if not (_CHECKING_CALL.fullmatch(call[1]) or _NOT_UNDER_TEST.fullmatch(call[1]))
        }

    def keeps_checks_of(self, old: "Body") -> bool:
        """The inputs may differ. What is expected of them may not, nor may there be a way round."""
        ways_round = [len(_ESCAPE.findall(" ".join(body.lines))) for body in (old, self)]
        return ways_round[1] <= ways_round[0] and not old._checks() - self._checks()

    def takes_over_from(self, old: "Body") -> bool:
        return 2 * len(old.calls & self.calls) > len(old.calls)

    def _checks(self) -> Counter[str]:
        return Counter(_without_inputs(line) for line in self.lines if _CHECK.search(line))


def line_of(source: bytes | None, test: str) -> int | None:
    lines = _lines(source)
    start = None
    for name in _names(test):  # Each class or group, then the test within it.
        escaped = re.escape(name)
        pattern = re.compile(rf"""\b(?:def|class) {escaped}\b|[(]\s*["'`]{escaped}["'`]\s*,""")
        rest = range(0 if start is None else start + 1, len(lines))
        start = next((at for at in rest if name in lines[at] and pattern.search(lines[at])), None)
    return None if start is None else start + 1


def body_of(source: bytes | None, test: str) -> Body:
    """Empty where the test can't be found, as for a doctest."""
    number = line_of(source, test)
    if number is None:
        return Body()
    lines = list(_lines(source))
    first, end, depth = number - 1, number, _indent(lines[number - 1])

    def is_inner(line: str) -> bool:
        return not line.strip() or _indent(line) > depth or line.lstrip()[0] in ")]}#"

    while end < len(lines) and is_inner(lines[end]):
        end += 1
    for index in range(first - 1, -1, -1):
        if _indent(lines[index]) == depth and lines[index].lstrip().startswith("@"):
            first = index
        elif not is_inner(lines[index]):
            break
    lines[number - 1] = lines[number - 1].replace(_names(test)[-1], "", 1)
    language = language_of(file_of(test))
    mark = language.comment_mark if language else "#"
    statements = _statements(_without_comment(line, mark) for line in lines[first:end])
    return Body(tuple(statements), range(first + 1, end + 1))


def is_announced(claim: str, test: str, remaining: Iterable[str]) -> bool:
    """Does the claim speak of removing something that only this test is named after?"""
    going = {word for match in _REMOVAL.finditer(claim) for word in _words(match[1])}
    own = going & _words(function_of(test))
    return bool(own and own - {word for other in remaining for word in _words(function_of(other))})


@lru_cache(maxsize=8)
def _lines(source: bytes | None) -> tuple[str, ...]:
    return tuple(split_lines(utf8(source)))


def _words(text: str) -> set[str]:
    words = {word.lower().removesuffix("s") for word in re.findall(r"[A-Za-z][a-z]{2,}", text)}
    return words - {"test", "the", "and", "for", "with", "from", "that", "when", "not"}


def _names(test: str) -> list[str]:
    return [name for name in re.split(r"::| > ", name_of(function_of(test))) if name]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _without_comment(line: str, mark: str) -> str:
    return re.sub(rf"({_STRING})|{mark}.*", r"\1", line)


def _statements(lines: Iterable[str]) -> list[str]:
    """A check that a formatter spread over several lines comes out as on one."""
    statements: list[str] = []
    for line in lines:
        code = " ".join(line.replace("'", '"').split())
        last = statements[-1] if statements else ""
        unclosed = sum(map(last.count, "([{")) > sum(map(last.count, ")]}"))
        if unclosed and not last.endswith(("=> {", ") {")):
            statements[-1] = f"{last} {code}"
        elif code:
            statements.append(code)
    return [re.sub(r"(?<=[(\[{]) |,? ?(?=[)\]}])", "", statement) for statement in statements]


def _closing(text: str, start: int) -> int:
    """Just past the bracket that closes the one before `start`."""
    depth = 1
    for index in range(start, len(text)):
        depth += (text[index] == "(") - (text[index] == ")")
        if not depth:
            return index + 1
    return len(text)


def _without_inputs(check: str) -> str:
    position, has_subject = 0, False
    while call := _CALL.search(check, position):
        position = call.end()
        is_expected_value = has_subject and call[1][0].isupper()
        if not (_CHECKING_CALL.fullmatch(call[1]) or is_expected_value):
            check = f"{check[:position]}){check[_closing(check, position) :]}"
            has_subject = True
    return check


class Bodies:
    """The text of tests. It is read only in changed files, as elsewhere it can't differ."""

    def __init__(self, change: Change) -> None:
        base = change.to_base()

        def read(test: str, on_base: bool) -> Body:
            path = file_of(test)
            if path not in base:
                return Body()
            return body_of(base[path] if on_base else change.read(path), test)

        self._read = cache(read)
        self._new_files = {file.path for file in change.files if file.status == "added"}

    def old(self, test: str) -> Body:
        return self._read(function_of(test), True)

    def new(self, test: str) -> Body:
        return self._read(function_of(test), False)

    def is_in_new_file(self, test: str) -> bool:
        return file_of(test) in self._new_files

    def is_edited(self, test: str) -> bool:
        return bool(self.old(test).lines) and self.old(test) != self.new(test)
