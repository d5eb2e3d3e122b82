"""Records that real reviews wrote: the demo's, and one of each released format."""

import json
import tomllib
from pathlib import Path

import pytest

from fencewalk.record import SCHEMA_VERSION, load
from fencewalk.render import wording

DEMO = Path(__file__).parents[2] / "recorded_runs"


def holds_all_of(new, old):
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_record_of_each_format_opens_whole(version):
    path = Path(__file__).with_name("formats") / f"{version}.json"
    written = json.loads(path.read_text())
    assert written.pop("schema_version") == version
    assert holds_all_of(load(path).model_dump(), written)


def test_the_demo_is_its_manifest_and_shows_every_verdict():
    records = [load(path) for path in DEMO.glob("*.json")]
    listed = tomllib.loads((DEMO / "manifest.toml").read_text())["review"]
    assert {record.id for record in records} == {entry["id"] for entry in listed}
    assert {record.status for record in records} == {"complete"}
    assert {record.claim.verdict for record in records if record.claim} == set(wording.VERDICTS)
