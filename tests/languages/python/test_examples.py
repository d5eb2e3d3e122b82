import contextlib
import io
import sys
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.change import open_change
from fencewalk.languages.python.examples import issue_examples
from tests.support.projects import make_repo

IMPORT = "from maths import half\n"
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1\nKeyError: 3\n'


def fenced(text, language=""):
    return f"```{language}\n{text}\n```\n"


CALL = fenced(IMPORT + "half(3)")


def floors(number):
    return number // 2


def crashes(number):
    raise KeyError(number)


def refuses(number):
    raise ValueError(number)


def divides(number):
    return number / 2


def passes(example, half, monkeypatch):
    monkeypatch.setitem(sys.modules, "maths", SimpleNamespace(half=half, __all__=["half"]))
    names, output = {}, io.StringIO()
    exec(example.source, names)
    (test,) = (value for name, value in names.items() if name.startswith("test_"))

    def readouterr():
        text = output.getvalue()
        output.seek(0), output.truncate()
        return SimpleNamespace(out=text)

    try:
        with contextlib.redirect_stdout(output):
            test(*[SimpleNamespace(readouterr=readouterr)][: test.__code__.co_argcount])
    except (Exception, pytest.fail.Exception):
        return False
    return True


WANTS_A_VALUE = {
    "session": "Expected:\n" + fenced(f">>> {IMPORT}>>> half(3)\n1.5", "pycon"),
    "confirmed": fenced(f">>> {IMPORT}>>> half(3)\n1.5") + "That is the expected result.",
    "pasted session": f"It should go:\n\n>>> {IMPORT}>>> print('is', half(3))\nis 1.5\n\nThanks",
    "ipython": "# Expected\n" + fenced(f"In [1]: {IMPORT}In [2]: half(\n  ...: 3)\nOut[2]: 1.5"),
    "remark on output": fenced(f">>> {IMPORT}>>> half(3)\n1  # expected 1.5"),
    "comment": fenced(f"{IMPORT}half(3)  # returns 1, should be 1.5", "python"),
    "comment on print": fenced(f"{IMPORT}print(half(3))  # Expected: 1.5 (got 1)"),
    "assert": fenced("from maths import *\nassert half(3) == 1.5"),
    "indented": f"Try:\n\n    {IMPORT}    half(3)\n\nThis gives `1`. It should return `1.5`.",
    "output block": fenced(f"{IMPORT}print(half(3))") + "Got:\n\n    1\n\nExpected:\n\n    1.5",
    "sentence": f"{fenced(IMPORT)}`half(3)` returns `1`, but should return `1.5`.",
    "set-up above": fenced(f"{IMPORT}n = 3") + "then\n" + fenced("half(n)  # should be 1.5"),
    "windows": fenced(f"{IMPORT}half(3)  # should be 1.5").replace("\n", "\r\n"),
    "coloured": fenced(f"\x1b[31m{IMPORT}\x1b[0massert half(3) == 1.5"),
    "main": fenced(f"{IMPORT}if __name__ == '__main__':\n    assert half(3) == 1.5"),
    "comment below": fenced(f"{IMPORT}half(3)\n# should be 1.5\n\nhalf(4)"),
    "comment with the call": fenced(f"{IMPORT}half(3)  # half(3) should be 1.5"),
    "comment after a value": fenced(f"{IMPORT}half(3)  # 1 (expected 1.5)"),
    "two calls": f"{fenced(IMPORT)}`half(3)` should be `1.5`, and `half(4)` is fine.",
    "value block": f"{CALL}gives\n{fenced(1)}but it should be:\n{fenced(1.5)}",
    **{
        words: CALL + words
        for words in [
            "This is a bug. The result should be `1.5`, not `1`.",
            "It gives 1. It should be 1.5.",
            "`half()` should return `1.5` here.",
            "I would expect it to return `1.5`.",
            "**Actual:** `1`\n**Expected:** `1.5`",
            "### Actual behavior\nIt rounds down.\n### Expected behavior\nIt should return 1.5",
            "### Expected output\n\n`1.5`\n\n### Version\n\n2",
            "It should return `1.5`. Compare `half(4)`.",
        ]
    },
}


@pytest.mark.parametrize("issue", WANTS_A_VALUE.values(), ids=WANTS_A_VALUE)
def test_a_wanted_value_tells_the_fix_from_the_bug(issue, monkeypatch):
    (example,) = issue_examples(issue)
    assert (example.doubt, example.exception) == ("", "")
    assert passes(example, divides, monkeypatch)
    assert not passes(example, floors, monkeypatch)


@pytest.mark.parametrize(
    "issue",
    [
        f"{fenced(IMPORT + 'half(3)')}gives\n{fenced(TRACEBACK, 'python-traceback')}",
        fenced(f"{IMPORT}half(3)\n{TRACEBACK}"),
        fenced(f">>> {IMPORT}>>> half(3)\n{TRACEBACK}"),
        f"{fenced(IMPORT + 'half(3)')}This raises `KeyError`. It should not raise.",
        f"{CALL}This causes it to raise KeyError.",
        f"{CALL}{fenced(TRACEBACK)}After that the timeout should be `30`.",
        "This should work:\n" + fenced(f">>> {IMPORT}>>> half(3)\n{TRACEBACK}"),
        f"{CALL}I never expected this:\n{fenced(TRACEBACK)}",
    ],
)
def test_a_traceback_asks_for_no_crash(issue, monkeypatch):
    (example,) = issue_examples(issue)
    assert example.exception == "KeyError"
    assert passes(example, divides, monkeypatch)
    assert not passes(example, crashes, monkeypatch)


