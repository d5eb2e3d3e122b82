"""A mutant is evaluated beside the original. Where they are called the same, they must be."""

import builtins
import copy
import importlib.util
import itertools
import json
from pathlib import Path

import pytest

from fencewalk.languages import python
from fencewalk.languages.python.mutate import mutate
from fencewalk.languages.python.trace import Trace
from fencewalk.sandbox.interface import JobResult

effects = []


class Noisy:
    """Whatever is done to it shows."""

    size = 2

    def __getattr__(self, name):
        effects.append(name)
        if name.startswith("__"):
            raise AttributeError(name)
        return 1

    def __eq__(self, other):
        return effects.append("==") or True

    def __hash__(self):
        return effects.append("hash") or 1

    def __len__(self):
        return effects.append("len") or 1

    def __repr__(self):
        return "Noisy"

    real = property(lambda self: effects.append("real") or 1)


BODIES = [
    "return 1 if a >= 1 and b else 2",
    "if a in (0, 1, 'x'): return [b]\n    elif not b: return 3",
    "if a is None or len(a) > 1:\n        raise ValueError\n    return b",
    "return a.real * 1 + b.size",
    "while a == b: return 0\n    return a or b",
    "return a.strip().startswith('x') and a[0] == b",
    "return [c + 1 for c in a if isinstance(c, int) and c < 2], a[1:], {'k': b}.get(a, 0)",
    "try:\n        return min(a, b) - 0.0\n    except (TypeError, KeyError): return f'{a!r:>3}'",
    "c, d = a, (b,)\n    c += 1; del d\n    return (lambda e=0: e <= c)(), *[2]",
]
VALUES = [None, 0, 1, 2, 0.0, True, "", "x", " x", [1], [1, 2], Noisy()]


def guest(name):
    file = Path(python.__file__).parent / "guest" / f"fencewalk_{name}.py"
    spec = importlib.util.spec_from_file_location(name, file)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def behaviour(source):
    exec(source, namespace := {})

    def call(given):
        given = [copy.copy(one) if isinstance(one, list) else one for one in given]
        effects.clear()
        try:
            result = repr(namespace["f"](*given))
        except Exception as error:
            result = type(error)
        return result, list(effects)

    return call


@pytest.mark.parametrize("body", BODIES)
def test_a_mutant_that_never_differed_behaves_as_the_original(body, tmp_path, monkeypatch):
    source = f"def f(a, b):\n    {body}\n".encode()
    mutations = mutate("a.py", source, range(2, 9))
    trace = Trace()
    trace.add("a.py", source, range(1, 9))
    edits, contrasts = trace.with_contrasts(mutations)
    marker, comparer = guest("marker").Marker(str(tmp_path / "report")), guest("beside").comparer
    marker.comparers = {number: comparer(json.loads(json.dumps(one))) for number, one in contrasts}
    monkeypatch.setattr(builtins, "__fencewalk__", marker, raising=False)
    original, traced = behaviour(source), behaviour(edits["a.py"])
    inputs = dict(enumerate(itertools.product(VALUES, repeat=2), 1))
    for number, given in inputs.items():
        marker.begin(str(number))
        assert traced(given) == original(given)
    marker.begin(None)
    reach = trace.read(JobResult(report=(tmp_path / "report").read_bytes()), mutations)
    spared = 0
    for mutation, where in reach.items():
        mutated = behaviour(mutation.apply(source))
        for test in [] if where.differing is None else set(where.tests) - set(where.differing):
            assert mutated(inputs[int(test)]) == original(inputs[int(test)]), mutation
            spared += 1
    assert spared
