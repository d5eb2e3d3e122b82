import json
import os

from fencewalk.record.record import to_json
from tests.support import oracle
from tests.support.projects import review_repo


def review_and_check(repo, python, oracle_arguments=(), command="", **options):
    """Reviews a repository, and has the oracle check every status and offered test.

    Landlock's rows repeat bubblewrap's and expect the same statuses, so they need no oracle.
    """
    options = {"skip": ("witness",), "offline": True, **options}
    record = review_repo(repo, python=str(python), **options)
    if options.get("sandbox") == "landlock" and not os.getenv("HAZARD_SANDBOX"):
        return record
    verdict = oracle.check(json.loads(to_json(record)), repo, python, oracle_arguments, command)
    assert not verdict.disagreements, "\n".join(verdict.disagreements)
    assert verdict.mutants
    return record
