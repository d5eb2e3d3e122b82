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
    path = "tests/test_new.py"
    patch = f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+def test_new(): pass\n"
    record["findings"][0]["test"] = {"path": path, "id": f"{path}::test_new", "patch": patch}
    found = oracle.check(record, repo, plain_python).disagreements
    assert len(found) == 4
    assert "does not fail on its mutant" in found[-1]
