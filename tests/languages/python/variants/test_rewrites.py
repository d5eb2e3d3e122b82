"""Edits of a script that are more than a new value, and mutants of constants."""

import textwrap

import pytest

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.source import Source
from fencewalk.languages.python.variants import environment, rewrites, seeds
from fencewalk.languages.python.variants.calls import Callee
from fencewalk.languages.python.variants.code import read
from fencewalk.languages.python.variants.constants import constant_at
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import changed_functions


def callee_in(source):
    file = ChangedFile("lib.py", "added", before=b"", after=source.encode())
    [(function, around)] = changed_functions(file, Source(file.after)).items()
    return Callee(function, around, "", "lib", {}, {})


def codes(found):
    return [one.code for one in found]


def test_a_script_can_end_at_the_call_whose_result_it_dropped():
    callee = callee_in("def add(self, item): return self")

    assert codes(rewrites.own_results(read("c = C()\nc.add(1)\nc.total()"), callee)) == [
        "c = C()\nc.add(1)"
    ]
    assert codes(rewrites.own_results(read("c = C()\nc.add(1)"), callee)) == []


def test_a_step_is_borrowed_if_the_function_has_a_word_for_it_and_it_needs_no_variable():
    tests = b"def test():\n    mail.attach('a')\n    mail.attach(name)\n    mail.charset = 'x'"
    steps = seeds.TestFile(tests, [], "test_lib.py", lambda path: None).steps
    callee = callee_in("def render(self): return self.attachments")

    found = rewrites.borrowed_steps(read("mail = Mail()\nmail.render()"), callee, steps)

    assert codes(found) == ["mail = Mail()\nmail.attach('a')\nmail.render()"]


def test_an_environment_variable_gets_the_value_that_the_function_looks_for():
    source = "def plain(): return os.environ.get('TERM') == 'dumb' or 'NO_COLOR' in os.environ"
    node = callee_in(source).node

    assert codes(environment.settings(read("plain()"), node, ["monkeypatch"])) == [
        "monkeypatch.setenv('TERM', 'dumb')\nplain()",
        "monkeypatch.setenv('NO_COLOR', '1')\nplain()",
    ]
    [first, _] = codes(environment.settings(read("plain()"), node, []))
    assert first.endswith("with mock.patch.dict(os.environ, {'TERM': 'dumb'}):\n    plain()")


def test_a_data_frame_loses_a_value_before_the_project_gets_it():
    facts = Facts(signatures={"fit": [], "print": None}, columns={"df": ["x"]})

    found = rewrites.missing_cells(read("line = fit(df)\nprint(df)"), facts)

    assert codes(found) == ["df.loc[df.index[0], 'x'] = None\nline = fit(df)\nprint(df)"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("MOST = [5]\ndef f(): return MOST", ([], "MOST", [6])),
        ("class Box(Base):\n    __most: int = 5", (["Box"], "_Box__most", 6)),
        ("MOST = 5\nTWICE = 2 * MOST", None),
        ("MOST = 5\ndef f(most=MOST): ...", None),
        ("@dataclass\nclass Box:\n    most: int = 5", None),
    ],
)
def test_a_constant_is_switched_in_place_unless_loading_has_copied_it(source, expected):
    data = textwrap.dedent(source).encode()
    start = data.index(b"5")

    found = constant_at(Source(data), Mutation("lib.py", start, start + 1, b"6", "constant", ""))

    assert (found and (found.owners, found.attribute, eval(found.code))) == expected


def test_a_key_that_the_function_reads_from_its_options_is_given_to_a_call_that_takes_any():
    callee = callee_in("def page(**options): return options.get('wide', False), other.get('x')")
    facts = Facts(signatures={"page": [{"name": "options", "kind": "VAR_KEYWORD"}]})

    assert codes(rewrites.passing_on(read("page()"), facts, callee)) == ["page(wide=True)"]
