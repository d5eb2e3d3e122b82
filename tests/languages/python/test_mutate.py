import ast
import importlib
import inspect
import textwrap

import pytest

from fencewalk.languages.python.mutate import PER_LINE, mutate
from fencewalk.languages.python.source import code_digest


def mutants(text, lines=None):
    """The lines that each mutant brings."""
    source = textwrap.dedent(text).lstrip("\n").encode()
    made = mutate("a.py", source, lines or range(1, 999))
    old = source.decode().split("\n")
    return [
        " ".join(line.strip() for line in one.apply(source).decode().split("\n") if line not in old)
        for one in made
    ]


def in_function(body):
    return mutants("def f(self, a, items):\n" + textwrap.indent(body, "    ") + "\n    end\n")


@pytest.mark.parametrize(
    ("body", "wanted"),
    [
        ("if a >= 5: end", ["if False: end", "if True: end", "if a > 5: end", "if a >= 4: end"]),
        ("if a and items: end", ["if False: end", "if True and items: end", "if a and True: end"]),
        ("if a:\n    raise Bad('no', 4)", ["if False:", "if True:"]),
        ("while a: end", ["while False: end"]),
        ("x = a is not None", ["x = a is None"]),
        ("x = (a  # - why\n  ) - items", [") + items"]),
        ("x = a or items", ["x = False or items", "x = a"]),
        ("x = -a", ["x = a"]),
        ("x = min(a, items)", ["x = max(a, items)"]),
        ("x = a.strip()", ["x = a"]),
        ("x = a.copy()", ["x = a"]),
        ("x = list(items)", ["x = items"]),
        ("x = copy.deepcopy(a + items)", ["x = (a + items)", "x = copy.deepcopy(a - items)"]),
        ("x = g(key=a, strict=True)", ["x = g(strict=True)", "x = g(key=a, strict=False)"]),
        ("x = g(y, **items)", ["x = g(y)"]),
        ("self.mode = 'fast'", ["pass", "self.mode = 'fast_x'"]),
        ("a += 0.25", ["pass", "a -= 0.25", "a += 0.5"]),
        ("x = g()", ["x = None"]),
        ("return[a]", ["return None"]),
        (
            "return a in (1, 2)",
            ["return False", "return True", "return a in (2,)", "return a in (1,)"],
        ),
        ("try: end\nexcept KeyError: end", ["except (): end"]),
        ("for x in items: end", ["for x in (): end"]),
    ],
)
def test_each_family(body, wanted):
    assert sorted(in_function(body)) == sorted(wanted)


def test_a_pattern_gets_mistakes_of_its_own():
    assert mutants(r"""UNIT = re.compile(r"^[+?]\d+(ms|s)\?$")""") == [
        r"""UNIT = re.compile(r"^[+?]\d*(ms|s)\?$")""",
        r"""UNIT = re.compile(r"^[+?]\d+(ms)\?$")""",
        r"""UNIT = re.compile(r"^[+?]\d+(ms|s)\?")""",
    ]


def test_a_pattern_need_not_be_a_raw_string():
    assert mutants(r"WORD = re.compile('\\w+\t')") == [r"WORD = re.compile('\\w*\t')"]
    assert mutants(r"WORD = re.compile(b'\\w+\xff')") == [r"WORD = re.compile(b'\\w*\xff')"]


def test_a_flag_that_is_passed_on_is_forced():
    made = mutants("def set_visible(self, b):\n    super().set_visible(b)\n")
    assert made == ["pass", "super().set_visible(False)", "super().set_visible(True)"]


