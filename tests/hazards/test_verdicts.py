"""Outcomes that are easy to misread, and a check that the oracle can tell."""

import json

from fencewalk.record.record import to_json
from tests.support import oracle
from tests.support.shop import make_shop


def test_the_oracle_notices_a_wrong_record(tmp_path, review, plain_python):
    repo = make_shop(tmp_path)
    record = json.loads(to_json(review(repo)))
    for mutant in record["mutants"]:
        mutant["status"] = {"caught": "unreached", "missed": "caught"}[mutant["status"]]
    record["findings"][0]["test"] = {"path": "tests/test_new.py", "source": "def test_new(): pass"}
    found = oracle.check(record, repo, plain_python).disagreements
    assert len(found) == 4
    assert "does not fail on its mutant" in found[-1]
