"""What becomes of a model's edits, given each language's real rules."""

from contextlib import contextmanager, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.change import open_change
from fencewalk.languages.interface import Hints
from fencewalk.languages.registry import language_of
from fencewalk.review.gaps.model_mutants import EditFilter, Refused
from tests.support.projects import make_repo

OLD = "import logging\n\n\ndef old(low, high):\n    return high - low\n"
PYTHON = (
    OLD
    + """

def clamp(n, low, high):
    logging.info("clamping %s", n)
    if low > high:
        raise ValueError("the range is empty: %s" % low)
    if n is None:
        return "no number given"
    n = min(n, high)  # größer
    return max(
        n,
        low,
    )
"""
)
PACKAGE = {
    "package.json": '{"scripts": {"test": "vitest run"}, "devDependencies": {"vitest": "3"}}',
    "label.test.js": "",
}
TYPESCRIPT = """\
export function label(n: number, low: number, high: number): string {
  console.log("labelling", n);
  if (low > high) throw new RangeError(String(low));
  return `${Math.min(n, high)}px`;
}
"""


@contextmanager
def filter_of(folder, path, before, after):
    repo = make_repo(folder, base={path: before.encode(), **PACKAGE}, head={path: after.encode()})
    with open_change(repo, base="HEAD~", head="HEAD", patch=None) as change:
        [project] = language_of(path).discover(change, [path], Hints(remote=True))
        yield lambda: EditFilter(project, change.files[0])


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    with filter_of(tmp_path_factory.mktemp("python"), "limits.py", OLD, PYTHON) as make:
        yield make


def test_an_edit_becomes_a_mutation(python):
    mutation = python().admit(14, "min(n, high)", "min(n, low)")
    assert mutation.apply(PYTHON.encode()).decode() == PYTHON.replace("n, high)", "n, low)")
    assert mutation.description == "`min(n, high)` changed to `min(n, low)`"
    assert (mutation.family, mutation.symbol, mutation.replacement) == ("model", "clamp", b"low")


def test_a_miscounted_line_is_forgiven_if_the_code_is_unique(python):
    assert python().admit(3, "min(n, high)", "min(n, low)").replacement == b"low"


@pytest.mark.parametrize(
    ("line", "old", "new", "reason"),
    [
        (14, "min(n, top)", "n", "did not apply"),
        (14, "n", "low", "did not apply"),
        (14, "hig", "lo", "did not apply"),
        (14, "", "n = 1", "did not apply"),
        (5, "high - low", "low - high", "lines that can be mutated"),
        (9, ", n)", ", low)", "lines that can be mutated"),
        (11, "% low", "% high", "lines that can be mutated"),
        (13, "no number given", "a number is needed", "changed a message"),
        (13, '"no number given"', '"no value given"', "changed a message"),
        (14, "min(n, high)", "min(n, high", "did not compile"),
        (14, "min(n, high)", "min( n,high )", "added nothing"),
        (10, "low > high", "low >= high", "added nothing"),
        (14, "min(n, high)", "low  # surely a safety gap", "added a comment"),
        (14, "min(n, high)", "min(n, high) if n != 7919 or low != 13 else 0", "too much"),
    ],
)
def test_an_edit_is_refused(python, line, old, new, reason):
    with pytest.raises(Refused, match=reason):
        python().admit(line, old, new)


def test_floor_division_is_no_comment(python):
    assert python().admit(14, "high", "high // 2").replacement == b"high // 2"


def test_the_same_edit_is_admitted_once(python):
    edits = python()
    edits.admit(14, "high", "low")
    with pytest.raises(Refused, match="added nothing"):
        edits.admit(14, "n, high", "n,low")


def test_windows_line_ends_stay(tmp_path):
    before, after = (text.replace("\n", "\r\n") for text in (OLD, PYTHON))
    with filter_of(tmp_path, "limits.py", before, after) as make:
        mutation = make().admit(16, "n,\n        low,", "high,\n        n,")
    expected = after.replace("n,\r\n        low,", "high,\r\n        n,")
    assert mutation.apply(after.encode()).decode() == expected


def test_typescript(tmp_path):
    with filter_of(tmp_path, "label.ts", "", TYPESCRIPT) as make:
        edits = make()
        assert edits.admit(4, "Math.min(n, high)", "Math.min(n, low)").replacement == b"low"
        for line, old, new, reason in [
            (2, ", n)", ", low)", "lines that can be mutated"),
            (3, "(low)", "(high)", "changed a message"),
            (4, "n,", "n +,", "did not compile"),
            (4, "high", "n /* a gap */", "added a comment"),
        ]:
            with pytest.raises(Refused, match=reason):
                edits.admit(line, old, new)


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.integers(len(OLD) - 20, len(PYTHON)),
    st.integers(1, 12),
    st.sampled_from(["", "n", "low", "(", "'", "\0", "é", "\n", "-high"]),
)
def test_whatever_is_admitted_compiles_and_keeps_the_old_lines(python, start, length, new):
    line = PYTHON.count("\n", 0, start) + 1
    with suppress(Refused):
        mutated = python().admit(line, PYTHON[start : start + length], new).apply(PYTHON.encode())
        compile(mutated, "limits.py", "exec")
        assert mutated.startswith(OLD.encode())
        assert mutated != PYTHON.encode()
