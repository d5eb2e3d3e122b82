import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from openai.types.chat import ChatCompletion
from pydantic import BaseModel

from fencewalk.models.prompts import fence
from fencewalk.models.questions import parse_reply, read_completion

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
tricky_text = st.lists(
    st.sampled_from(["`", "```", "\n", "{", '"', "</think>", "<think>", "\\", "é", "a", "~~~"])
).map("".join)


class Reply(BaseModel):
    text: str
    parts: list["Reply"] = []


@seeded
@given(
    tricky_text,
    st.sampled_from(
        [
            "%s",
            "```json\n%s\n```",
            "Sure {of course}: %s Anything else?",
            '<think>Perhaps {"text": "draft"}</think>\n%s',
            'Perhaps {"text": "draft"}\n</think>\n%s',
            'The format is {"type": "object"}, so: %s',
        ]
    ),
)
def test_the_object_is_found_whatever_surrounds_it(text, frame):
    assert parse_reply(frame % json.dumps({"text": text}), Reply).text == text


def test_no_part_of_half_a_reply_passes_for_the_whole():
    whole = json.dumps({"parts": [{"text": "inner"}, {"text": "second"}], "text": "outer"})
    for length in range(len(whole)):
        with pytest.raises(ValueError, match="reply"):
            parse_reply(whole[:length], Reply)


def test_raw_line_breaks_and_half_characters_are_mended():
    assert parse_reply('{"text": "a\nb \\ud83d"}', Reply).text == "a\nb ?"


@pytest.mark.parametrize(
    "text", ['{"a":' * 100_000, '{"text": ' + "9" * 9000 + "}", "{" * 10**6], ids=len
)
def test_monstrous_replies_are_refused(text):
    with pytest.raises(ValueError, match="reply"):
        parse_reply(text, Reply)


FIELDS = st.sampled_from(["choices", "message", "content", "usage", "prompt_tokens", "error"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(FIELDS, inner, max_size=3),
)


@seeded
@given(JSON, JSON)
def test_any_shape_of_body_reads_as_a_completion(content, usage):
    for choices in (content, [{"message": {"content": content}}]):
        reply = ChatCompletion.model_construct(choices=choices, usage=usage, error=usage)
        completion = read_completion(reply, "asked", str)
        assert (completion.model, type(completion.text)) == ("asked", str)
        assert completion.input_tokens is None or completion.input_tokens >= 0


@seeded
@given(tricky_text)
def test_nothing_closes_a_fence(text):
    [block] = MarkdownIt().parse(fence(text))
    assert block.content.rstrip("\n") == text.rstrip("\n")
