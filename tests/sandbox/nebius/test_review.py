from tests.support.contree import IMAGE, KEY
from tests.support.projects import make_repo, review_repo

BASE = {
    "shop.py": "def fee(total):\n    return 5\n",
    "test_shop.py": """
        from shop import fee

        def test_small_orders_pay():
            assert fee(10) == 5
    """,
}
HEAD = {
    "shop.py": """
        def fee(total):
            if total >= 50:
                return 0
            return 5

        def refund(total):
            return -total
    """,
    "test_large.py": """
        from shop import fee

        def test_large_orders_do_not():
            assert fee(80) == 0
    """,
}


def outcome(record):
    return (
        {mutant.id: mutant.status for mutant in record.mutants},
        [(finding.id, finding.headline) for finding in record.findings],
    )


def test_a_whole_review_equals_the_local_one(contree, tmp_path):
    repo = make_repo(tmp_path, BASE, HEAD)
    # How far a witness search gets depends on the clock.
    options = {"skip": ("witness",), "jobs": 2, "budget": 3000}
    local = review_repo(repo, sandbox="bubblewrap", **options)
    remote = review_repo(repo, sandbox="nebius", image=IMAGE, python=None, **options)
    assert outcome(remote) == outcome(local)
    assert {mutant.status for mutant in remote.mutants} == {"caught", "missed", "unreached"}
    assert remote.headlines
    assert (remote.setup.sandbox, remote.status) == ("nebius", "complete")
    assert not any(request["networking"]["enabled"] for request in contree.spawned)
    for private in (KEY, str(tmp_path), "/fencewalk-"):
        assert private not in remote.model_dump_json()
