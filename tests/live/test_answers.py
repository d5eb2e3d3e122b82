"""Whatever fails, the visitor gets the recorded answer, and no call goes uncounted."""

import contextlib
import json
import time

import pytest

from fencewalk.live.app import create_app
from fencewalk.models.catalog import SUPER, SUPER_VL, ULTRA
from tests.support.model_server import KEY, SILENCE, Raw, completion, error
from tests.support.records import MODEL, gap_record
from tests.support.visitors import ask, timed_app

RECORDED = gap_record().finding("gap-1").triage.explanation
BROKEN_COUNTER = "The counter that caps live answers is not working, so the model was not asked."
UNUSABLE = "The model gave no usable answer."


@pytest.fixture
def environment(upstash, model):
    return upstash.environment | model.environ


@pytest.fixture
def app(runs, environment):
    return timed_app(runs, environment)


def recorded(reason, retry_after):
    reply = {"answer": RECORDED, "model": MODEL, "live": False}
    return reply | {"reason": reason, "retry_after": retry_after}


def test_a_live_answer_is_one_short_counted_call_without_thinking(app, upstash, model):
    model.on(None, lambda request: f"Slots taken: {upstash.slots_taken()}.")
    assert ask(app) == {"answer": "Slots taken: 1.", "model": SUPER_VL, "live": True}
    [request] = model.requests
    assert request.body["max_tokens"] == 400
    assert request.body["chat_template_kwargs"] == {"enable_thinking": False}
    assert json.loads(request.body["messages"][1]["content"])["example_call"] == "shipping(50)"


def test_it_names_the_model_that_answered_and_drops_its_thinking(app, model):
    model.on(None, Raw(200, completion("<think>Hmm.</think>\nIt matters.", "other/model")))
    assert ask(app) == {"answer": "It matters.", "model": "other/model", "live": True}


def test_an_untriaged_finding_falls_back_on_its_summary_and_no_model(runs):
    reply = ask(create_app(runs, {}), {"run": "board", "finding": "probe-1"})
    assert reply["answer"].startswith("An empty order should cost nothing")
    assert (reply["model"], reply["live"]) == (None, False)


def test_without_a_counter_the_model_is_not_asked(runs, model):
    reason = "Live answers are off here: no counter is set up to cap them."
    assert ask(create_app(runs, model.environ)) == recorded(reason, None)
    assert not model.requests


@pytest.mark.parametrize("settings", [{}, {"FENCEWALK_BASE_URL": "no address"}])
def test_without_a_model_no_slot_is_taken(runs, upstash, settings):
    reply = ask(create_app(runs, upstash.environment | settings))
    assert reply == recorded("Live answers are off here: no model is set up.", None)
    assert not upstash.commands


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, {"error": "ERR max requests limit exceeded"}),
        (502, b"<html>Bad gateway</html>"),
        (200, b""),
        (200, b"null"),
        (200, {}),
        (200, [0, 0, 0, 0]),
        *(
            (200, {"result": result})
            for result in [
                None, 0, 1, "OK", "!", {}, [], [0], [0] * 5, [False] * 4, [None] * 4, [0.0] * 4,
                ["MA=="] * 4, [0, 0, 0, -1], [0, 0, 0, 10**30],
            ]
        ),
    ],
    ids=str,
)  # fmt: skip
def test_a_counter_that_talks_nonsense_allows_no_call(app, upstash, model, status, body):
    upstash.fault = lambda request: request.reply(status, body)
    assert ask(app) == recorded(BROKEN_COUNTER, 60)
    assert not model.requests


@pytest.mark.parametrize(
    "settings",
    [
        {"UPSTASH_REDIS_REST_TOKEN": "wrong"},
        {"UPSTASH_REDIS_REST_TOKEN": "wröng"},
        {"UPSTASH_REDIS_REST_URL": "no address"},
    ],
    ids=str,
)
def test_a_counter_set_up_wrongly_allows_no_call(runs, environment, model, settings):
    assert ask(timed_app(runs, environment | settings)) == recorded(BROKEN_COUNTER, 60)
    assert not model.requests


def test_a_counter_that_is_down_allows_no_call(app, upstash, model):
    upstash.shutdown()
    upstash.server_close()
    assert ask(app) == recorded(BROKEN_COUNTER, 60)
    assert not model.requests


def test_an_error_inside_redis_allows_no_call_until_it_is_mended(app, database, model):
    database.set("fencewalk:calls", "not a sorted set")
    assert ask(app) == recorded(BROKEN_COUNTER, 60)
    assert not model.requests
    database.flushall()
    assert ask(app)["live"]


