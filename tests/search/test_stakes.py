"""What a mutant puts at stake, read from its text in either language."""

import random

import pytest

from fencewalk.languages.interface import Mutation
from fencewalk.search.clauses import situation_of
from fencewalk.search.flow import feeding
from fencewalk.search.stakes import Mistake, Stake, stake_of


def stake(code, old, new, family):
    start = code.rindex(old)
    mutation = Mutation("lib", start, start + len(old), new.encode(), family, "")
    return stake_of(Mistake.of(mutation, code.encode()))


@pytest.mark.parametrize(
    ("condition", "where_true", "where_false"),
    [
        ("not path", "without path", "with path"),
        ("!this.items", "without items", "with items"),
        ("key is not None", "when key is not None", "when key is None"),
        ('typeof x !== "string"', "when x is not string", "when x is string"),
        ("isinstance(parent, abc.Mapping)", "when parent is mapping", "when parent is not mapping"),
        ('os.environ.get("TERM") == "dumb"', "when term is dumb", "when term is not dumb"),
        (
            "len(rows) >= limit",
            "when rows length is at least limit",
            "when rows length is below limit",
        ),
        ("'-' in line", "with dash in line", "without dash in line"),
        ("name.isdecimal()", "when name is decimal", "when name is not decimal"),
        ("a and not b", "", ""),
        ("isinstance(x, (str, bytes))", "", ""),
        ("check(x, y)", "", ""),
    ],
)
def test_a_condition_has_words_for_each_outcome_or_none(condition, where_true, where_false):
    found = [situation_of(condition, holds=holds) for holds in (True, False)]

    assert found == [where_true, where_false]


@pytest.mark.parametrize(
    ("code", "old", "new", "family", "expected"),
    [
        ("if a and size:", "size", "True", "condition", Stake("without size", "check")),
        ("if (a || done) {", "a || done", "a", "guard", Stake("without a", "check")),
        ("if (a && n > 2) {", "a && n > 2", "a", "guard", Stake("when n is at most 2", "check")),
        ("x = files or {}", "files or {}", "files", "guard", Stake("without files", "check")),
        ("if len(x) < 2:", "<", "<=", "boundary", Stake("when x length is 2", is_limit=True)),
        ("if used + more < most:", "<", "<=", "boundary", Stake(is_limit=True)),
        ("if used < most - 1:", "<", "<=", "boundary", Stake(is_limit=True)),
        (
            "if n > a.left_over():",
            ">",
            ">=",
            "boundary",
            Stake("when n is left over", is_limit=True),
        ),
        ("f(s, strict=strict)", ", strict=strict", "", "argument", Stake(option="strict")),
        ("f(s, strict=strict)", "f(s, strict=strict)", "f(s)", "undo", Stake(option="strict")),
        ("def f(a, size: int = 8):", "8", "9", "constant", Stake(default="size")),
        ("def f(\n    size=8,\n):", "8", "9", "constant", Stake(default="size")),
        ("port = config.get('PORT', 25)", "25", "26", "constant", Stake(default="PORT")),
        ("add(\n    size=8,\n)", "8", "9", "constant", Stake()),
        ("except (KeyError, IndexError):", ", IndexError", ",", "constant", Stake(is_handler=True)),
        (
            "if empty:\n    log.clear()",
            "log.clear()",
            "pass",
            "statement",
            Stake("with empty", "step"),
        ),
    ],
)
def test_a_mistake_says_what_its_test_is_about(code, old, new, family, expected):
    assert stake(code, old, new, family) == expected


@pytest.mark.parametrize("seed", range(5))
def test_any_edit_of_any_text_gives_words_that_fit_on_one_line(seed):
    luck = random.Random(seed)
    pieces = [*"()[]{}'\"`\\,:=<>!. \n\r", "if ", " and ", " || ", "not ", "x", "get(", "True", "é"]
    for _ in range(300):
        head, old, new, tail = ("".join(luck.choices(pieces, k=luck.randrange(9))) for _ in "1234")
        start, source = len(head.encode()), (head + old + tail).encode()
        family = luck.choice(["condition", "boundary", "argument", "constant", "undo", "statement"])
        mutation = Mutation("lib", start, start + len(old.encode()), new.encode(), family, "")

        found = stake_of(Mistake.of(mutation, source))

        assert not set("\r\n") & set(found.option + found.situation + found.default)


def test_a_line_depends_on_what_its_names_were_made_from():
    above = ["size = 3", "const text = this.subject.trim()", "for n, line in enumerate(text):"]

    found = feeding(frozenset({"line"}), above)

    assert "subject" in found and "size" not in found
