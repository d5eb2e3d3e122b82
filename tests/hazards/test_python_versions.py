"""Projects on a newer Python than fencewalk's own."""

import ast
import subprocess
from pathlib import Path

import pytest

from fencewalk.languages.host import files_with
from fencewalk.languages.python import compiler
from fencewalk.languages.python.compiler import Compiler
from fencewalk.languages.python.examples import issue_examples
from fencewalk.languages.python.host import PythonHost
from fencewalk.languages.python.mutate import mutate
from fencewalk.languages.python.outline import PythonOutline
from fencewalk.languages.python.source import Source, code_digest
from fencewalk.languages.survey import survey
from fencewalk.render.answer import UNANSWERED, Facts, answer, exit_status
from tests.support.projects import copy_pytest, make_repo, review_repo
from tests.support.shop import make_shop

NEWER = """
lazy import json
lazy from decimal import Decimal
type Pair[T] = tuple[T, T]

class Box[T: (int, str) = int]:
    def label[U](self, rows, width):
        try:
            text = f"{"\\n".join([*row for row in rows])!r:>{width}} é"
        except KeyError, TypeError:
            text = t""
        return t"size {width + 1:>3} of {text}"
"""


@pytest.fixture(scope="module")
def program():
    path = Path(__file__).parents[2] / ".venv/newer/bin/python3.15"
    assert path.exists(), "Run `make test`, which installs it."
    return path


@pytest.fixture(scope="module")
def shared_compiler(program):
    return Compiler(program, "3.15.0")


@pytest.fixture
def newer(shared_compiler):
    with shared_compiler.in_use():
        yield shared_compiler


def mutants(text, lines):
    source = text.encode()
    return [one.apply(source).decode() for one in mutate("a.py", source, lines)]


def test_new_syntax_keeps_its_places_and_its_meaning(newer):
    source = Source(NEWER.encode())
    [last] = [node for node in ast.walk(source.tree) if isinstance(node, ast.Return)]
    assert source.segment(last.value) == 't"size {width + 1:>3} of {text}"'
    assert compiler.digest(compiler.unparse(source.tree)) == code_digest(NEWER.encode())
    assert code_digest(NEWER.replace("lazy ", "").encode()) != code_digest(NEWER.encode())


@pytest.mark.parametrize("module", [ast, subprocess])
def test_old_syntax_gives_the_same_statements_from_either_python(newer, module):
    old = Path(module.__file__).read_bytes()
    ours, theirs = (PythonOutline("a.py", text) for text in (old, old + b"lazy import a\n"))
    assert [one.code for one in ours.statements] == [one.code for one in theirs.statements[:-1]]


def test_new_syntax_is_mutated(newer):
    made = mutants(NEWER, range(99))
    assert all(code_digest(text.encode()) for text in made)
    assert NEWER.replace("KeyError, TypeError", "(KeyError,)") in made
    assert NEWER.replace("width + 1", "width - 1") in made
    assert all("size {" in text or "return None" in text for text in made)


def test_a_hunk_in_new_syntax_is_undone_at_another_depth(newer):
    old = b'def f(a):\n    if a:\n        send(t"to {a!r}")\n'
    new = b"def f(a):\n  if a:\n    send(a)\n"
    found = survey(PythonOutline("a.py", old), PythonOutline("a.py", new), {3})
    undone = [one.replacement for one in found.mutations if one.family == "undo"]
    assert undone == [b"send(t'to {a!r}')"]


def test_what_is_valid_is_for_the_projects_python_to_say(newer):
    """Our own Python 3.11 takes this, and 3.14 no longer does."""
    with pytest.raises(SyntaxError, match="annotation"):
        PythonOutline("a.py", b"def f(a: (b := int)): pass\n")


def test_a_python_that_gives_no_answer_refuses_the_source(tmp_path):
    for program in (Path("/bin/true"), tmp_path / "absent"):
        with Compiler(program, "3.99").in_use(), pytest.raises(SyntaxError, match="without an"):
            compiler.digest("a = 1")


def test_an_example_in_an_issue_may_use_new_syntax(newer):
    issue = '```python\nfrom html5 import show\nshow(t"a {1}")  # should be 3\n```'
    [example] = issue_examples(issue)
    assert "show(t'a {1}')" in example.source


def test_a_test_is_added_to_a_file_in_new_syntax(program):
    text = 'lazy import shop\n\n\ndef test_a():\n    assert shop.show(t"{1}")\n'
    offer = 'def test_b():\n    assert shop.show(t"")\n'
    host = PythonHost("t.py::test_a", text.encode(), None, compiler.Compiler(program, "3.15"))
    placed = host.place(host.laid_out(host.split(f"import shop\n{offer}")), [])
    assert files_with([placed]) == {"t.py": f"{text}\n\n{offer}".encode()}


def test_a_file_that_cannot_be_read_is_never_a_clean_review(tmp_path):
    repo = make_shop(tmp_path)
    (repo / "later.py").write_text("def f():\n    return 1 +\n")
    record = review_repo(repo, base="main", skip=("witness",), offline=True)
    [note] = [note for note in record.not_checked if note.path == "later.py"]
    assert note.topic == "unmeasured"
    assert "on line 2" in note.text
    record.findings = []
    assert answer(Facts(record)).tone == "unknown"
    assert "some changed code was not measured" in answer(Facts(record)).text
    assert exit_status(Facts(record), "finding") == UNANSWERED


PARCELS = """
lazy import zlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fractions import Fraction


def weigh(text):
    try:
        return int(text)
    except TypeError, ValueError:
        return 0
"""
POSTAGE = """

def postage(grams: int | Fraction) -> int | Fraction:
    return 2 if grams <= 100 else 7
"""
TEST_POSTAGE = """
lazy from parcels import postage


def label(template):
    return template.values[0]


def test_postage():
    assert postage(label(t"{20} g")) == 2
    assert postage(label(t"{900} g")) == 7
"""


@pytest.mark.usefixtures("short_search")
def test_a_review_on_a_newer_python_writes_the_missing_test(tmp_path, program, review):
    subprocess.run([program, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    copy_pytest(tmp_path / "env")
    head = {"parcels.py": PARCELS + POSTAGE, "test_parcels.py": TEST_POSTAGE}
    repo = make_repo(tmp_path, {"parcels.py": PARCELS}, head)
    record = review(repo, tmp_path / "env/bin/python", skip=("claim",))
    statuses = {mutant.description: mutant.status for mutant in record.mutants}
    assert statuses["`<=` changed to `<`"] == "missed"
    assert "caught" in statuses.values()
    assert any(run.warm and run.result == "failed" for run in record.runs)
    [finding] = record.findings
    assert "100" in finding.test.code
