"""Undone hunks, random tests and huge files, in whole reviews."""

import sys

from tests.support.projects import make_repo, review_repo

SHOP = """
    import math

    class Basket(list):
        def total(self):
            if not self:
                raise ValueError("empty")
            self.sort()
            return math.fsum(self)

        def close(self):
            self.append(0)
            self.clear()
    """
SHOP_TESTS = """
    from shop import Basket

    def test_total():
        assert Basket([2, 1]).total() == 3

    def test_close():
        basket = Basket([1])
        basket.close()
        assert list(basket) == [1, 0]
    """


def test_undone_hunks_agree_with_the_oracle(tmp_path, review):
    head = (
        SHOP.replace("import math", "import collections")
        .replace("(list)", "(collections.UserList)")
        .replace("math.fsum", "sum")
        .replace("            self.clear()\n", "")
    )
    repo = make_repo(tmp_path, {"shop.py": SHOP}, {"shop.py": head, "test_shop.py": SHOP_TESTS})
    undone = [m for m in review(repo, skip=("witness", "claim")).mutants if m.family == "undo"]
    assert [(m.line, m.status) for m in undone] == [(3, "missed"), (8, "missed"), (11, "caught")]


def test_a_random_test_draws_the_same_alone_and_in_its_suite(tmp_path):
    tests = """
        import random
        from hypothesis import given, settings, strategies
        from size import SIZE

        def test_passes():
            assert random.random() < SIZE

        def test_other():
            pass

        def test_draws():
            drawn = [random.random()]
            settings(max_examples=5)(given(strategies.integers())(lambda n: drawn.append(n)))()
            raise ValueError(drawn)
        """
    repo = make_repo(tmp_path, {"test_a.py": tests}, {"size.py": "SIZE = 3\n"})
    options = {"python": sys.executable, "offline": True, "skip": ("gaps", "claim")}
    records = [
        review_repo(repo, runner_args=arguments, **options)
        for arguments in ((), ("-k", "test_draws or test_other"))
    ]
    [first], [second] = ([test.message for test in record.red.tests] for record in records)
    assert first == second and "[0." in first


def test_a_huge_file_is_refused_and_said_to_be_unmeasured(tmp_path):
    rows = "ROWS = [\n" + "".join(f"    {n},\n" for n in range(60_000)) + "]\n"
    repo = make_repo(tmp_path, {"test_a.py": "def test_a():\n    pass\n"}, {"rows.py": rows})
    record = review_repo(repo, offline=True)
    assert not record.mutants
    assert [n.path for n in record.not_checked if n.topic == "unmeasured"] == ["rows.py"]
