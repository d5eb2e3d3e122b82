"""Probes and swaps are rewrites of the project's code: neither may change what it does."""

import builtins
import importlib.util
import sys
import types
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.languages import python
from fencewalk.languages.python.mutate import mutate
from fencewalk.languages.python.trace import Trace

STATEMENTS = [
    "x += 1",
    "if x > 2: x -= 3\nelif x: x *= 2\nelse: x = 7",
    "for y in 1, 2:\n    x += y",
    "while (z := x) < 3: x = z + 2",
    "with (open(__file__) as f, open(__file__)): x += f.closed",
    "try:\n    x //= x\nexcept ZeroDivisionError:\n    x = len('é'); x += 1",
    "match x:\n    case 1: x = 5\n    case _: x -= 1",
    "@(lambda f: f)\ndef g(a=2):\n    'doc'\n    return a + 1\nx += g() + len(g.__doc__)",
    "class C:\n    'doc'\n    a = 4\nx += C.a + len(C.__doc__)",
]
OPENINGS = ["", "'''doc'''\n", "from __future__ import annotations\n", "\ufeff# note\n"]

SWAPPED = b"""
def doubled(function):
    def wrapper(*args):
        return function(*args) * 2
    return wrapper

class Base:
    def size(self, n):
        return n + 1

if True:
    class Box(Base):
        __margin = 3

        @doubled
        def size(self, n):
            total = super().size(n)
            if n > 2:
                total += sum(
                    step * self.__margin for step in range(n)
                )
            return total
"""


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(
    st.sampled_from(OPENINGS),
    st.lists(st.sampled_from(STATEMENTS), max_size=4),
    st.sampled_from(["\n", "\r\n"]),
)
def test_probes_change_no_result(opening, statements, end):
    source = (opening + "\n".join(["x = 0", *statements]) + "\n").replace("\n", end).encode()
    trace, hits = Trace(), []
    trace.add("a.py", source, range(1, 60))
    plain, probed = {"__file__": __file__}, {"__file__": __file__}
    exec(source, plain)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, "__fencewalk__", hits.append, raising=False)
        exec(trace.edits["a.py"], probed)
    assert (probed["x"], probed.get("__doc__")) == (plain["x"], plain.get("__doc__"))
    assert len(set(hits)) > len(statements)


def sizes(namespace):
    try:
        return [namespace["Box"]().size(n) for n in range(5)]
    except Exception as error:
        return type(error)


def loaded(source, file):
    namespace = {}
    exec(compile(source, str(file), "exec"), namespace)
    return namespace


def test_a_swap_behaves_as_the_mutant_on_disk_does(tmp_path, monkeypatch):
    file = tmp_path / "box.py"
    file.write_bytes(SWAPPED)
    guest = types.SimpleNamespace(root=str(tmp_path))
    monkeypatch.setitem(sys.modules, "fencewalk_guest", guest)
    path = Path(python.__file__).parent / "guest" / "fencewalk_swap.py"
    spec = importlib.util.spec_from_file_location("swap", path)
    swapped = 0
    for mutation in mutate("box.py", SWAPPED, [4, 9, 13, *range(17, 23)]):
        spec.loader.exec_module(swap := importlib.util.module_from_spec(spec))
        # Functions of earlier rounds may still be alive, so each round has its own file.
        own = str(tmp_path / str(id(mutation)) / "box.py")
        guest.repository_path = {own: "box.py"}.get
        live = loaded(SWAPPED, own)
        if swap.swap("box.py", mutation.apply(SWAPPED)):
            swapped += 1
            assert sizes(live) == sizes(loaded(mutation.apply(SWAPPED), "other.py")), mutation
    assert swapped >= 12
