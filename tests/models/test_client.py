"""The real client, over HTTP, against the stand-in."""

import itertools
import json
import subprocess
import sys
import threading
import time
import zlib

import pytest

from fencewalk.models import open_models
from fencewalk.models.catalog import LIGHTNING, SUPER, SUPER_VL, ULTRA, Server
from fencewalk.record import Record
from fencewalk.record.record import to_json
from tests.support.asking import Number, ask, question
from tests.support.model_server import KEY, SILENCE, ModelServer, Raw, completion, cut_off, error

ONE = {"number": 1}


@pytest.fixture
def at_nebius_prices(monkeypatch):
    monkeypatch.setattr(Server, "is_nebius", True)


def test_the_record_holds_the_call(server, at_nebius_prices):
    server.on("triage", Raw(200, completion(ONE, SUPER_VL, usage=(1000, 2000))))
    numbers, record = ask()
    [call] = record.model_calls
    assert numbers == [1]
    assert (call.role, call.model, call.via) == ("triage", SUPER_VL, "api")
    assert (call.prompt, call.reply) == (server.requests[0].prompt, '{"number": 1}')
    assert (call.input_tokens, call.output_tokens, call.cost) == (1000, 2000, 0.0021)
    assert json.dumps(Number.model_json_schema()) in call.prompt
    assert record.not_checked == []


def test_another_servers_price_is_unknown(server):
    server.on("triage", ONE)
    assert ask()[1].model_calls[0].cost is None


def test_each_role_has_its_model_and_only_the_proposer_does_not_think(server):
    ask(*(question(role=role) for role in ("propose", "triage", "write")))
    assert {r.role: (r.model, r.body.get("chat_template_kwargs")) for r in server.requests} == {
        "propose": (LIGHTNING, {"enable_thinking": False}),
        "triage": (SUPER_VL, None),
        "write": (ULTRA, {"medium_effort": True}),
    }


def test_calls_run_side_by_side_and_answers_keep_their_order(server):
    together = threading.Barrier(4, timeout=60)
    server.on("triage", lambda request: (together.wait(), {"number": request.repeat})[1])
    assert ask(*(question(repeat=repeat) for repeat in range(4)))[0] == [0, 1, 2, 3]


