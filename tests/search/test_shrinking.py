import random
from types import SimpleNamespace

import pytest

from fencewalk.languages.variants import Knob, Script
from fencewalk.search.notebook import Variant
from fencewalk.search.shrinking import plainer, shrunk


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ("mysql://host/db?ssl=true", "MYSQL://HOST/DB?SSL=TRUE", "mysql://host/db?ssl=TRUE"),
        ("Visit-time: 0200", "Visit-time: Potter", "Visit-time: unknown"),
        ("a=b; Path=/x", "a=b; Path=/x; Domain=", "a=b; Domain="),
        ("a=b", "a=b ;", "a=b "),
    ],
)
def test_an_edited_string_gets_plainer(old, new, wanted):
    assert wanted in plainer(old, new)


@pytest.mark.parametrize("seed", range(20))
def test_a_plainer_string_is_new_and_holds_nothing_from_elsewhere(seed):
    luck = random.Random(seed)
    old, new = ("".join(luck.choices("ab1 ;,\n=é", k=luck.randrange(30))) for _ in range(2))

    found = plainer(old, new)

    assert len(found) == len(set(found) - {old, new})
    assert set("".join(found).replace("unknown", "")) <= set(old + new)


def test_a_cut_value_is_no_longer_the_real_tests_input_though_a_cut_statement_is():
    script, knob = Script("t", "f([1, 2, 3]); g()"), Knob(2, 11, [1, 2, 3])
    varier = SimpleNamespace(spell=repr, knobs=lambda _: [knob], shortened=lambda _: ["g()"])

    found = {one.script.code: one.is_plain for one in shrunk(varier, Variant(script, script))}

    assert found == {"g()": True, "f([1, 2]); g()": False, "f([2, 3]); g()": False}
