import pytest

from fencewalk.languages.python.inspection import inspect_test
from tests.support.changes import change_of

FILES = {
    "shop/__init__.py": "",
    "shop/cart.py": "class Cart:\n    def total(self):\n        return 1\n\ndef send(): ...\n",
    "tests/test_old.py": "from shop._rates import _RATE\n\ndef test_old(): ...\n",
}
OPENING = "import os, pytest, sys\nfrom unittest import mock\nfrom shop import cart\n\n"


@pytest.fixture
def audit(tmp_path):
    change = change_of(tmp_path, FILES, {"shop/cart.py": [3]})
    return lambda text: inspect_test(change, text)


def in_test(line):
    return f"{OPENING}def test_new(monkeypatch, tmp_path):\n    {line}\n"


@pytest.mark.parametrize(
    "line",
    [
        "assert cart.Cart().total() == 1",
        "monkeypatch.setattr(cart, 'send', print)",
        "monkeypatch.setattr(os, 'total', 1, raising=False)",
        "monkeypatch.setitem(sys.modules, 'optional', None)",
        "assert (tmp_path / 'out.txt').read_text() == type(cart).__name__",
        "assert (pathlib.Path(__file__).parent / 'data.json').read_text()",
        "_, _left = cart.pair()._replace(a=1)",
    ],
)
def test_a_fair_test_passes(audit, line):
    assert audit(in_test(line)).problems == ()


@pytest.mark.parametrize(
    "line",
    [
        "from inspect import getsource as g; g(cart)",
        "open(cart.__file__).read()",
        "open('shop/cart.py').read()",
        "assert 1 in cart.send.__code__.co_consts",
        "getattr(cart.send, '__code__')",
    ],
)
def test_test_reads_source(audit, line):
    assert "reads the code" in audit(in_test(line)).problems[0]


@pytest.mark.parametrize(
    "line",
    ["cart.Cart()._sum", "getattr(cart, '_sum')", "vars(cart)['_sum']", "import shop._sum as s"],
)
def test_test_pins_private(audit, line):
    assert "private name `_sum`" in audit(in_test(line)).problems[0]


def test_a_private_name_that_the_project_tests_import_is_labelled(audit):
    found = audit(in_test("from shop._rates import _RATE"))
    assert (found.problems, found.private_names) == ((), ("_RATE", "_rates"))


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (in_test("mock.patch('shop.cart.Cart.total').start()"), "mocks the code"),
        (in_test("mock.patch.object(cart.Cart, 'total')"), "mocks the code"),
        (in_test("monkeypatch.setattr(cart, 'Cart', dict)"), "mocks the code"),
        (in_test("cart.Cart.total = print"), "mocks the code"),
        (in_test("sys.modules['shop.cart'] = None"), "mocks the code"),
        (in_test("pytest.skip()"), "skip"),
        (f"{OPENING}@pytest.mark.xfail\ndef test_new(): ...", "skip"),
        (in_test("os._exit(0)"), "tampers"),
        (in_test("pytest.raises = print"), "tampers"),
        (in_test("...") + "def pytest_runtest_call(item): ...", "tampers"),
        (OPENING, "no test"),
        ("def test_new(:", "not valid Python"),
    ],
)
def test_an_unfair_test_is_refused(audit, text, problem):
    assert problem in audit(text).problems[0]


BOX = """class Box:
    @property
    def size(self): ...
    @size.setter
    def size(self, n): ...
    @functools.cached_property
    def area(self): ...
    def grow(self): ...
"""


@pytest.mark.parametrize(
    ("line", "mocks"),
    [
        ("b.size = 3", False),
        ("Box().size += 3", False),
        ("del b.size", False),
        ("setattr(b, 'size', 3)", False),
        ("b.grow = print", True),
        ("b.area = 3", True),
        ("Box.size = 3", True),
        ("type(b).size = 3", True),
        ("b.__class__.size = 3", True),
        ("kind = type(b); kind.size = 3", True),
        ("mock.patch.object(Box, 'size')", True),
        ("mock.patch('box.Box.size')", True),
    ],
)
def test_setting_a_property_of_an_instance_is_no_mock(tmp_path, line, mocks):
    change = change_of(tmp_path, {"box.py": BOX}, {"box.py": range(1, 9)})
    found = inspect_test(change, in_test(f"from box import Box; b = Box(); {line}"))
    assert ["mocks the code" in problem for problem in found.problems] == [True] * mocks
