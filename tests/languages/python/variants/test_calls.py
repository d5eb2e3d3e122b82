import ast
import textwrap

import pytest

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.source import Source
from fencewalk.languages.python.variants import seeds
from fencewalk.languages.python.variants.calls import Callee, calls_to
from fencewalk.languages.python.variants.clues import clues, expected
from fencewalk.languages.python.variants.code import read
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import changed_functions, named_in


def calls(after, before="", seen=(), tests=b""):
    data = textwrap.dedent(after).encode()
    file = ChangedFile("lib.py", "modified", before=before.encode(), after=data)
    *_, (function, around) = changed_functions(file, Source(data)).items()
    owner = function.name.partition(".")[0]
    objects = seeds.TestFile(tests, [], "test_lib.py", lambda path: None).objects
    callee = Callee(function, around, f"from lib import {owner}", "lib", {}, {}, seen, objects)
    return [one.code for one in calls_to(read("None"), Facts(), callee, {owner})]


def test_the_example_of_a_docstring_is_the_first_call():
    found = calls('def pad(text, width=8):\n    """>>> pad("a", width=2)"""\n    return text')

    assert found[0] == "pad('a', width=2)"


def test_an_example_of_several_steps_is_a_script():
    found = calls('''
        def twice(f):
            """
            >>> g = twice(abs)
            >>> print(g(-1))
            1
            """
            return lambda x: f(f(x))
    ''')

    assert "g = twice(abs)\ng(-1)" in found


def test_a_docstring_tells_the_type_of_a_parameter():
    assert calls('def show(b):\n    """b : bool"""\n    return b') == ["show(True)", "show(False)"]


def test_how_a_parameter_is_used_tells_its_type_and_that_it_may_be_none():
    found = calls("def keep(files): return [one for one in (files or {}).items()]")

    assert found[:2] == ["keep({'a': 'b'})", "keep(None)"]


def test_a_function_is_called_with_what_other_code_gave_it():
    seen = [{"text": "'tea'", "width": "3"}]

    assert calls("def pad(text, width=8): return text", seen=seen)[:2] == [
        "pad('tea')",
        "pad('tea', width=3)",
    ]


def test_an_object_is_made_as_another_test_makes_it_unless_that_needs_its_variables():
    tests = b"from datetime import date\ndef test(n): f(day=date(n, 1, 2), end=date(2020, 1, 2))"

    assert calls("def due(end): return end", tests=tests)[0] == "due(date(2020, 1, 2))"
    assert "date" not in " ".join(calls("def due(day): return day", tests=tests))


@pytest.mark.parametrize(
    ("source", "first"),
    [
        ("def show(thing): return repr(thing)", "show('a')"),
        ("def pad(file_name, width): return g(file_name, width)", "pad('a', 1)"),
        ("def add(things: dict[str, int]): g(things)", "add({'a': 'b'})"),
        ("def add(things: list[Command]): g(things)", None),
        ("def walk(): yield from g()", "list(walk())"),
        ("def add(thing: Command): g(thing)", None),
        ("def merge(left, right): return g(left, right)", None),
        (
            "def dump(text, out): out.write(text)",
            "import io\nstream = io.StringIO()\ndump('a', stream)",
        ),
    ],
)
def test_an_argument_is_guessed_only_where_a_caller_could_mean_it(source, first):
    assert next(iter(calls(source)), None) == first


def test_a_parameter_expects_the_words_that_its_docstring_quotes():
    docstring = """Lays out a "table".

    :param align: One of "left", 'right'.
    :param style: Only "plain". It's the user's choice.
    """
    [node] = ast.parse(f"def f(align, style, size):\n {docstring!r}\n return size == 2").body

    assert expected(node) == {"align": ("left", "right"), "style": ("plain",), "size": (2,)}


def test_a_word_that_the_mutant_invents_is_no_clue():
    source = Source(b"def f(a):\n    return a == 'auto'\n")
    start = source.data.index(b"'auto'")
    mutation = Mutation("lib.py", start, start + 6, b"'auto_x'", "constant", "")

    assert set(clues(source, mutation, {})) == {"auto"}


def test_a_changed_signature_is_called_the_old_way_too():
    found = calls("def pad(text: str, width: int): return text", "def pad(text: str): return text")

    assert {"pad('a', 1)", "pad('a')"} <= set(found)


@pytest.mark.parametrize(
    ("method", "call"),
    [
        ("def __len__(self): return 1", "len(cart)"),
        ("def __contains__(self, item: str): return True", "'a' in cart"),
        ("@property\n    def total(self): return 1", "cart.total"),
        ("def _tidy(self): return 1", None),
    ],
)
def test_a_method_is_called_as_a_user_would_on_a_new_object(method, call):
    found = calls(f"class Cart:\n    def __init__(self, size: int): ...\n    {method}")

    assert found[:1] == ([f"cart = Cart(1)\n{call}"] if call else [])


def test_the_first_clue_to_a_row_of_a_table_is_its_key():
    source = Source(b"PORTS = {'ftp': 21, 'irc': 194}\n")
    start = source.data.index(b"194")
    mutation = Mutation("lib.py", start, start + 3, b"195", "constant", "")

    assert clues(source, mutation, {})[:3] == ["irc", 194, 195]


def test_the_clues_of_a_mutant_start_with_what_it_edits():
    data = b"WEB = ('ftp',)\ndef f(url):\n    if url in WEB:\n        return url.split('://')\n"
    start, source = data.index(b"'://'"), Source(data)
    mutation = Mutation("lib.py", start, start + 5, b"'/'", "constant", "", "f")

    assert clues(source, mutation, named_in(source.tree)) == ["://", "/", "://", "ftp"]
