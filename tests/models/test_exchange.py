import json
import subprocess
import sys
from pathlib import Path

import pytest

from fencewalk.errors import BadInput, WaitingForReplies
from fencewalk.models import open_models
from fencewalk.models.catalog import SUPER, SUPER_VL, ULTRA
from fencewalk.record import Record
from tests.support.asking import ask, question
from tests.support.model_server import Raw, answer_exchange, completion, cut_off

THREE = [question(repeat=repeat) for repeat in range(3)]


def wait(folder, *questions, **options):
    with pytest.raises(WaitingForReplies) as caught:
        ask(*questions, exchange=folder, **options)
    return str(caught.value)


def pending(folder, name="requests.jsonl"):
    return [json.loads(line) for line in (folder / name).read_text().splitlines()]


def reply(request, number, model="réel", **options):
    response = {"status_code": 200, "body": completion({"number": number}, model, **options)}
    line = {"custom_id": request["custom_id"], "response": response, "error": None}
    return json.dumps(line, ensure_ascii=False) + "\n"


def test_requests_are_in_the_batch_format_and_nothing_is_sent(server, tmp_path):
    said = []
    message = wait(tmp_path, *THREE, say=said.append)
    lines = pending(tmp_path)
    assert [line["custom_id"][:9] for line in lines] == ["triage-0-", "triage-1-", "triage-2-"]
    assert len({line["custom_id"][9:] for line in lines}) == 1
    for line in lines:
        assert (line["method"], line["url"]) == ("POST", "/v1/chat/completions")
        assert line["body"]["model"] == SUPER_VL
        assert '"required": ["number"]' in line["body"]["messages"][0]["content"]
    assert f"3 requests in {tmp_path}/requests.jsonl" in message
    assert f"{tmp_path}/replies.jsonl" in message
    assert "the diff" in said[0]
    assert server.requests == []


