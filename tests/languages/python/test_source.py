import ast
import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.languages.python.source import Source, canary, code_digest


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.text("é\tß\x0c\x85 a", max_size=6),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(
        [(b"", "utf-8"), (codecs.BOM_UTF8, "utf-8"), (b"# coding: latin-1\n", "latin-1")]
    ),
)
def test_a_span_holds_its_node(text, end, form):
    opening, encoding = form
    source = Source(opening + f"'{text}'; target{end}#{text}{end}'{text}'; target".encode(encoding))
    spans = [source.span(node) for node in ast.walk(source.tree) if isinstance(node, ast.Name)]
    assert [source.data[start:stop] for start, stop in spans] == [b"target"] * 2
    assert source.line_at(spans[1][0]) == source.data.count(b"\n") + 1


@pytest.mark.parametrize(
    "data", [b"def f(:", b"x = '\xe9'\n\n\n'\xe9'", b"\0", b"# coding: none\n", b"(" * 500, b"f'{"]
)
def test_whatever_python_refuses_is_a_syntax_error(data):
    with pytest.raises(SyntaxError):
        Source(data)
    assert code_digest(data) is None


def test_a_digest_follows_the_code_and_not_its_layout():
    one = code_digest(b'def f(a):\n    "Doc."\n    return a + 2\n')
    assert one == code_digest(b'\ndef f(a):\n  "Other."\n  return (a  # why\n + (1 + 1))')
    assert one != code_digest(b'def f(a):\n    "Doc."\n    return a + 2.0\n')
    assert code_digest(b"return 1") is None


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"# only a comment",
        b'"Doc."\nfrom __future__ import annotations  # why\nraise SystemExit\n',
        codecs.BOM_UTF8 + b"@missing\nclass A: pass\n",
        b"# coding: latin-1\r\nif '\xe9':\r\n    raise SystemExit\r\n",
    ],
)
def test_a_canary_throws_before_anything_runs(data):
    with pytest.raises(RuntimeError, match="on purpose"):
        exec(compile(canary(data), "a.py", "exec"), {})
