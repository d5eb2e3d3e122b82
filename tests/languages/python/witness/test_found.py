"""What a search that went wrong is taken to say."""

import json

import pytest

from fencewalk.languages.python.witness.found import read_events
from fencewalk.languages.python.witness.phrases import diagnose
from fencewalk.sandbox.interface import JobResult

SEARCHED = {"rival": "m1", "tried": 9, "inputs": 9, "spread": 0, "hangs": 0, "cut_short": False}


@pytest.mark.parametrize(
    ("exit_code", "facts", "more", "kind", "words"),
    [
        (0, {}, "", "never_differed", "9 inputs"),
        (0, {}, '{"crashed": true}', "cut_short", "crashed"),
        (139, {}, "", "cut_short", "crashed"),
        (None, {}, "", "cut_short", "out of time"),
        (0, {"hangs": 2}, "", "not_observable", "hang"),
    ],
)
def test_only_a_sound_search_says_that_nothing_differed(exit_code, facts, more, kind, words):
    report = f"{json.dumps({'searched': SEARCHED | facts})}\n{more}".encode()
    first, *_ = read_events([JobResult(exit_code, report=report)])
    diagnosis = diagnose(first.searched, crashed=False)
    assert diagnosis.kind == kind and words in diagnosis.text
