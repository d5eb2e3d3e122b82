"""A test that differs from one of the file's only in its values becomes a case of that test."""

import ast
import random
import subprocess

import pytest

from fencewalk.languages.host import files_with
from tests.support.hosts import host_of

FILE = '''\
import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a b", "a-b"),
        # Already one.
        ("a-b", "a-b"),
    ],
)
def test_slug(text, expected):
    result = slug(text)
    assert result == expected


@pytest.mark.parametrize("text", ["?", "!"])
def test_refused(text):
    """Nothing is left of these."""
    with pytest.raises(ValueError):
        slug(text)


@pytest.mark.parametrize("n", [pytest.param(1, id="a b")])
def test_label(n):
    assert label(n)


@pytest.mark.parametrize("size", [1, 2], ids=["one", "two"])
def test_fits(size):
    assert fits(size)


def test_cart():
    cart = Cart("tea")
    assert cart.size == 1
    cart.clear()
    assert cart.size == 0


def test_price():
    assert price(2) > 0
    assert price(0) == 0


def test_errors():
    with pytest.raises(KeyError):
        find("a")
    pytest.raises(KeyError, find, "b")
    pytest.raises(KeyError, find, "c")  # Kept.


def test_half():
    assert half(2) == 1
    assert half(4) == 2
    assert half(6) == 3
'''


def folded(beside, body, others=()):
    host = host_of(f"t.py::{beside}", FILE)
    code = "def test_is_new():\n    # Why.\n    " + body.replace("\n", "\n    ")
    return host.fold(host.laid_out(host.split(code)), others)


@pytest.mark.parametrize(
    ("beside", "body", "old", "added"),
    [
        ("test_slug", "assert slug('A') == 'a'", '("a-b", "a-b"),\n', '        ("A", "a"),\n'),
        ("test_slug", "with pytest.raises(ValueError):\n    slug('')", '"!"', ', ""'),
        ("test_label", "assert label(9)", '"a b")', ', pytest.param(9, id="is new")'),
        (
            "test_cart",
            "cart = Cart('tea')\nassert cart.total == 3",
            "size == 1\n",
            "    assert cart.total == 3\n",
        ),
        ("test_price", "assert price(2) == 6", "price(2) > 0\n", "    assert price(2) == 6\n"),
        ("test_half", "assert half(3) == 1", "== 3\n", "    assert half(3) == 1\n"),
    ],
    ids=[
        "a row",
        "another test's row",
        "a row with an id",
        "a missing check",
        "a loose one",
        "a list of cases",
    ],
)
def test_it_takes_the_form_of_the_cases_around_it(beside, body, old, added):
    [text] = files_with([folded(beside, body)]).values()

    assert text.decode() == FILE.replace(old, old + added)


@pytest.mark.parametrize(
    ("key", "old"),
    [
        ("a", 'with pytest.raises(KeyError):\n        find("a")'),
        ("b", 'pytest.raises(KeyError, find, "b")'),
    ],
)
def test_a_closer_check_of_an_error_takes_the_place_of_the_loose_one(key, old):
    new = f'with pytest.raises(KeyError, match="no key"):\n    find("{key}")'

    [text] = files_with([folded("test_errors", new)]).values()

    added = new.replace("\n", "\n    ")
    assert text.decode() == FILE.replace(old, added)


@pytest.mark.parametrize(
    ("beside", "body"),
    [
        ("test_errors", "with pytest.raises(KeyError, match='no'):\n    find('c')"),
        ("test_slug", "assert slug('A', limit=1) == 'a'"),
        ("test_slug", "with pytest.raises(TypeError):\n    slug(1)"),
        ("test_fits", "assert fits(3)"),
        ("test_price", "assert price(5) == 15"),
        ("test_cart", "cart = Cart('rice')\nassert cart.total == 3"),
        ("test_cart", "cart = Cart('tea')\nassert cart.without('tea') == []"),
    ],
    ids=[
        "a comment would be lost",
        "another argument",
        "another error",
        "listed ids",
        "few cases",
        "another set-up",
        "a new input",
    ],
)
def test_any_other_stays_a_test_of_its_own(beside, body):
    assert folded(beside, body) is None


def test_a_table_that_outgrows_its_line_gets_a_line_for_each_row():
    long = f'"{"a" * 60}"'
    text = f'@parametrize(\n    "x",\n    [{long}, "b"],\n)\ndef test_it(x):\n    assert f(x)\n'
    host = host_of("t.py::test_it", text)

    placed = host.fold(host.split(f'def test_new():\n    assert f("{"c" * 20}")'), [])

    rows = "".join(f"        {one},\n" for one in (long, '"b"', f'"{"c" * 20}"'))
    assert f"    [\n{rows}    ],\n)" in files_with([placed])["t.py"].decode()


@pytest.mark.parametrize("seed", range(3))
def test_git_applies_the_rows_in_any_order(tmp_path, seed):
    luck, placed = random.Random(seed), []
    texts = luck.sample(["", "'", '"', "\n", "é", "#", "a, b", "]"], 4)
    for text in texts:
        placed.append(folded("test_slug", f"assert slug({text!r}) == 'x'", placed))
    (tmp_path / "t.py").write_text(FILE)
    for one in luck.sample(placed, len(placed)):
        subprocess.run(["git", "apply"], cwd=tmp_path, input=one.patch(None).encode(), check=True)

    mark = ast.parse((tmp_path / "t.py").read_bytes()).body[1].decorator_list[0]
    assert sorted(text for text, _ in ast.literal_eval(mark.args[1])) == sorted(
        ["a b", "a-b", *texts]
    )