FAILURES = {
    "prose": ("I think the number is one.", "not the JSON object"),
    "nothing": ("", "empty"),
    "null": (Raw(200, completion(None)), "empty"),
    "half a reply": ('{"number": ', "not the JSON object"),
    "the wrong type": ({"number": "many"}, "did not fit its format"),
    "cut off": (Raw(200, completion(ONE, finish_reason="length")), "cut off"),
    "endless thinking": ('<think>Maybe {"number": 1}', "empty"),
    "HTML": (Raw(200, b"<html>Log in</html>", {"Content-Type": "text/html"}), "no chat completion"),
    "an empty body": (Raw(200, b""), "no chat completion"),
    "a list": (Raw(200, b"[[]]"), "no chat completion"),
    "an error in a 200": (Raw(200, {"error": {"message": "upstream down"}}), "upstream down"),
    "half a body": (Raw(200, b'{"cho', {"Content-Length": "900"}), "broke off"),
    "a body that is not gzip": (Raw(200, b"x", {"Content-Encoding": "gzip"}), "broke off"),
    "an endless body": (Raw(200, itertools.repeat(b" " * 65536)), "too long"),
    "400": (error(400, "prompt too long"), "prompt too long"),
    "404": (error(404), "no such model"),
    "429": (error(429), "rate limit"),
    "502": (Raw(502, b"<html>Bad gateway</html>"), "HTTP 502"),
    "a key in an error": (error(500, f"{'.' * 190}{KEY}"), "HTTP 500"),
    "a key in a reply": (f"Your key is {KEY}", "not the JSON object"),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_costs_only_its_own_call(server, failure):
    reply, reason = FAILURES[failure]
    server.on(None, ONE)
    server.on("propose", reply)
    record = Record(id="review", title="", created="")
    [lost] = open_models(record).ask([question(role="propose")])
    assert lost.value is None
    assert reason in lost.error
    assert record.model_calls[0].error == lost.error
    [note] = record.not_checked
    assert "more mutants" in note.text
    assert reason in note.text
    assert KEY[:8].encode() not in to_json(record)
    assert ask(question(role="propose"), question(role="write"))[0] == [None, 1]


def trickle():
    while True:
        time.sleep(0.05)
        yield b" "


@pytest.mark.parametrize("reply", [SILENCE, Raw(200, trickle())], ids=["silence", "trickle"])
def test_a_model_that_never_answers_is_not_waited_for(server, monkeypatch, reply):
    monkeypatch.setenv("FENCEWALK_MODEL_TIMEOUT", "1")
    server.on("triage", reply)
    numbers, record = ask()
    assert numbers == [None]
    assert "no reply came in 1 s" in record.not_checked[0].text
    assert len(server.requests) <= 1


@pytest.mark.parametrize(("status", "reason"), [(401, "refused the key"), (402, "no credit")])
def test_a_refused_account_is_asked_once_and_noted_once(server, monkeypatch, status, reason):
    monkeypatch.setenv("FENCEWALK_MODEL_JOBS", "1")
    server.on(None, error(status, f"key {KEY[:12]}***" if status == 401 else "top up"))
    numbers, record = ask(*(question(repeat=repeat) for repeat in range(3)))
    [note] = record.not_checked
    assert (numbers, len(server.requests)) == ([None] * 3, 1)
    assert note.text.startswith("3 requests")
    assert reason in note.text
    assert KEY[:12].encode() not in to_json(record)


def test_a_server_that_is_gone_is_a_note(monkeypatch, server):
    with ModelServer() as gone:
        gone.use(monkeypatch)
    numbers, record = ask()
    assert numbers == [None]
    assert "connection" in record.not_checked[0].text


@pytest.mark.parametrize("state", ["missing", "stopped"])
def test_a_model_that_is_not_served_is_asked_once_and_gives_way(server, monkeypatch, state):
    monkeypatch.setenv("FENCEWALK_MODEL_JOBS", "1")
    getattr(server, state).add(SUPER_VL)
    server.on("triage", ONE)
    _, record = ask(question(), question(repeat=1))
    assert [request.model for request in server.requests] == [SUPER_VL, SUPER, SUPER]
    assert [call.model for call in record.model_calls] == [SUPER, SUPER]


def test_a_cut_off_reply_is_asked_once_more_and_the_model_thinks_no_more(
    server, monkeypatch, tmp_path
):
    monkeypatch.setenv("FENCEWALK_MODEL_JOBS", "1")
    server.long_thinkers = {SUPER_VL}
    server.on(None, ONE)
    questions = [question(), question(repeat=1), question(role="write")]
    for _ in range(2):  # The second review pays for nothing.
        numbers, record = ask(*questions, cache=tmp_path)
        assert (numbers, record.not_checked) == ([1, 1, 1], [])
        assert [call.output_tokens for call in record.model_calls] == [12_000, 20, 20, 20]
        assert [(request.model, request.thinks) for request in server.requests] == [
            (SUPER_VL, True),
            (SUPER_VL, False),
            (ULTRA, True),
            (SUPER_VL, False),
        ]


def test_a_reply_that_is_cut_off_twice_is_lost(server):
    server.on(None, cut_off)
    numbers, record = ask()
    [note] = record.not_checked
    assert (numbers, len(server.requests), len(record.model_calls)) == ([None], 2, 2)
    assert note.text.startswith("1 request")


def test_the_second_ask_must_fit_the_budget_too(server):
    server.long_thinkers = {SUPER_VL}
    numbers, record = ask(model_tokens=20_000)
    assert (numbers, len(server.requests)) == ([None], 1)
    assert "--model-tokens" in record.not_checked[0].text


def test_nvidias_catalog_gets_its_own_switch(server, monkeypatch):
    monkeypatch.setattr(Server, "host", "integrate.api.nvidia.com")
    server.takes_template_switch = False
    server.on(None, ONE)
    assert ask(question(role="propose"), question(role="write"))[0] == [1, 1]
    assert len(server.requests) == 2
    assert not server.asked("propose")[0].thinks


def test_no_prompt_reply_error_or_cache_entry_holds_a_secret(server, tmp_path):
    server.on("triage", {"number": 1, "why": "swordfish"})
    server.on("write", error(400, f"{'.' * 195}swordfish"))
    numbers, record = ask(
        question("Is swordfish right?"),
        question(role="write"),
        cache=tmp_path,
        redact=lambda text: text.replace("swordfish", "<PASSWORD>"),
    )
    [entry] = tmp_path.glob("*/*")
    assert numbers == [1, None]
    assert "swor" not in f"{server.requests}{to_json(record)}{zlib.decompress(entry.read_bytes())}"


def test_a_model_that_keeps_failing_gives_way_to_the_next(server, monkeypatch):
    monkeypatch.setenv("FENCEWALK_MODEL_JOBS", "1")
    server.on("triage", lambda request: error(503) if request.model == SUPER_VL else ONE)
    assert ask(*(question(repeat=repeat) for repeat in range(4)))[0] == [None, None, 1, 1]


def test_a_refused_field_is_dropped_and_stays_dropped(server, monkeypatch):
    monkeypatch.setenv("FENCEWALK_MODEL_JOBS", "1")
    server.on(None, lambda request: error(422) if "response_format" in request.body else ONE)
    assert ask(question(), question(repeat=1))[0] == [1, 1]
    formats = [request.body.get("response_format", {}).get("type") for request in server.requests]
    assert formats == ["json_schema", "json_object", None, None]


def test_a_rate_limit_is_waited_out_beyond_the_time_for_a_reply(server, monkeypatch):
    monkeypatch.setenv("FENCEWALK_MODEL_TIMEOUT", "2")
    server.on("triage", error(429, retry_after="2"), ONE)
    assert ask()[0] == [1]
    assert server.requests[1].time - server.requests[0].time >= 2


@pytest.mark.parametrize("wait", ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_long_wait_is_neither_sat_out_nor_ignored(server, wait):
    server.on("triage", error(429, retry_after=wait), ONE)
    assert ask()[0] == [1]
    assert [request.model for request in server.requests] == [SUPER_VL, SUPER]


def test_a_redirect_takes_no_code_elsewhere(server):
    with ModelServer() as elsewhere:
        server.on(None, Raw(307, b"", {"Location": f"{elsewhere.url}/chat/completions"}))
        assert ask()[0] == [None]
    assert elsewhere.requests == []


def test_no_other_secret_reaches_the_server(server, monkeypatch):
    server.key = ""
    monkeypatch.delenv("FENCEWALK_API_KEY")
    for name in ("NEBIUS_API_KEY", "OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "very-secret-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: very-secret-value")
    server.on(None, ONE)
    assert ask(question("The diff holds very-secret-value"))[0] == [1]
    assert "authorization" not in server.requests[0].headers
    assert "very-secret" not in repr(server.requests)


def test_running_again_is_free_and_three_asks_remain_three(server, tmp_path):
    server.on("triage", lambda request: {"number": request.repeat})
    questions = [question(repeat=repeat) for repeat in (0, 1, 2, 0)]
    said = []
    first = ask(*questions, cache=tmp_path)
    again = ask(*questions, cache=tmp_path, say=said.append)
    assert first[0] == again[0] == [0, 1, 2, 0]
    assert first[1].model_calls == again[1].model_calls
    assert (len(server.requests), len(again[1].model_calls), said) == (3, 3, [])


def test_the_cache_keeps_servers_and_models_apart(server, tmp_path, monkeypatch):
    server.on(None, ONE, {"number": 2})
    assert ask(cache=tmp_path)[0] == [1]
    with ModelServer() as other, monkeypatch.context() as patch:
        other.use(patch)
        other.on(None, {"number": 3})
        assert ask(cache=tmp_path)[0] == [3]
    monkeypatch.setenv("FENCEWALK_MODEL", "other-model")
    assert ask(cache=tmp_path)[0] == [2]


def test_a_failed_or_damaged_reply_is_asked_for_again(server, tmp_path):
    server.on(None, "prose", ONE, {"number": 2})
    assert [ask(cache=tmp_path)[0] for _ in range(3)] == [[None], [1], [1]]
    next(tmp_path.glob("*/*")).write_text('{"model": ')
    assert ask(cache=tmp_path)[0] == [2]


@pytest.mark.parametrize(
    ("limit", "flag"),
    [({"model_tokens": 25_000}, "--model-tokens"), ({"model_dollars": 0.05}, "--model-dollars")],
)
def test_the_budget_holds_also_when_resumed(server, at_nebius_prices, tmp_path, limit, flag):
    server.on(None, Raw(200, completion(ONE, SUPER, usage=(100, 11_000))))
    for _ in range(2):
        numbers, record = ask(*(question(repeat=n) for n in range(4)), cache=tmp_path, **limit)
        assert numbers == [1, 1, None, None]
        assert len(server.requests) == len(record.model_calls) == 2
        assert flag in record.not_checked[0].text


def test_short_replies_leave_room_for_more_calls(server):
    server.on(None, ONE)
    assert ask(*(question(repeat=n) for n in range(5)), model_tokens=14_000)[0] == [1] * 5


def test_dollars_limit_nothing_where_the_price_is_unknown(server):
    server.on(None, ONE)
    assert ask(model_dollars=0.0001)[0] == [1]


def test_the_notice_comes_once_before_the_first_call(server):
    said = []
    record = Record(id="review", title="", created="")
    models = open_models(record, say=lambda text: said.append((text, len(server.requests))))
    models.ask([])
    assert said == []
    models.ask([question()])
    models.ask([question("More?")])
    [(text, calls_before)] = said
    assert calls_before == 0
    assert server.url.split("/")[2] in text
    assert "the diff" in text


def test_offline_means_no_model(server, tmp_path):
    record = Record(id="review", title="", created="")
    assert open_models(record, offline=True, exchange=tmp_path) is None


def test_importing_is_light():
    code = "import sys, fencewalk.models; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "jinja2", "opentelemetry", "httpx2"} & set(loaded)
