"""Records of pull requests that touch a test file, and what GitHub does with a comment."""

import difflib

from markdown_it import MarkdownIt

from fencewalk.record.inputs import FileInfo
from fencewalk.text import split_lines
from tests.support import records
from tests.support.hosts import place

HOST = "tests/test_shipping.py"
OLD_TESTS = """\
from shop.shipping import shipping


def test_small_orders_pay():
    assert shipping(10) == 5
"""
NEW_TESTS = f"""\
{OLD_TESTS}

def test_large_orders_ship_free():
    assert shipping(80) == 0
"""


def hunks(before, after):
    """A file's `patch`, as GitHub's list of a pull request's files gives it."""
    rows = list(difflib.unified_diff(before.split("\n")[:-1], after.split("\n")[:-1], lineterm=""))
    return "\n".join(rows[2:])


def touching(
    after=NEW_TESTS, *, before=OLD_TESTS, offer=records.TEST, path=HOST, beside="", hub=None
):
    record = records.gap_record()
    matcher = difflib.SequenceMatcher(None, split_lines(before), split_lines(after))
    edits = [(start, end) for tag, _, _, start, end in matcher.get_opcodes() if tag != "equal"]
    lines = [line + 1 for start, end in edits for line in range(start, end)]
    file = FileInfo(path=path, status="modified", role="test", lines=lines, head_text=after)
    record.change.files.append(file)
    test = record.findings[0].test
    [placed] = place(f"{path}::{beside}", after, offer)
    test.path, test.id, test.code, test.patch = path, placed.id, placed.code, placed.patch(None)
    if hub:
        hub.patches[path] = hunks(before, after)
    return record


def fences(markdown, language):
    tokens = MarkdownIt().parse(markdown)
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def accept(text, line, body):
    """The file after "Commit suggestion": the fence's lines replace the commented one."""
    [replacement] = fences(body, "suggestion")
    lines = split_lines(text)
    return "".join([*lines[: line - 1], replacement, *lines[line:]])


def write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(text.encode())