@pytest.mark.parametrize(
    "text",
    [
        "logger.info('%d left', n - 1)",
        "self._log.bind(a=1).warning('late', exc_info=True)",
        "if n > 1:\n    msg = f'{n} left'\n    logging.debug(msg)",
        "def f(a: Literal[1] | None) -> Literal[True]:\n    'Doc.'\n    b: list[Literal[2]]",
        "__version__ = '1.2'\nVERSION = (1, 2)\n__all__ = ['a']",
        "Number = int | float\nT = TypeVar('T', covariant=True)",
        "if TYPE_CHECKING:\n    X = 1",
        "if __name__ == '__main__':\n    main(1)",
        "def f():\n    raise NotImplementedError",
        "def f(timeout=30, help='Size'):\n    assert timeout > 0\n    time.sleep(2)",
        "class Colour(Enum):\n    RED = 1",
        "class A:\n    def __init__(self):\n        super().__init__()",
        "def f():\n    raise NotImplementedError\n    g(1)",
        "def f():\n    try:\n        yield\n    except ImportError:\n        return",
    ],
)
def test_quiet_code_has_no_mutants(text):
    assert mutants(text) == []


@pytest.mark.parametrize(
    ("body", "equivalent"),
    [
        ("if a > items:\n    a = items", "if a >= items:"),
        ("return a if a < items else items", "return a if a <= items else items"),
        ("x = -a if a < 0 else a", "x = -a if a <= 0 else a"),
        ("x = a * 1", "x = a / 1"),
        ("x = a.split('.', 1)[0]", "x = a.split('.', 2)[0]"),
        ("if items:\n    for x in items: end", "if True:"),
        ("for x in items:\n    if x:\n        g()\n        continue", "continue"),
    ],
)
def test_known_equivalents_are_left_out(body, equivalent):
    made = in_function(body)
    assert made
    assert equivalent not in made
    assert made.count("pass") <= 1


@pytest.mark.parametrize(
    ("top", "line", "dropped"),
    [
        ("", "isinstance(a, (bool, int))", ["(bool,)"]),
        ("", "try: a\nexcept (IOError, OSError): b", []),
        ("import collections.abc", "isinstance(a, (dict, collections.abc.Mapping))", ["(dict,)"]),
        ("from typing import Sequence as S", "isinstance(a, (S, list))", ["(list,)"]),
        ("from .typing import Mapping as M", "isinstance(a, (dict, M))", ["(M,)", "(dict,)"]),
        ("from a import *", "isinstance(a, (bool, int))", ["(int,)", "(bool,)"]),
        ("from a import bool", "isinstance(a, (bool, int))", ["(int,)", "(bool,)"]),
        ("", "type(a) in (bool, int)", ["(int,)", "(bool,)"]),
    ],
)  # fmt: skip
def test_a_class_that_another_covers_is_not_dropped(top, line, dropped):
    made = mutate("a.py", f"{top}\n{line}\n".encode(), range(1, 9))
    assert sorted(m.replacement.decode() for m in made if m.family == "constant") == sorted(dropped)


def test_only_changed_lines_are_edited():
    text = "def f(a):\n    g(\n        1,\n        size=a,\n        other=a,\n    )\n    return 3\n"
    [one] = mutate("a.py", text.encode(), {4})
    assert one.apply(text.encode()).decode() == text.replace("        size=a,\n", "")
    assert (one.symbol, one.description) == ("f", "`size=a` dropped from the call to `g`")


def test_a_table_gets_a_mutant_for_each_line():
    assert len(mutants(f"SIZES = {list(range(50))}")) == PER_LINE
    assert len(mutants("SIZES = [\n" + "".join(f"{n},\n" for n in range(50)) + "]")) == 50


@pytest.mark.parametrize("name", ["bisect", "colorsys", "fnmatch", "sched", "asyncio.queues"])
def test_every_mutant_of_real_code_is_valid_and_distinct(name):
    source = inspect.getsource(importlib.import_module(name)).encode()
    made = mutate("a.py", source, range(1, 9999))
    assert len(made) > 30
    assert made == mutate("a.py", source, range(1, 9999))
    digests = [code_digest(text) for text in (source, *(m.apply(source) for m in made))]
    assert None not in digests
    assert len(set(digests)) == len(digests)
    assert all(ast.parse(one.apply(source), feature_version=(3, 8)) for one in made[::5])


def test_a_description_spells_out_control_characters():
    made = mutate("a.py", "def f(a):\n    send(a, '\u202e')\n    end\n".encode(), [2])
    descriptions = "".join(one.description for one in made)
    assert "\\u202e" in descriptions and "\u202e" not in descriptions
