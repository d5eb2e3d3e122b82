"""Edits of a script that are more than a new value, and mutants of constants."""

import textwrap

import pytest

from fencewalk.change.change import ChangedFile
from fencewalk.languages.interface import Mutation
from fencewalk.languages.python.source import Source
from fencewalk.languages.python.variants import rewrites, seeds
from fencewalk.languages.python.variants.calls import Callee
from fencewalk.languages.python.variants.code import read
from fencewalk.languages.python.variants.constants import constant_at
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import changed_functions
from fencewalk.languages.python.variants.settings import Setting, lookups, with_settings
from tests.support.seeds import seed_of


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


@pytest.mark.parametrize(("asks", "edits"), [("is None", ["box.size = None"]), ("> 0", [])])
def test_an_object_gives_way_to_none_where_the_function_asks_about_that(asks, edits):
    callee = callee_in(f"@size.setter\ndef size(self, value): return value {asks}")

    assert codes(rewrites.missing_objects(read("box.size = Size(1)"), Facts(), callee)) == edits


@pytest.mark.parametrize(
    ("names", "edits"), [("old new", ["diff(b, a)"]), ("url1 url2", ["diff(b, a)"]), ("a size", [])]
)
def test_two_arguments_of_a_kind_change_places(names, edits):
    signature = [
        {"name": name, "kind": "POSITIONAL_OR_KEYWORD", "is_optional": False, "members": []}
        for name in names.split()
    ]

    assert codes(rewrites.rewrites(read("diff(a, b)"), Facts({"diff": signature}), str)) == edits


def test_a_step_is_borrowed_if_the_function_has_a_word_for_it_and_it_needs_no_variable():
    tests = b"def test():\n    mail.attach('a')\n    mail.attach(name)\n    mail.charset = 'x'"
    steps = seeds.TestFile(tests, [], "test_lib.py", lambda path: None).steps
    callee = callee_in("def render(self): return self.attachments")

    found = rewrites.borrowed_steps(read("mail = Mail()\nmail.render()"), callee, steps)

    assert codes(found) == ["mail = Mail()\nmail.attach('a')\nmail.render()"]


PLAIN = "def plain(**options): return os.environ.get('TERM') == 'dumb' or app.config['WIDE']"
SEEDS = {
    "bare": seed_of("def test_it(): pass"),
    "monkeypatch": seed_of("def test_it(monkeypatch): pass"),
    "own": seed_of("@fixture\ndef app(): return App()\ndef test_it(app): pass"),
    "shared": seed_of("@fixture(scope='module')\ndef app(): return App()\ndef test_it(app): pass"),
}
TERM, WIDE = Setting("os.environ", "TERM", "None"), Setting("app.config", "WIDE", "False")


@pytest.mark.parametrize(
    ("setting", "seed", "code", "ending"),
    [
        (TERM, "monkeypatch", "plain()", "monkeypatch.setenv('TERM', 'dumb')\nplain()"),
        (TERM, "bare", "plain()", "mock.patch.dict(os.environ, {'TERM': 'dumb'}):\n    plain()"),
        (WIDE, "bare", "app = App()\nplain()", "app = App()\napp.config['WIDE'] = True\nplain()"),
        (WIDE, "own", "plain()", "app.config['WIDE'] = True\nplain()"),
        (WIDE, "shared", "plain()", "mock.patch.dict(app.config, {'WIDE': True}):\n    plain()"),
        (Setting("settings", "ROWS", "5"), "bare", "plain()", "_settings(ROWS=6):\n    plain()"),
        (Setting("**", "wide", "False"), "bare", "plain()", "plain(wide=True)"),
        (Setting("options=", "wide", "True"), "bare", "plain()", "plain(options={'wide': False})"),
    ],
)
def test_a_setting_gets_another_value_in_a_way_that_no_other_test_feels(
    setting, seed, code, ending
):
    takes = [
        {"name": "options", "kind": "KEYWORD_ONLY", "is_optional": True},
        {"name": "rest", "kind": "VAR_KEYWORD", "is_optional": False},
    ]
    facts = Facts(signatures={"plain": takes})

    [edited] = codes(with_settings(read(code), facts, callee_in(PLAIN), SEEDS[seed], [setting]))

    assert edited.endswith(ending)


def test_only_a_lookup_that_does_nothing_else_is_evaluated_again():
    source = "def f(): return config.get(key.upper(), make()), queue().get('a'), settings.ROWS"

    assert lookups(callee_in(source).node) == [
        ("config", "(config, key.upper(), None)"),
        ("settings", "(settings, 'ROWS', None)"),
    ]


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
