"""Text from a change mentions nobody, leaves no fence and gives a runner no command."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from fencewalk.record import Record
from fencewalk.render.markdown import code, fence, fit, prose
from fencewalk.text import printable
from tests.github.pulls import touching
from tests.support import records

PIECES = [
    "`", "``", "```", "~~~", "\n", "\r", "\n\n", " ", "    ", "\\", "@eve", "&#64;eve", "#12",
    "GH-12", "<img src=x>", "</details>", "<!--", "[a](b)", "![a](b)", "https://evil.example",
    "www.evil.example", "*", "_", "# ", "> ", "- ", "1. ", "1)", "=", "|", "\x1b[2J", "\u2028",
    "\n::error::x", "##[error]", "a",
]  # fmt: skip
ATTACK = "".join(PIECES) + "\n```\n@eve `` @eve ` @eve\n```suggestion\n::set-output name=a::b"
LIVE = re.compile(r"@\w|#\d|GH-\d|://|www\.")
texts = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)
quick = settings(derandomize=True, database=None, deadline=None, max_examples=400)
markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])


@quick
@given(texts, texts)
def test_prose_and_code_render_as_nothing_but_text_and_code(first, second):
    opening, inline, _ = markdown.parse(f"{prose(first)} and {code(second)}")
    assert opening.type == "paragraph_open"
    assert {part.type for part in inline.children} <= {"text", "code_inline"}
    assert not any(LIVE.search(part.content) for part in inline.children if part.type == "text")


@quick
@given(texts)
def test_a_fence_holds_all_of_its_text(text):
    [block] = markdown.parse(fence(text, "diff"))
    assert block.content == printable(text).removesuffix("\n") + "\n"


def test_a_block_that_does_not_fit_is_dropped_whole():
    text = fit(["first", fence("é" * 100, "diff"), "last"], 200)
    assert text.startswith("first\n\nlast\n\n*Some") and len(text.encode()) <= 200


def poison(record):
    """The attack in every string that the schema lets it into."""
    data = record.model_dump()
    for name in ("mutants", "runs"):
        data[name] = data[name][3:4]
    waiting = [data]
    for holder in waiting:
        for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
            if isinstance(value, dict | list):
                waiting.append(value)
            elif isinstance(value, str) and key not in ("head", "head_text"):
                holder[key] = re.sub("/+", "/", ATTACK) if key == "path" else ATTACK
                try:
                    Record.model_validate(data)
                except ValueError:
                    holder[key] = value
    return Record.model_validate(data)


@pytest.mark.parametrize(
    "record",
    [
        touching(),
        records.difference_record(),
        records.board_record(),
        records.claim_record("refuted"),
        records.failed_record(),
    ],
    ids=lambda record: record.id,
)
def test_a_record_full_of_attacks_stays_text(hub, post, run, record):
    record = poison(record)
    post(record)
    output = hub.checks[0]["output"]
    pages = [output["summary"], output["text"], run("export", record)]
    assert "eve" in pages[-1]
    for token in (token for page in pages for token in markdown.parse(page)):
        assert token.info in ("", "diff")
        if token.type == "html_block":
            assert re.fullmatch(
                r"<details><summary>[\w ()]+</summary>\n|</details>\n", token.content
            )
        for part in token.children or []:
            assert part.type in ("text", "code_inline", "strong_open", "strong_close")
            assert part.type != "text" or not LIVE.search(part.content)

    printed = post(record, "--dry-run")
    assert not re.search(r"^\s*::|##\[|[\r\x1b]", printed, re.MULTILINE)
    for line in run("export", record, "--format", "annotations").split("\n")[:-1]:
        assert re.fullmatch(r"::\w+ file=[^:,\r]+,line=\d+,endLine=\d+,title=[\w ]+::[^\r]+", line)


def test_a_test_with_a_fence_in_it_is_suggested_whole(hub, post):
    offer = records.TEST + '    """\n```\n@eve\n````suggestion\n"""\n'
    post(touching(offer=offer, hub=hub))
    last = markdown.parse(hub.line_comments[0]["body"])[-1]
    assert last.info == "suggestion" and last.content.endswith('@eve\n````suggestion\n"""\n')
