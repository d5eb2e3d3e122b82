import random

import pytest

from fencewalk.languages.variants import Pattern
from fencewalk.search.aimed import Aim
from fencewalk.search.hints import Hints, Vocabulary


@pytest.mark.parametrize(
    ("value", "known", "wanted"),
    [
        ("role=admin,x=1", {"compared": [("admin", "admin")]}, "role=other,x=1"),
        ("role=guest,x=1", {"compared": [("guest", "admin")]}, "role=admin,x=1"),
        (b"GET /", {"compared": [(ord("G"), ord("!"))]}, b"!ET /"),
        (b"\0\5\6data", {"compared": [(6, 5)]}, b"\0\5\5data"),
        ("é!", {"compared": [(ord("é"), 0xFFFF)]}, "\U00010000!"),
        ("abc", {"compared": [(3, 8)]}, "aaaaaaaa"),
        ([1, 2], {"compared": [(2, 3)]}, [1, 2, 1]),
        ("0 0 * * */2", {"operands": [2]}, "0 0 * * */3"),
        ("http://a.org", {"clues": ["ftp"]}, "ftp://a.org"),
        (":title: A", {"clues": [Pattern(r":\w+:"), Pattern(r":\w*:")]}, "::"),
        ("Args\nx : int", {"clues": [","]}, "Args\nx, other : int"),
        (["-c", "1"], {"clues": ["--strict"]}, ["--strict", "-c", "1"]),
        ("0 0 * * *", {"names": frozenset({"seconds_first"})}, "59 0 0 * * *"),
    ],
)
def test_a_string_is_varied_by_what_the_line_compared_held_and_names(value, known, wanted):
    vocabulary = Vocabulary()
    vocabulary.add_script([("expression", "59 0 0 * * *"), ("seconds_first", True)])
    known = {"clues": [], "names": frozenset(), "compared": [], "operands": []} | known
    aim = Aim(Hints(), vocabulary=vocabulary, luck=random.Random(0), **known)

    assert wanted in [one.value for one in aim.variations(value)]