def test_replies_may_come_in_parts_and_out_of_order(tmp_path):
    wait(tmp_path, *THREE)
    first, second, third = pending(tmp_path)
    (tmp_path / "replies-b.jsonl").write_text(reply(third, 2) + reply(first, 0))
    assert "1 request in" in wait(tmp_path, *THREE)
    assert pending(tmp_path) == [second]
    (tmp_path / "replies-b.jsonl").write_text(reply(second, 1, usage=None))
    numbers, record = ask(*THREE, exchange=tmp_path)
    assert (numbers, pending(tmp_path)) == ([0, 1, 2], [])
    assert [
        (call.via, call.model, call.input_tokens, call.cost) for call in record.model_calls
    ] == [
        ("exchange", "réel", 100, None),
        ("exchange", "réel", None, None),
        ("exchange", "réel", 100, None),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
def test_replies_in_any_encoding(tmp_path, encoding, newline):
    wait(tmp_path, *THREE)
    text = "".join(reply(request, 7) for request in pending(tmp_path))
    (tmp_path / "replies.jsonl").write_bytes(text.replace("\n", newline).encode(encoding))
    numbers, record = ask(*THREE, exchange=tmp_path)
    assert (numbers, record.model_calls[0].model) == ([7, 7, 7], "réel")


def test_a_file_that_is_cut_inside_a_character_keeps_its_other_lines(tmp_path):
    wait(tmp_path)
    line = reply(pending(tmp_path)[0], 1).encode()
    (tmp_path / "replies.jsonl").write_bytes(line + line[: line.index(0xC3) + 1])
    assert ask(exchange=tmp_path)[0] == [1]


def test_nebius_gives_the_completion_bare_and_no_discount_is_assumed(tmp_path):
    wait(tmp_path)
    bare = completion({"number": 1}, SUPER, usage=(1000, 1000))
    line = {"custom_id": pending(tmp_path)[0]["custom_id"], "response": bare}
    (tmp_path / "replies.jsonl").write_text(json.dumps(line))
    numbers, record = ask(exchange=tmp_path)
    assert (numbers, record.model_calls[0].cost) == ([1], 0.0012)


def test_lines_that_cannot_be_read_are_named(tmp_path):
    wait(tmp_path, *THREE)
    first, second, third = pending(tmp_path)
    text = reply(first, 0) + reply(second, 1)[:40] + "\n[]\n" + json.dumps(third)
    (tmp_path / "replies.jsonl").write_text(text)
    message = wait(tmp_path, *THREE)
    assert "3 lines" in message
    assert "line 2 of replies.jsonl" in message
    assert pending(tmp_path) == [second, third]


def test_a_failed_request_is_a_loss_until_a_later_reply_replaces_it(tmp_path):
    wait(tmp_path)
    [request] = pending(tmp_path)
    failed = {"custom_id": request["custom_id"], "error": {"message": "batch expired"}}
    (tmp_path / "replies_errors.jsonl").write_text(json.dumps(failed))
    numbers, record = ask(exchange=tmp_path)
    assert numbers == [None]
    assert "batch expired" in record.not_checked[0].text
    (tmp_path / "replies.jsonl").write_text(reply(request, 1) + reply(request, 2))
    assert ask(exchange=tmp_path)[0] == [2]


@pytest.mark.parametrize("status", [404, 409])
def test_a_missing_model_gives_way_and_a_cut_off_one_thinks_no_more(tmp_path, status):
    asked = []
    for answer in (lambda _: Raw(status, {}), cut_off, lambda _: {"number": 1}):
        wait(tmp_path)
        asked += answer_exchange(tmp_path, answer)
    assert [(request.model, request.thinks) for request in asked] == [
        (SUPER_VL, True),
        (SUPER, True),
        (SUPER, False),
    ]
    numbers, record = ask(exchange=tmp_path)
    assert (numbers, len(record.model_calls), record.not_checked) == ([1], 2, [])


def test_later_questions_go_to_a_long_thinker_without_thinking(tmp_path):
    def review():
        models = open_models(Record(id="review", title="", created=""), exchange=tmp_path)
        return [models.ask([question(text)])[0].value.number for text in ("First?", "Second?")]

    asked = []
    for _ in range(3):
        with pytest.raises(WaitingForReplies):
            review()
        asked += answer_exchange(tmp_path, lambda r: cut_off(r) if r.thinks else {"number": 1})
    assert [request.thinks for request in asked] == [True, False, False]
    assert review() == [1, 1]


def test_a_reply_without_thinking_is_found_before_the_long_thinker_is_known(tmp_path):
    wait(tmp_path, question("Second?"))
    answer_exchange(tmp_path, cut_off)
    for _ in range(2):
        wait(tmp_path, question("First?"), question("Second?"))
        [asked] = answer_exchange(tmp_path, lambda _: {"number": 1})
        assert not asked.thinks
    assert ask(question("First?"), question("Second?"), exchange=tmp_path)[0] == [1, 1]


def test_a_batch_that_was_refused_in_plain_text_is_quoted_and_not_waited_for(tmp_path):
    wait(tmp_path)
    (tmp_path / "replies-errors.jsonl").write_text("This model is not enabled for batches\n")
    with pytest.raises(BadInput, match=r"replies-errors.*not enabled for batches.*FENCEWALK_MODEL"):
        ask(exchange=tmp_path)
    answer_exchange(tmp_path, lambda _: {"number": 1})
    assert ask(exchange=tmp_path)[0] == [1]


def test_no_file_that_we_write_holds_a_secret(tmp_path):
    secret = question("Is swordfish right?")
    options = {"redact": lambda text: text.replace("swordfish", "<PASSWORD>")}
    wait(tmp_path, secret, **options)
    [asked] = answer_exchange(tmp_path, lambda _: {"number": 1, "why": "swordfish"})
    numbers, record = ask(secret, exchange=tmp_path, **options)
    assert numbers == [1]
    assert "swordfish" not in f"{asked}{record}{(tmp_path / 'answered.jsonl').read_text()}"


def test_each_model_gets_a_file_of_its_own(tmp_path):
    assert "by-model" in wait(tmp_path, question(), question(role="write"))
    files = sorted((tmp_path / "by-model").iterdir())
    models = [[line["body"]["model"] for line in pending(tmp_path, file)] for file in files]
    assert models == [[ULTRA], [SUPER_VL]]
    answer_exchange(tmp_path, lambda _: {"number": 1})
    assert ask(exchange=tmp_path)[0] == [1]
    assert not (tmp_path / "by-model").exists()


def test_reviews_in_several_processes_merge_their_requests(tmp_path):
    code = (
        "import contextlib, pathlib, sys\n"
        "from tests.support.asking import ask, question\n"
        "from fencewalk.errors import WaitingForReplies\n"
        "for n in range(10):\n"
        "    with contextlib.suppress(WaitingForReplies):\n"
        "        own = question(sys.argv[2], repeat=n)\n"
        "        ask(question('shared'), own, exchange=pathlib.Path(sys.argv[1]))"
    )
    root = Path(__file__).parents[2]
    reviews = [subprocess.Popen([sys.executable, "-c", code, tmp_path, n], cwd=root) for n in "abc"]
    assert [review.wait() for review in reviews] == [0, 0, 0]
    assert len(pending(tmp_path)) == 31


def test_the_budget_limits_what_is_queued(tmp_path):
    wait(tmp_path, *THREE, model_tokens=25_000)
    assert len(pending(tmp_path)) == 2


def test_a_file_is_no_exchange(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="--exchange"):
        ask(exchange=tmp_path / "file")
