import ast

import pytest

from fencewalk.languages.python.known_bugs import pinned_bugs

HOST = ast.parse("""
@pytest.mark.xfail(reason="irregular")
def test_mouse():
    assert lib.plural("mouse") == Words(1).get("mice")

@pytest.mark.parametrize("word, many", [("cat", "cats"), pytest.param("ox", "oxen", marks=xfail)])
def test_table(word, many):
    assert Words(1).plural(word) == many

class Cases(TestCase):
    @unittest.expectedFailure
    def test_goose(self):
        word = "goose"
        self.assertEqual(plural(word, count=2), "geese")

@pytest.mark.xfail
class TestLatin:
    def test_cactus(self):
        assert plural("cactus") == "cacti"
""")


@pytest.mark.parametrize(
    ("body", "is_pinned"),
    [
        ("assert plural('mouse') == 'mouses'", True),
        ("name = 'ox'; assert lib.plural(name) == 'oxs'", True),
        ("assert plural('goose', 2) == 'gooses'", True),
        ("assert plural(word='cactus') == 'cactuss'", True),
        ("assert plural('goose', 1) == 'goose'", False),
        ("assert Words(1).plural('cat') == 'cats'", False),
        ("assert singular('mouse') == 'mouse'", False),
    ],
)
def test_the_input_of_an_expected_failure_is_not_pinned(body, is_pinned):
    test = ast.parse(f"def test_it():\n    {body}")

    assert bool(list(pinned_bugs(test, HOST))) == is_pinned
