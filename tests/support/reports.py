"""Reports for the gate's tables."""

from fencewalk.record.runs import Report, TestResult


def report(*, finished=True, broken=(), **fields):
    """`report(a="passed")` has the one test `t.py::a`; `a_1` stands for `t.py::a[1]`."""
    own = {name: fields.pop(name) for name in list(fields) if name in Report.__annotations__}
    ids = {name: f"t.py::{name[0]}" + (f"[{name[2:]}]" if name[1:] else "") for name in fields}
    tests = {ids[name]: TestResult(id=ids[name], outcome=one) for name, one in fields.items()}
    errors = tuple(TestResult(id=path, outcome="error") for path in broken)
    return Report(tests=tests, load_errors=errors, finished=finished, **own)
