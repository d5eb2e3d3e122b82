"""Records that real reviews wrote: the demo's, and one of each released format."""

import json
import re
import tomllib
from pathlib import Path

import pytest

from fencewalk.change.git import git
from fencewalk.errors import BadInput
from fencewalk.record import SCHEMA_VERSION, load
from fencewalk.render import wording

DEMO = Path(__file__).parents[2] / "recorded_runs"
FORMATS = Path(__file__).with_name("formats")


def holds_all_of(new, old):
    if isinstance(old, dict):
        return all(key in new and holds_all_of(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@pytest.mark.parametrize("version", range(1, SCHEMA_VERSION + 1))
def test_a_record_of_each_format_opens_whole(version):
    path = FORMATS / f"{version}.json"
    written = json.loads(path.read_text())
    assert written.pop("schema_version") == version
    for test in filter(None, (finding["test"] for finding in written["findings"])):
        if version == 1:
            test["code"] = test.pop("source")
    assert holds_all_of(load(path).model_dump(), written)


def test_a_test_of_format_1_becomes_a_patch_that_adds_its_file(tmp_path):
    [test] = [one.test for one in load(FORMATS / "1.json").findings if one.test]
    git(tmp_path, "init")
    git(tmp_path, "apply", stdin=test.patch.encode())
    assert (tmp_path / test.path).read_text() == test.code
    assert test.id == f"{test.path}::{re.search(r'def (test_[a-z_0-9]+)', test.code)[1]}"


def test_a_damaged_record_of_format_1_is_refused(tmp_path):
    text = (FORMATS / "1.json").read_text().replace('"source": "from', '"sauce": "from')
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(BadInput, match="not a valid record of format 1"):
        load(tmp_path / "run.json")


def test_the_demo_is_its_manifest_and_shows_every_verdict():
    records = [load(path) for path in DEMO.glob("*.json")]
    listed = tomllib.loads((DEMO / "manifest.toml").read_text())["review"]
    assert {record.id for record in records} == {entry["id"] for entry in listed}
    assert {record.status for record in records} == {"complete"}
    assert {record.claim.verdict for record in records if record.claim} == set(wording.VERDICTS)
