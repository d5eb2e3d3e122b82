from types import SimpleNamespace

import pytest

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Reach
from fencewalk.record.gaps import MutantInfo
from fencewalk.review.gaps.sidelined import mark_sidelined
from fencewalk.review.mutant import Mutant
from fencewalk.review.suite import Suite
from tests.support.reports import report

TESTS = b"def a():\n    other()\ndef b():\n    vat()\ndef c():\n    Cart()\n"


@pytest.mark.parametrize(
    ("outcomes", "symbol", "fields", "expected"),
    [
        ({"a": "passed", "b": "failed"}, "vat", {}, "t.py::b"),
        ({"a": "passed", "b": "skipped"}, "Cart.vat", {}, "t.py::b"),
        ({"a": "passed", "b": "skipped"}, "Invoice.vat", {}, ""),
        ({"a": "passed", "b": "skipped"}, "Invoice.vat", {"nearest": ["t.py"]}, "t.py::b"),
        ({"a": "passed", "b": "skipped"}, "Invoice.vat", {"path": "other.py"}, "t.py::b"),
        ({"a": "skipped", "b": "passed"}, "vat", {}, ""),
        ({"b": "passed", "c": "error"}, "Cart.__init__", {}, "t.py::c"),
        ({"b_1": "passed", "b_2": "skipped"}, "vat", {}, ""),
        ({"b_1": "passed", "b_2": "failed"}, "vat", {}, "t.py::b[2]"),
        ({"a": "failed", "b": "passed"}, "_inner", {"reach": ("t.py::a",)}, "t.py::a"),
        ({"a": "skipped", "b": "passed"}, "_inner", {"changed": {2}}, "t.py::a"),
        ({"a": "skipped", "b": "passed"}, "_inner", {"changed": {4}}, ""),
        ({"broken": ["t.py"]}, "vat", {}, "t.py"),
        ({"broken": ["t.py"]}, "_inner", {"nearest": ["t.py"]}, "t.py"),
        ({"broken": ["t.py"]}, "_inner", {"path": "src/other.py"}, "t.py"),
        ({"broken": ["t.py"]}, "_inner", {}, ""),
    ],
)
def test_which_test_is_meant_for_the_code(outcomes, symbol, fields, expected):
    files = [ChangedFile("t.py", "modified", lines=frozenset(fields.get("changed", ())))]
    project = SimpleNamespace(
        change=SimpleNamespace(read=lambda path: TESTS, files=files),
        runner=SimpleNamespace(nearest_tests=lambda paths: fields.get("nearest", [])),
    )
    suite = Suite(project, versions=None, baseline=report(**outcomes))
    info = MutantInfo.model_construct(path=fields.get("path", "tax.py"), symbol=symbol)
    mutant = Mutant(info, None, suite, Reach(fields.get("reach", ())))
    mark_sidelined(suite, [mutant], only_here=["t.py::b"])
    assert mutant.evidence.sidelined == expected
    assert mutant.evidence.sidelined_only_here == (expected == "t.py::b")
