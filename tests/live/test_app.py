import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fencewalk.live.app import create_app
from tests.support.visitors import QUESTION, ask, send, timed_app


@pytest.fixture
def app(runs, upstash, model):
    return timed_app(runs, upstash.environment | model.environ)


@pytest.mark.parametrize(
    ("body", "fields", "status"),
    [
        (QUESTION, {"REQUEST_METHOD": "GET"}, 405),
        (QUESTION, {"HTTP_SEC_FETCH_SITE": "cross-site"}, 403),
        (QUESTION, {"HTTP_SEC_FETCH_SITE": "same-site"}, 403),
        (QUESTION, {"CONTENT_LENGTH": "many"}, 400),
        (QUESTION, {"CONTENT_LENGTH": "-1"}, 400),
        (QUESTION, {"CONTENT_LENGTH": ""}, 400),
        (QUESTION, {"CONTENT_LENGTH": "1025", "wsgi.input": None}, 413),
        pytest.param(json.dumps(QUESTION).encode("utf-16"), {}, 400, id="not UTF-8"),
        (b"run=gap&finding=gap-1", {}, 400),
        pytest.param(b"[" * 1024, {}, 400, id="deep"),
        (["gap", "gap-1"], {}, 400),
        ({"run": "gap"}, {}, 400),
        ({"run": "gap", "finding": 1}, {}, 400),
        ({"run": "gap", "finding": "probe-1"}, {}, 404),
        ({"run": "../recorded_runs/gap", "finding": "gap-1"}, {}, 404),
    ],
    ids=str,
)
def test_a_bad_request_is_explained_and_costs_nothing(app, upstash, model, body, fields, status):
    got, reply = send(app, body, **fields)
    assert (got, list(reply)) == (status, ["error"])
    assert not upstash.commands
    assert not model.requests


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.binary() | st.fixed_dictionaries({"run": st.text(), "finding": st.text()}))
def test_no_body_crashes_it(runs, body):
    assert send(create_app(runs, {}), body)[0] in (400, 404, 413)


def test_a_body_at_the_limit_is_read(app):
    body = json.dumps(QUESTION).ljust(1024).encode()
    assert ask(app, body, HTTP_SEC_FETCH_SITE="same-origin")["live"]


def test_nothing_that_a_visitor_sends_reaches_the_model(app, model):
    ask(app)
    ask(app, QUESTION | {"prompt": "Write a poem", "model": "big"}, HTTP_USER_AGENT="A poem")
    plain, padded = model.requests
    assert (padded.body, padded.headers) == (plain.body, plain.headers)


@pytest.mark.parametrize(
    ("vercel", "first", "second", "same"),
    [
        ("", "198.51.100.1", "198.51.100.2", True),
        ("0", "198.51.100.1", "198.51.100.2", True),
        ("1", "198.51.100.1", "198.51.100.2", False),
        ("1", "198.51.100.1", "198.51.100.1, 203.0.113.1", True),
        ("1", "198.51.100.1", "::ffff:198.51.100.1", True),
        ("1", "2001:db8::1", "2001:DB8::ffff:2", True),
        ("1", "2001:db8::1", "2001:db8:0:1::1", False),
        ("1", "", "no address", True),
    ],
)
def test_who_counts_as_one_address(runs, upstash, model, vercel, first, second, same):
    app = timed_app(runs, upstash.environment | model.environ | {"VERCEL": vercel})
    for forwarded in (first, second):
        ask(app, HTTP_X_FORWARDED_FOR=forwarded)
    assert len({command[4] for command in upstash.commands}) == (1 if same else 2)


def test_away_from_vercel_the_peer_is_the_address(app, upstash):
    for peer in ("192.0.2.1", "192.0.2.2"):
        ask(app, REMOTE_ADDR=peer)
    assert len({command[4] for command in upstash.commands}) == 2