def stall(request):
    request.server.released.wait()


def trickle(request):
    request.send_response(200)
    request.end_headers()
    with contextlib.suppress(OSError):
        while not request.server.released.wait(0.01):
            request.wfile.write(b" ")


@pytest.mark.parametrize("fault", [stall, trickle])
def test_a_slow_counter_allows_no_call(runs, environment, upstash, model, fault):
    upstash.fault = fault
    assert ask(timed_app(runs, environment, counter_seconds=0.3)) == recorded(BROKEN_COUNTER, 60)
    assert not model.requests


def test_a_full_share_says_when_to_try_again(app, upstash, model):
    *answered, refused = (ask(app) for _ in range(31))
    assert all(reply["live"] for reply in answered)
    assert refused["reason"] == "Your network has used its share of 30 live answers an hour."
    assert 3000 < refused["retry_after"] <= 3630
    assert len(model.requests) == upstash.slots_taken() == 30


def test_the_days_cap_stops_the_hundred_and_first_call(app, model):
    for number in range(99):
        app.answerer.counter.take(str(number), time.time() - 7200 * (2 - number // 50))
    assert ask(app)["live"]
    assert ask(app)["reason"] == "This site has used its 100 live answers a day."
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("reply", "reason", "retry_after"),
    [
        (error(401, KEY), "The model's provider refused this site's key or credit.", None),
        (error(402), "The model's provider refused this site's key or credit.", None),
        (error(429, Retry_After="100"), "The model is busy.", 60),
        (error(400), UNUSABLE, 60),
        (error(500), UNUSABLE, 60),
        (Raw(307, b"", {"Location": "/v1/chat/completions"}), UNUSABLE, 60),
        (Raw(200, b"<html>Sign in</html>"), UNUSABLE, 60),
        (Raw(200, b"[" * 60_000), UNUSABLE, 60),
        (Raw(200, b'{"cho', {"Content-Length": "500"}), UNUSABLE, 60),
        (Raw(200, {"choices": []}), UNUSABLE, 60),
        (Raw(200, completion(None)), UNUSABLE, 60),
        (Raw(200, completion("It mat", finish_reason="length")), UNUSABLE, 60),
        (" \n", UNUSABLE, 60),
        ("<think>Hmm", UNUSABLE, 60),
        pytest.param("long " * 20_000, UNUSABLE, 60, id="long"),
    ],
)
def test_a_failed_call_is_not_repeated(app, upstash, model, caplog, reply, reason, retry_after):
    model.on(None, reply)
    assert ask(app) == recorded(reason, retry_after)
    assert len(model.requests) == upstash.slots_taken() == 1
    assert "gave no answer" in caplog.text
    assert KEY not in caplog.text


def spaces():
    while True:
        time.sleep(0.01)
        yield b" "


@pytest.mark.parametrize("reply", [SILENCE, lambda request: Raw(200, spaces())])
def test_a_slow_model_is_given_up(runs, environment, model, reply):
    model.on(None, reply)
    app = timed_app(runs, environment, patience=0.3)
    assert ask(app) == recorded("The model took too long.", 60)


@pytest.mark.parametrize(("retired", "served"), [(SUPER, SUPER_VL), (SUPER_VL, SUPER)])
@pytest.mark.parametrize("state", ["missing", "stopped"])
def test_the_first_question_is_answered_by_the_super_that_is_served(
    app, upstash, model, state, retired, served
):
    getattr(model, state).add(retired)
    model.long_thinkers = {served}
    assert [ask(app)["model"], ask(app)["model"]] == [served, served]
    asked = [request.model for request in model.requests]
    assert asked == ([served] * 2 if served == SUPER_VL else [retired, served, served])
    assert upstash.slots_taken() == len(asked)


def test_with_every_id_missing_each_is_tried_once(app, upstash, model):
    model.missing = {SUPER, SUPER_VL, ULTRA}
    assert ask(app) == recorded("The model is not on offer at its provider.", None)
    assert len(model.requests) == upstash.slots_taken() == 3


def test_a_fallback_id_needs_a_free_slot_too(app, model):
    for number in range(59):
        app.answerer.counter.take(str(number), time.time())
    model.stopped = {SUPER_VL}
    assert ask(app)["reason"] == "This site has used its 60 live answers an hour."
    assert len(model.requests) == 1
