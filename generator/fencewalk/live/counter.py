"""The allowance of model calls: rolling windows that every process shares through Upstash."""

import hmac
import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass

import httpx
from upstash_redis import Redis

HOUR = 3600
DAY = 24 * HOUR
# A call follows its slot by some seconds, and clocks differ: a slot is held this much longer.
MARGIN = 30
TIMEOUT = 3.0
# Upstash's own names, then those that Vercel's integration sets.
PREFIXES = ("UPSTASH_REDIS_REST", "KV_REST_API")


@dataclass(frozen=True)
class Limit:
    calls: int
    seconds: int
    per_address: bool


LIMITS = (
    Limit(60, HOUR, per_address=False),
    Limit(100, DAY, per_address=False),
    Limit(30, HOUR, per_address=True),
    Limit(50, DAY, per_address=True),
)

# KEYS: the calls of everyone and of one address, as sets of tickets scored by time.
# ARGV: the time, a new ticket, how long to keep it, and for each limit its key, calls and span.
# Returns the wait for each limit, and takes the slot only if all are 0. Times are milliseconds.
_TAKE = """
local now, ticket, keep = tonumber(ARGV[1]), ARGV[2], tonumber(ARGV[3])
local waits, free = {}, true
for i = 4, #ARGV, 3 do
  local key, last, span = KEYS[tonumber(ARGV[i])], ARGV[i + 1] - 1, tonumber(ARGV[i + 2])
  local taken = redis.call('ZREVRANGE', key, last, last, 'WITHSCORES')[2]
  local wait = taken and math.max(0, tonumber(taken) + span - now) or 0
  table.insert(waits, wait)
  free = free and wait == 0
end
if free then
  for _, key in ipairs(KEYS) do
    redis.call('ZREMRANGEBYSCORE', key, '-inf', now - keep)
    redis.call('ZADD', key, ARGV[1], ticket)
    redis.call('PEXPIRE', key, ARGV[3])
  end
end
return waits
"""


@dataclass(frozen=True)
class Full:
    """The limit that frees a slot last, and the seconds until it does."""

    limit: Limit
    wait: int


class CounterFault(Exception):
    """The counter gave no clear answer, so nothing may be spent."""


class Counter:
    def __init__(self, url: str, token: str, *, salt: str, timeout: float = TIMEOUT) -> None:
        self.timeout = timeout
        self._salt = f"{token}{salt}".encode()
        # A request sent again could take a second slot.
        self._redis = Redis(url.rstrip("/"), token, rest_retries=0, allow_telemetry=False)
        # The client waits for ever, and has no option to say otherwise.
        self._redis._http._client.timeout = httpx.Timeout(timeout)

    def take(self, address: str, now: float) -> Full | None:
        """Take a slot for one model call, or say what is full. A refusal takes nothing."""
        visitor = hmac.new(self._salt, address.encode(), "sha256").hexdigest()
        keys = ["fencewalk:calls", f"fencewalk:calls:{visitor}"]
        args = [int(now * 1000), uuid.uuid4().hex, _span(DAY)]
        for limit in LIMITS:
            args += [2 if limit.per_address else 1, limit.calls, _span(limit.seconds)]
        try:
            reply = self._redis.eval(_TAKE, keys, [str(arg) for arg in args])
        except Exception as error:  # The client lets out whatever a bad reply makes it trip over.
            raise CounterFault(f"{type(error).__name__}: {error}") from error
        waits = _read_waits(reply)
        longest = max(waits)
        return Full(LIMITS[waits.index(longest)], math.ceil(longest / 1000)) if longest else None


def counter_from(environment: Mapping[str, str], *, salt: str) -> Counter | None:
    for prefix in PREFIXES:
        url = environment.get(f"{prefix}_URL", "").strip()
        token = environment.get(f"{prefix}_TOKEN", "").strip()
        if url and token:
            return Counter(url, token, salt=salt)
    return None


def _span(seconds: int) -> int:
    return (seconds + MARGIN) * 1000


def _read_waits(reply: object) -> list[int]:
    if (
        isinstance(reply, list)
        and len(reply) == len(LIMITS)
        and all(type(wait) is int and 0 <= wait < 2 * _span(DAY) for wait in reply)
    ):
        return reply
    raise CounterFault(f"unexpected reply: {reply!r}")