def test_a_notebook_may_fail_as_it_draws_the_result(monkeypatch):
    class Picture(int):
        def _repr_png_(self):
            raise KeyError

    traceback = "KeyError      Traceback (most recent call last)\n...\nKeyError: 3"
    (example,) = issue_examples(fenced(IMPORT + "half(3)") + fenced(traceback))
    assert passes(example, divides, monkeypatch)
    assert not passes(example, Picture, monkeypatch)


def test_a_wanted_exception_is_not_met_by_swallowing_the_crash(monkeypatch):
    issue = f"{fenced(IMPORT + 'half(3)')}{fenced(TRACEBACK)}It should raise a `ValueError`."
    (example,) = issue_examples(issue)
    assert passes(example, refuses, monkeypatch)
    assert not passes(example, divides, monkeypatch)


@pytest.mark.parametrize(
    "lead_in",
    [
        "",
        "I expected more, but get:",
        "It should not give:",
        "It should round. Try:",
        "I never expected this:",
        "I want to halve a number:",
        "To see it, you must run:",
        "**Expected**:\nMore\n\n**Example**:",
    ],
)
def test_a_session_that_may_show_the_bug_is_in_doubt(lead_in):
    (example,) = issue_examples(f"{lead_in}\n" + fenced(f">>> {IMPORT}>>> half(3)\n1"))
    assert example.doubt


@pytest.mark.parametrize(
    "issue",
    [
        fenced(IMPORT + "half(3)"),
        fenced(f"{IMPORT}print(half(3))\nhalf(4)") + "The output should be `1.5`.",
        fenced("half(frame)  # should be 1"),
        fenced(IMPORT + "half(3)  # should be 2 times as big"),
        fenced(IMPORT + "half(3)  # should be 1.5", "js"),
        fenced("$ half 3", "bash") + fenced(TRACEBACK),
        f"{fenced(IMPORT + 'half(3)')}{fenced(TRACEBACK)}A clearer error message would help.",
        f"<!-- {fenced('assert 1 == 2')} -->",
    ],
)
def test_no_example_is_better_than_a_guess(issue):
    assert issue_examples(issue) == []


@pytest.mark.parametrize(
    "words",
    [
        "After that the timeout should be `30`.",
        "The timeout is 0, but it should be `30`.",
        "The timeout stays at 0. It should be `30`.",
        "The timeout stays at 0.\n\nExpected: `30`",
        f"The timeout should be:\n{fenced(30)}",
        f"The timeout is:\n{fenced(0)}Expected:\n{fenced(30)}",
        "The length of the result should be `2`.",
        "The length of `half(3)` should be `2`.",
        "The fault is in `double()`. It should return `6`.",
        "It should print `3`.",
        "It should produce `3` files.",
        "I never expected `None` here.",
        "I don't think it should return `1`.",
        "I don't think `half(3)` should return `1`.",
        "It should return `None` or `[]`.",
        "It should return `None`\nor `[]`.",
        "It should return `None` (or `[]`).",
        "It should return `None`. `[]` would do too.",
        "`half(3)` should return `1` or `float(2)`.",
        "It should raise `ValueError` or `TypeError`.",
        "It should return `0` for negative numbers.",
        "If the number is negative,\nit should return `0`.",
        "It should be `1.33` (roughly).",
        "It should return `2`, right?",
        "It used to raise ValueError.",
        "It is wrong to raise ValueError.",
        'It logs "expected 3, got 2".',
        "It gives ValueError (expected 3, got 2).",
        "This raises `KeyError`, as expected.",
        f"{fenced(TRACEBACK)}It would be better to raise `ValueError`.",
        f"{fenced(TRACEBACK)}I expected something like:\n{fenced('ValueError: odd')}",
    ],
)
def test_words_that_do_not_plainly_give_the_result_make_no_test(words):
    assert issue_examples(CALL + words) == []


@pytest.mark.parametrize(
    "code",
    [
        "half(3)  # ValueError: expected 3, got 2",
        "half(3)  # the timeout should be 30",
        "half(3)  # should be 1 or 2",
        "half(3)\n# should be 2\nhalf(4)",
        f"half(3)  # should raise ValueError or TypeError\n{TRACEBACK}",
    ],
)
def test_nor_do_such_comments(code):
    assert issue_examples(fenced(IMPORT + code)) == []


def test_a_comment_is_about_the_last_statement_of_its_line(monkeypatch):
    (example,) = issue_examples(fenced(f"{IMPORT}half(1); half(3)  # should be 1.5"))
    assert passes(example, divides, monkeypatch)


def test_a_step_that_may_be_meant_to_throw_is_a_doubt():
    (example,) = issue_examples(fenced(f"{IMPORT}half(3)  # should be 1.5\nhalf('')  # TypeError"))
    assert example.doubt


def test_missing_imports_come_from_the_base(tmp_path):
    base = {
        "src/kit/tools.py": "def half(n): pass\n",
        "src/kit/shapes.py": "",
        "README.md": ">>> import kit.shapes as ks\n",
    }
    repo = make_repo(tmp_path, base, {"src/kit/more.py": "def half(n): pass\n"})
    with open_change(repo, base="main", head="change", patch=None) as change:
        (example,) = issue_examples("`half(ks.a, kit.tools.b, math.pi)` should be `1`", change)
    imports = ["from kit.tools import half", "import kit.tools", "import kit.shapes as ks"]
    assert all(f"    {line}\n" in example.source for line in [*imports, "import math"])


PIECES = ["```\n", ">>> ", "... ", "abs(1)", "\n", "    ", " # should be 1", "Expected:", "`", "é"]
PIECES += [TRACEBACK, "assert 1", "'''", "\f", "\0", "return", "x = ", "In [1]: ", "\r", "print(1)"]


@settings(derandomize=True, database=None, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_gives_only_valid_files(issue):
    for example in issue_examples(issue):
        assert compile(example.source, "example", "exec").co_names
