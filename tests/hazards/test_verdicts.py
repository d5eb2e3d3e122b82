"""Outcomes that are easy to misread, and a check that the oracle can tell."""

import json

from fencewalk.record.store import to_json
from tests.support import oracle
from tests.support.projects import make_repo
from tests.support.shop import EXPECTED, IMPORTS, ORDER, make_shop, statuses


def test_mutant_breaks_import(tmp_path, review):
    base = {"test_a.py": "import rates\n\ndef test_a():\n    assert rates\n"}
    record = review(make_repo(tmp_path, base, {"rates.py": "import os\nFIRST = os.sep[0]\n"}))
    assert statuses(record) == {"`0` changed to `1`": "invalid"}
    assert not record.findings
    assert not record.mutants[0].caught_by


def test_subtest_failure(tmp_path, review):
    test = f"""import unittest
{IMPORTS}class TestShop(unittest.TestCase):
    def test_orders(self):
        with self.subTest("small"):
            self.assertFalse(ships_free({ORDER}))
        with self.subTest("fine"):
            pass
"""
    assert statuses(review(make_shop(tmp_path, {"tests/test_shop.py": test}))) == EXPECTED


def test_the_oracle_notices_a_wrong_record(tmp_path, review, plain_python):
    repo = make_shop(tmp_path)
    record = json.loads(to_json(review(repo)))
    for mutant in record["mutants"]:
        mutant["status"] = {"caught": "unreached", "missed": "caught"}[mutant["status"]]
    record["findings"][0]["test"] = {"path": "tests/test_new.py", "source": "def test_new(): pass"}
    found = oracle.check(record, repo, plain_python).disagreements
    assert len(found) == 4
    assert "does not fail on its mutant" in found[-1]
