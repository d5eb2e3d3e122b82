from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.text import decode, printable, split_lines

quick = settings(derandomize=True, database=None, max_examples=60, deadline=None)
prose = st.text("ab é—\n\t#", min_size=1).map(lambda text: f"Title {text}")
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])


@quick
@given(prose, encodings, st.sampled_from(["\n", "\r\n", "\r"]))
def test_encoding_and_line_ends_change_nothing(text, encoding, end):
    assert decode(text.replace("\n", end).encode(encoding)) == text


def test_windows_ansi_text_is_read():
    assert decode("café — ok".encode("cp1252")) == "café — ok"


@quick
@given(st.text("a\n\r\f\x85\u2028"))
def test_lines_end_only_where_git_ends_them(text):
    lines = split_lines(text)
    assert "".join(lines) == text
    assert all("\n" not in line[:-1] and line.endswith("\n") for line in lines[:-1])


def test_control_characters_are_spelled_out():
    assert printable("a\x1b[2J\u202eb\r\n\tc\r") == "a\\x1b[2J\\u202eb\n\tc\\r"
