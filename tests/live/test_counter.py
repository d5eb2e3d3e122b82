import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fencewalk.live.counter import Counter, CounterFault, Full, Limit, counter_from
from tests.support.upstash import TOKEN

NOW = 1_800_000_000
# Each with the 30 s for which a slot outlasts its window.
HOUR, DAY = 3630, 86430
ALL_HOUR, ALL_DAY = Limit(60, 3600, False), Limit(100, 86400, False)
ONE_HOUR, ONE_DAY = Limit(30, 3600, True), Limit(50, 86400, True)


@pytest.fixture
def counter(upstash):
    return Counter(upstash.url, TOKEN, salt="salt", timeout=120)


def fill(counter, calls, now, address=None):
    for number in range(calls):
        assert counter.take(address or f"{now}-{number}", now) is None


def test_the_hour_rolls_slot_by_slot(counter):
    fill(counter, 1, NOW)
    fill(counter, 59, NOW + 3000)
    assert counter.take("a", NOW + 3000) == Full(ALL_HOUR, HOUR - 3000)
    assert counter.take("a", NOW + HOUR - 0.25) == Full(ALL_HOUR, 1)
    assert counter.take("a", NOW + HOUR) is None
    assert counter.take("b", NOW + HOUR) == Full(ALL_HOUR, 3000)


def test_the_day_holds_100(counter):
    fill(counter, 60, NOW)
    fill(counter, 40, NOW + HOUR)
    assert counter.take("a", NOW + HOUR) == Full(ALL_DAY, DAY - HOUR)
    assert counter.take("a", NOW + DAY - 1) == Full(ALL_DAY, 1)
    assert counter.take("a", NOW + DAY) is None


def test_an_address_gets_half_of_the_hour_and_half_of_the_day(counter):
    fill(counter, 30, NOW, "room")
    assert counter.take("room", NOW) == Full(ONE_HOUR, HOUR)
    assert counter.take("other", NOW) is None
    fill(counter, 20, NOW + HOUR, "room")
    assert counter.take("room", NOW + HOUR) == Full(ONE_DAY, DAY - HOUR)
    assert counter.take("other", NOW + HOUR) is None


def test_of_several_full_limits_the_longest_wait_is_given(counter):
    fill(counter, 40, NOW)
    fill(counter, 60, NOW + HOUR)
    assert counter.take("a", NOW + HOUR) == Full(ALL_DAY, DAY - HOUR)


def test_a_refusal_writes_nothing(counter, database):
    fill(counter, 30, NOW, "room")
    fill(counter, 30, NOW)
    before = {key: database.dump(key) for key in database.scan_iter()}
    assert counter.take("room", NOW + 1)
    assert counter.take("new", NOW + 1)
    assert {key: database.dump(key) for key in database.scan_iter()} == before


def test_nothing_is_kept_past_a_day(counter, upstash, database):
    fill(counter, 2, NOW)
    fill(counter, 1, NOW + DAY)
    assert upstash.slots_taken() == 1
    assert all(86400 - 600 < database.ttl(key) <= DAY for key in database.scan_iter())


def test_one_request_checks_and_takes_and_it_holds_no_address(upstash):
    for salt in ("one", "one", "two"):
        Counter(f"{upstash.url}/", TOKEN, salt=salt, timeout=120).take("203.0.113.9", NOW)
    assert [command[0] for command in upstash.commands] == ["EVAL"] * 3
    assert "203.0.113.9" not in str(upstash.commands)
    first, again, other = (command[4] for command in upstash.commands)
    assert first == again != other


def test_a_lost_reply_is_not_asked_for_again(counter, upstash):
    upstash.fault = lambda request: request.execute()
    with pytest.raises(CounterFault):
        counter.take("a", NOW)
    assert (len(upstash.commands), upstash.slots_taken()) == (1, 1)


@pytest.mark.parametrize(
    "waits", [0, [0, 0, 0], [0, 0, 0, False], [0, 0, 0, -1], [0, 0, 0, 2 * DAY * 1000]]
)
def test_a_reply_that_is_not_four_waits_is_a_fault(counter, upstash, waits):
    upstash.fault = lambda request: request.reply(200, {"result": waits})
    with pytest.raises(CounterFault, match="unexpected reply"):
        counter.take("a", NOW)


def test_no_telemetry_is_sent(counter, upstash):
    names = []

    def answer(request):
        names.extend(request.headers)
        request.reply(*request.execute())

    upstash.fault = answer
    assert counter.take("a", NOW) is None
    assert not [name for name in names if "telemetry" in name.lower()]


def test_the_client_gives_up_on_a_silent_server(upstash):
    upstash.fault = lambda request: upstash.released.wait()
    with pytest.raises(CounterFault, match="Timeout"):
        Counter(upstash.url, TOKEN, salt="", timeout=0.05).take("a", NOW)


@pytest.mark.parametrize("prefix", ["UPSTASH_REDIS_REST", "KV_REST_API"])
def test_both_pairs_of_variables_are_read(upstash, prefix):
    environment = {f"{prefix}_URL": f" {upstash.url}\n", f"{prefix}_TOKEN": f"{TOKEN}\n"}
    assert counter_from(environment, salt="").take("a", NOW) is None
    for name in environment:
        assert counter_from({**environment, name: " "}, salt="") is None
        assert counter_from({name: environment[name]}, salt="") is None


@settings(
    max_examples=8,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 1, 1800, HOUR - 1, HOUR, 20 * HOUR, DAY]),
            st.sampled_from("abc"),
            st.sampled_from([1, 21, 31]),
        ),
        min_size=6,
        max_size=8,
    )
)
def test_it_agrees_with_counting_by_hand(counter, database, bursts):
    database.flushall()
    now, taken = NOW, []
    for pause, address, calls in bursts:
        now += pause
        for _ in range(calls):
            hour, day = ([who for at, who in taken if now - at < span] for span in (HOUR, DAY))
            room = len(hour) < 60 and len(day) < 100
            share = hour.count(address) < 30 and day.count(address) < 50
            assert (counter.take(address, now) is None) == (room and share)
            taken += [(now, address)] if room and share else []
