"""What the scrubber hides, and what it leaves as it is."""

import base64
from dataclasses import replace
from pathlib import Path

import pytest

from fencewalk.record import load
from fencewalk.record.record import to_json
from fencewalk.review.scrub import Scrubber
from tests.support.changes import change_of

TOKEN = "Zebra7Quartz5190"
IGNORED = {
    "app/local.py": f'TOKEN = "{TOKEN}"\nPIN = 739184\nMODE = "shared"\nLEVEL = "failed"\n',
    "app/local.yaml": "db:\n  password: p@ss/w0rd!x\n  owner: marguerite\n",
    "app/motto.txt": "xylo4phone22\n",
    "app/_version.py": 'version = "4.17.2.dev31"\n',
    "app.egg-info/PKG-INFO": "Summary: Wombat herding\n",
    "dist/index.js": 'throw Error("unreachable wombat"); const apiKey = "baked9In77key";',
}


@pytest.fixture(scope="module")
def scrubber(tmp_path_factory):
    change = change_of(tmp_path_factory.mktemp("scrub"), {"app/a.py": "'shared'", **IGNORED})
    return Scrubber(change.checkout, (), {}, replace(change, ignored=tuple(IGNORED)).secrets)


@pytest.mark.parametrize(
    "shown",
    [
        *(TOKEN, TOKEN.upper(), TOKEN[3:11], TOKEN[:5], TOKEN[-4:], TOKEN[::-1]),
        TOKEN.encode().hex(),
        *(base64.b64encode(f"{user}:{TOKEN}".encode()).decode() for user in ("a", "an", "ann")),
        *("739184", "p@ss/w0rd!x", "p%40ss%2Fw0rd%21x", "MARGUERITE", "xylo4phone22"),
        "baked9In77key",
    ],
)
def test_a_private_value_is_hidden_in_each_form(scrubber, shown):
    assert scrubber.clean(f"got '{shown}' here") == "got '<private>' here"


@pytest.mark.parametrize(
    "text",
    [
        "shared, and 1 failed",
        "4.17.2.dev31, Wombat herding, unreachable wombat",
        "<root> </root> <app></app> /root/child /app/login /tmp ~/root",
    ],
)
def test_nothing_else_changes(scrubber, monkeypatch, text):
    monkeypatch.setenv("HOME", "/root")
    assert scrubber.clean(text) == Scrubber(Path("/app"), (), {}).clean(text) == text


def test_paths_of_this_machine_are_shortened(monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    scrubber = Scrubber(Path("/home/ann/shop"), [Path("/usr")], {})
    assert scrubber.clean("/home/ann/shop/a.py /home/ann /usr/bin/x") == "./a.py ~ <env>/bin/x"


def test_a_record_is_scrubbed_in_every_field_and_nowhere_else(scrubber):
    path = Path(__file__).parents[1] / "record/formats/1.json"
    record = load(path)
    scrubber.clean_record(record)
    assert record == load(path)
    record.title = record.runs[0].output = record.findings[0].summary = f"a {TOKEN}"
    record.suites[0].failing = [f"test_a[{TOKEN}]"]
    scrubber.clean_record(record)
    assert TOKEN not in to_json(record).decode()
    assert record.suites[0].failing == ["test_a[<private>]"]
