import re
from html import unescape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.site.code import highlight, highlight_edit
from fencewalk.site.prose import clip, inline, markdown, seconds
from fencewalk.text import printable
from tests.support.pages import Page

PIECES = [*"ab1 \t\n\r\f\"'`#/*\\(){}<>=&$é\ufeff\u2028", '"""', "def ", "f'", "if "]
code = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def plain(html):
    return unescape(re.sub("<[^>]+>", "", html))


def marked(lines):
    return [plain(mark) for line in lines for mark in re.findall("<mark>(.*?)</mark>", line)]


@pytest.mark.parametrize(
    ("before", "after", "old", "new"),
    [
        ("if a >= 50:", "if a > 50:", [">="], [">"]),
        ("x = 100", "x = 101", ["100"], ["101"]),
        ("x = 1", "x = -1", [], ["-"]),
        ("if a < b:", "if not (a < b):", [], ["not (", ")"]),
        ("return abs(x)", "return x", ["abs(", ")"], []),
        ("f(a, b=1)", "f(a)", [", b=1"], []),
        ("save(user)", "pass", ["save(user)"], ["pass"]),
        ("é = 'é' + b", "é = 'é' - b", ["+"], ["-"]),
        ("f(\n  a,\n  b,\n)", "f(\n  a,\n  None,\n)", ["b"], ["None"]),
        ("if a and b:", "if a or b:", ["and"], ["or"]),
        ("if is_a(x):", "if False:", ["is_a(x)"], ["False"]),
    ],
)
def test_exactly_what_changed_is_marked(before, after, old, new):
    assert list(map(marked, highlight_edit(before, after, "a.py"))) == [old, new]


def test_an_edit_loses_only_the_indent_that_both_versions_share():
    before, after = highlight_edit("    if a:\n        b\n", "        b\n", "a.py")
    assert ([*map(plain, before)], [*map(plain, after)]) == (["if a:", "    b"], ["    b"])


def test_an_edit_in_a_long_statement_keeps_only_its_neighbours():
    before = "\n".join("abcdefghi")
    _, after = highlight_edit(before, before.replace("e", "x"), "a.py")
    assert [*map(plain, after)] == ["⋯", "d", "x", "f", "⋯"]


@seeded
@given(code, st.sampled_from(["a.py", "a.js", "a.ts", "diff", "a.txt"]))
def test_colouring_keeps_every_character_on_its_line(text, kind):
    assert [*map(plain, highlight(text, kind))] == printable(text).removesuffix("\n").split("\n")


@seeded
@given(code, code)
def test_what_is_not_marked_is_the_same_in_both_versions(before, after):
    old, new = (
        plain(re.sub("<mark>.*?</mark>", "", "".join(lines)))
        for lines in highlight_edit(before, after, "a.py")
    )
    assert old == new


def test_a_string_that_spans_lines_is_coloured_on_each():
    assert all('class="s"' in line for line in highlight('"""one\ntwo"""', "a.py"))


@pytest.mark.parametrize(
    "text",
    [
        "[a](javascript:alert(1))",
        "[a](JaVa&#x73;cript:alert(1))",
        "[a](data:text/html,x)",
        "[a](//example.invalid)",
        "[a](../other.html)",
        "<vbscript:x>",
        "![a](https://example.invalid/a.png)",
        "<a href='https://example.invalid'>a</a>",
        '```"><a href=x>\n<a href=x>\n```',
    ],
)
def test_markdown_drops_unsafe_links_images_and_html(text):
    assert Page(str(markdown(text))).values("href", "src") == []


def test_markdown_keeps_web_links_and_flattens_headings():
    page = Page(str(markdown("# Title\n[a](https://example.invalid/a)")))
    assert page.values("href") == ["https://example.invalid/a"]
    assert [tag for tag, _ in page.tags] == ["p", "strong", "p", "a"]


def test_a_sentence_has_only_code_as_markup():
    assert inline("`a < b` is __not__ `` `x` ``") == (
        "<code>a &lt; b</code> is __not__ <code>`x`</code>"
    )


def test_clipping_says_how_much_it_left_out():
    assert clip("abcdef", 6) == "abcdef"
    assert clip("abcdefg", 4) == "ab\n[… 3 more characters in the record …]\nfg"


def test_durations():
    shown = [seconds(duration).replace("\xa0", " ") for duration in (0.042, 12.34, 119.7)]
    assert shown == ["0.04 s", "12.3 s", "2 min 0 s"]
