"""The service misbehaves, or the review ends early. The fixture checks that nothing runs on."""

import itertools
import os
import signal
import threading
import time

import pytest

from fencewalk.errors import CannotReview
from fencewalk.sandbox.interface import Job, JobResult
from fencewalk.sandbox.nebius import sandbox, service
from tests.support.contree import KEY

HELLO, FOREVER = Job(("echo", "hello")), Job(("sleep", "600"), timeout=600)
SPAWN, POLL = "POST /instances", "GET /operations/{operationId}"
CANCEL = "DELETE /operations/{operationId}"
BUSY = 429, {"error": "Too many requests"}, {"Retry-After": "0"}


def once(on_route, fault):
    """`fault(answer)` takes the first request for that route."""
    turns = itertools.count()
    return lambda route, answer: (
        fault(answer) if route == on_route and not next(turns) else answer()
    )


@pytest.mark.parametrize(
    "reply", [BUSY, (503, b"<html>Down</html>"), (200, b"<html>Hello</html>"), (200, {}), None]
)
def test_every_request_may_fail_twice(opened, contree, reply):
    turns = itertools.count(1)
    contree.fault = lambda route, answer: reply if next(turns) % 3 else answer()
    [result] = opened()(HELLO)
    assert result.output == b"hello\n"


def test_it_keeps_within_the_accounts_limit(opened, contree):
    contree.limits["instance_max_concurrency"] = 2
    seen = []
    contree.fault = lambda route, answer: seen.append(len(contree.running())) or answer()
    results = opened(slots=24)(*(Job(("sh", "-c", f"sleep .1; echo {n}")) for n in range(6)))
    assert [int(result.output) for result in results] == list(range(6))
    assert max(seen) <= 2


def test_24_run_at_once(opened, contree):
    run, together = opened(slots=24), threading.Barrier(24, timeout=120)

    def fault(route, answer):
        if route == SPAWN:
            together.wait()
        return answer()

    contree.fault = fault
    assert {result.output for result in run(*[HELLO] * 24)} == {b"hello\n"}


def test_a_rate_limit_outlasts_the_retries_for_faults_but_not_the_deadline(opened, contree):
    run, turns = opened(), itertools.count()
    contree.fault = lambda route, answer: BUSY if next(turns) < 20 else answer()
    assert run(HELLO)[0].exit_code == 0
    contree.routes.clear()
    contree.fault = lambda route, answer: (*BUSY[:2], {"Retry-After": "500"})
    assert run(HELLO, deadline=time.monotonic() + 0.3) == [JobResult(cut_short=True)]
    assert len(contree.routes) <= 1


@pytest.mark.parametrize(
    "loss", [(404, {"error": "Not found"}), (200, {"status": "FAILED", "error": "worker died"})]
)
def test_a_lost_or_failed_operation_is_run_again(opened, contree, loss):
    run = opened()

    def lose(answer):
        for operation in contree.running():
            operation["status"] = "FAILED"
        return loss

    contree.fault = once(POLL, lose)
    assert run(HELLO)[0].output == b"hello\n"
    assert len(contree.spawned) == 3


def test_an_operation_that_never_ends_is_cancelled_and_the_review_stops(
    opened, contree, monkeypatch
):
    run = opened()
    contree.queueing = True
    monkeypatch.setattr(service, "LONGEST_WAIT", 0.1)
    monkeypatch.setattr(sandbox, "SPARE_SECONDS", 0)
    with pytest.raises(CannotReview, match="3 times: the operation never ended"):
        run(Job(("true",), timeout=0))


def test_a_service_that_stays_down_stops_the_review_without_showing_the_key(opened, contree):
    run = opened()
    down = 500, {"error": f"no luck for {KEY}"}
    contree.fault = lambda route, answer: down if route == POLL else answer()
    with pytest.raises(CannotReview, match="no luck for <NEBIUS_API_KEY>"):
        run(*[FOREVER] * 6)


def test_a_start_whose_reply_is_lost_is_found_and_ended_but_no_one_elses(opened, contree):
    run = opened()
    other = {"command": "sleep 600 # fencewalk another", "image": contree.spawned[0]["image"]}
    name = "12345678-9abc-baba-deda-0123456789ab"
    foreign = {"uuid": name, "kind": "instance", "status": "EXECUTING", "metadata": other}
    contree.operations[name] = foreign

    def start_and_hang_up(answer):
        contree.queueing = True
        answer()
        contree.queueing = False

    contree.fault = once(SPAWN, start_and_hang_up)
    assert run(HELLO)[0].output == b"hello\n"
    assert len(contree.spawned) == 3
    assert contree.running() == [foreign]
    del contree.operations[name]


def test_at_the_deadline_every_job_gets_a_result_even_if_a_cancel_fails(opened, contree):
    run = opened(slots=2)
    contree.fault = once(CANCEL, lambda answer: (400, {"error": "Try later"}))
    results = run(*[FOREVER] * 5, deadline=time.monotonic() + 1)
    assert results == [JobResult(cut_short=True)] * 5
    assert len(contree.spawned) <= 3
    assert not contree.running()


@pytest.fixture
def ctrl_c():
    def press(answer):
        reply = answer()
        os.kill(os.getpid(), signal.SIGINT)
        return reply

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield press
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("route", [SPAWN, POLL])
def test_ctrl_c_ends_the_jobs(opened, contree, ctrl_c, route):
    run = opened(slots=3)
    contree.fault = once(route, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        run(*[FOREVER] * 9)
    assert not contree.running()
    assert len(contree.spawned) <= 4


@pytest.mark.parametrize("route", [SPAWN, POLL])
def test_ctrl_c_ends_the_set_up(opened, contree, ctrl_c, route):
    opened()
    contree.fault = once(route, ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        opened(setup="sleep 600")
    assert not contree.running()
