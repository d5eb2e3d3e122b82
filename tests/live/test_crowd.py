"""Many visitors at once, on several processes that share only the counter."""

import json
import os
import subprocess
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.visitors import QUESTION

VISITORS, PROCESSES = 200, 4
INSTANCE = """
import os, pathlib, sys
from tests.support.visitors import serving, timed_app

runs = pathlib.Path(sys.argv[1])
with serving(runs, timed_app(runs, os.environ)) as port:
    print(port, flush=True)
    sys.stdin.read()
"""


def test_200_visitors_at_once_cause_exactly_60_calls(runs, upstash, model):
    start = threading.Barrier(VISITORS)
    settings = {"VERCEL": "1", "SSL_CERT_DIR": os.environ["SSL_CERT_DIR"]}
    opener = build_opener(ProxyHandler({}))

    def visit(number):
        request = Request(
            f"http://127.0.0.1:{ports[number % PROCESSES]}/api/ask",
            json.dumps(QUESTION).encode(),
            {"X-Forwarded-For": f"198.51.100.{number}"},
        )
        start.wait()
        with opener.open(request) as response:
            return json.load(response)

    with ExitStack() as stack:
        instances = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", INSTANCE, runs],
                    cwd=Path(__file__).parents[2],
                    env=upstash.environment | model.environ | settings,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
            )
            for _ in range(PROCESSES)
        ]
        ports = [int(instance.stdout.readline()) for instance in instances]
        with ThreadPoolExecutor(VISITORS) as pool:
            replies = list(pool.map(visit, range(VISITORS)))

    assert len(model.requests) == upstash.slots_taken() == 60
    assert Counter(reply.get("reason", "live") for reply in replies) == {
        "live": 60,
        "This site has used its 60 live answers an hour.": 140,
    }
