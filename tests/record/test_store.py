import json
from pathlib import Path

import jsonschema
import pytest

from fencewalk.errors import BadInput
from fencewalk.record import json_schema, load, save
from tests.support.records import every_record, gap_record

ROOT = Path(__file__).parents[2]


@pytest.fixture
def path(tmp_path):
    save(gap_record(), tmp_path / "run.json")
    return tmp_path / "run.json"


def test_every_record_comes_back_whole_and_fits_the_schema(path):
    for record in every_record():
        save(record, path)
        assert load(path) == record
        jsonschema.validate(json.loads(path.read_text()), json_schema())


def test_the_published_schema_is_current():
    assert json.loads((ROOT / "docs" / "record.schema.json").read_text()) == json_schema()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
def test_another_encoding_and_line_end_change_nothing(path, encoding):
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode(encoding))
    assert load(path) == gap_record()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:500], "cut off"),
        (lambda text: "[" * 100_000, "cut off"),
        (lambda text: "[]", "not a fencewalk record"),
        (lambda text: text.replace('"schema_version": 2', '"schema_version": 99'), "Upgrade"),
        (lambda text: text.replace('"id": "', '"id": "../', 1), "not a valid record: id"),
        (lambda text: text.replace('"path": "', '"path": "../', 1), "inside the repository"),
    ],
)
def test_a_bad_record_is_named_with_its_cause(path, spoil, message):
    path.write_text(spoil(path.read_text()))
    with pytest.raises(BadInput, match=message) as error:
        load(path)
    assert "run.json" in str(error.value)


def test_a_record_past_the_limit_is_refused(path, monkeypatch):
    monkeypatch.setattr("fencewalk.record.record.MAX_RECORD_BYTES", 100)
    with pytest.raises(BadInput, match="past the limit"):
        load(path)


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(BadInput, match="Cannot write"):
        save(gap_record(), tmp_path / "taken")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
