import random

import pytest

from fencewalk.languages.variants import Knob, Pattern
from fencewalk.search.hints import Hints, Vocabulary, distinct, words_of
from fencewalk.search.shrinking import shorter_strings
from fencewalk.search.values import variations

CHARACTERS = "ab Z09,;=-_/\\\n\r\t'\"{}()[]%é\u00a0\u0663\U0001f600"


def others(value, name="size", likely=(), seed=0, **hints):
    knob = Knob(0, 1, value, name, likely=likely)
    return [one.value for one in variations(knob, Hints(**hints), random.Random(seed))]


def any_value(luck, depth=0):
    size = luck.choice((0, 1, 2, 5))
    makers = [
        lambda: luck.choice((None, True, False, 0, -1, 7, 10**30, 0.0, -2.5, 1e-300)),
        lambda: "".join(luck.choices(CHARACTERS, k=size * size)),
        lambda: luck.randbytes(size),
        lambda: [any_value(luck, depth + 1) for _ in range(size)],
        lambda: tuple(any_value(luck, depth + 1) for _ in range(size)),
        lambda: {any_value(luck, 2): any_value(luck, depth + 1) for _ in range(size)},
    ]
    return luck.choice(makers[: 3 if depth > 1 else None])()


@pytest.mark.parametrize(
    ("value", "hints", "wanted"),
    [
        (True, {}, [False]),
        (7, {}, [0, 6, 8]),
        (90, {"compared": [(90, 50)]}, [49, 50, 51]),
        (90, {"constants": [50]}, [50]),
        # The function compared its product with another number, or its sum.
        (10, {"compared": [(20, 100)]}, [50, 90]),
        ("abc", {}, ["", "ABC", " abc"]),
        ("abc", {"compared": [(3, 12)]}, ["a" * 12, "a" * 13]),
        ("mode=fast", {"compared": [("fast", "slow")]}, ["mode=slow"]),
        ("page 7", {"compared": [(7, 31)]}, ["page 31", "page 32"]),
        ("http://a.org/x", {}, ["http://user:pass@a.org/x", "http://a.org:8080/x"]),
        ("docs/a.txt", {}, ["./docs/a.txt", "docs/a", "docs/my a.txt"]),
        ("2020-01-01T10:00:00", {}, ["2020-01-01T10:00:00.050", "2020-01-01T10:00:00Z"]),
        ("<a>text</a>", {}, ["<a> text </a>", "<a>text</café>"]),
        ("BEGIN; x", {"constants": ["begin"]}, ["BEGIN other; x"]),
        ("secret", {"constants": [Pattern(r"\$\w+")]}, ["sec$ret"]),
        ([1], {"words": frozenset(["isinstance"])}, [(1,)]),
        ("'%s' % x", {}, ["name % x", "1 % x"]),
        ("a\nb", {}, ["a\r\nb"]),
        ("abc", {"borrowed": ["from another test"]}, ["from another test"]),
        (b"abc", {}, [b"", b"ABC"]),
        ([1, 2], {}, [[], [1], [2, 1], [1, 2, 2]]),
        ((1, 2), {}, [(), (2, 1)]),
        ({"a": 1, "b": 2}, {}, [{}, {"a": 1}, {"b": 2}]),
        ({"a": 1}, {"constants": ["strict"]}, [{"a": 1, "strict": False}]),
        (None, {"likely": (["a"],)}, [["a"]]),
    ],
)
def test_a_value_is_varied_to_its_edges_and_to_what_the_code_looks_for(value, hints, wanted):
    found = list(map(repr, others(value, **hints)))

    assert [one for one in wanted if repr(one) not in found] == []


def test_a_negative_number_is_less_natural_unless_the_code_deals_in_them():
    def cost(**hints):
        found = variations(Knob(0, 1, 5), Hints(**hints), random.Random(0))
        return next(one.cost for one in found if one.value == -5)

    assert cost() > cost(constants=[-100])


@pytest.mark.parametrize("seed", range(60))
def test_any_value_gives_other_values_each_once_and_the_same_every_time(seed):
    luck = random.Random(seed)
    value, constants = any_value(luck), [any_value(luck, 2) for _ in range(6)]
    hints = {
        "constants": [*constants, Pattern(r"\w+(,\d)?")],
        "compared": list(zip(constants, constants[::-1], strict=True)),
        "borrowed": [any_value(luck) for _ in range(3)],
        "received": {one for one in constants if isinstance(one, str | float)},
    }
    before = repr(value)
    found = list(map(repr, others(value, seed=seed, **hints)))

    assert found and before not in found and len(set(found)) == len(found)
    assert found == list(map(repr, others(value, seed=seed, **hints)))
    assert repr(value) == before


@pytest.mark.parametrize("seed", range(20))
def test_a_shorter_string_only_leaves_something_out(seed):
    text = "".join(random.Random(seed).choices("abc \n", k=60))
    found = list(shorter_strings(text))

    assert found
    for shorter in found:
        rest = iter(text)
        assert len(shorter) < len(text) and all(one in rest for one in shorter)


def test_one_and_true_are_two_values():
    assert list(map(repr, distinct([1, True, 1, [1], [1]]))) == ["1", "True", "[1]"]


@pytest.mark.parametrize("name", ["max_url_len", "maxURLLen", "MaxUrlLen", "__MAX_URL_LEN"])
def test_a_name_has_the_same_words_in_every_style(name):
    assert words_of(name) == ["max", "url", "len"]


def test_nan_is_one_word():
    assert words_of("isNaN") == ["is", "nan"]


def test_a_value_is_borrowed_by_its_name_or_by_a_string_that_two_names_share():
    vocabulary = Vocabulary()
    vocabulary.add([("url", "http://a"), ("url", "http://b"), ("size", 3), ("size", 3)])

    assert vocabulary.given_to("size", 9) == [3]
    assert vocabulary.given_to("link", "http://a") == ["http://a", "http://b"]
    assert vocabulary.given_to("link", "other") == []
