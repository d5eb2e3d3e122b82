"""A Django project with its own runner, a database on disk, and no pytest."""

import re
import sqlite3

import pytest

from tests.hazards.checked import review_and_check
from tests.support.environments import make_environment
from tests.support.projects import make_repo, review_repo

SETTINGS = """
    SECRET_KEY = "x"
    INSTALLED_APPS = ["library"]
    TEST_RUNNER = "runner.Runner"
    DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
    DATABASES = {{"default": {{
        "ENGINE": "django.db.backends.sqlite3", "NAME": {real!r}, "TEST": {{"NAME": "test.db"}}
    }}}}
"""
MODELS = """
    from django.db import models

    class Loan(models.Model):
        days = models.IntegerField()
"""
LATE = """
    def late():
        return [loan.days for loan in Loan.objects.all() if loan.days > 21]
"""
PROJECT = {
    "manage.py": """
        import os, sys
        from django.core.management import execute_from_command_line
        os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")
        execute_from_command_line(sys.argv)
    """,
    "runner.py": """
        import os
        from django.test.runner import DiscoverRunner

        class Runner(DiscoverRunner):
            def setup_databases(self, **options):
                os.environ["SET_UP"] = os.environ.get("SET_UP", "") + "once"
                return super().setup_databases(**options)
    """,
    "library/__init__.py": "",
    "library/models.py": MODELS,
}
TESTS = """
    import os
    from django.test import TestCase
    from library.models import Loan, late

    class Loans(TestCase):
        def test_late(self):
            self.assertEqual(os.environ["SET_UP"], "once")
            Loan.objects.create(days=40)
            self.assertEqual(late(), [40])
"""


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return make_environment(tmp_path_factory.mktemp("django"), ["django", "asgiref", "sqlparse"])


@pytest.mark.usefixtures("short_search")
def test_mutants_share_a_test_database_and_a_gap_gets_a_test_case(tmp_path, python):
    settings = SETTINGS.format(real="real.db").replace(', "TEST": {"NAME": "test.db"}', "")
    head = {"library/models.py": MODELS + LATE, "library/tests.py": TESTS}
    repo = make_repo(tmp_path, {**PROJECT, "settings.py": settings}, head)
    record = review_and_check(repo, python, command="python manage.py test", skip=("claim",))
    assert record.suites[0].chosen == "`python manage.py test`, by the look of the project"
    caught = [mutant for mutant in record.mutants if mutant.status == "caught"]
    assert caught and all(run.warm for one in caught for run in record.runs_with(one.runs))
    # Had an earlier script left its row, the search would have seen more than this test can.
    test = record.headlines[0].test
    assert (test.origin, test.beside) == ("search", "library/tests.py::Loans::test_late")
    days = int(re.findall(r"days=(\d+)", test.code)[-1])
    assert f"late(), {[days] * (days > 21)})" in test.code


def test_the_real_database_is_never_opened(tmp_path, python):
    real = tmp_path / "real.db"
    sqlite3.connect(real).execute("create table library_loan (id integer, days integer)").close()
    before = real.read_bytes()
    careless = """
        import unittest
        from library.models import Loan

        class Loans(unittest.TestCase):
            def test_plain(self):
                pass

            def test_careless(self):
                Loan.objects.create(days=1)
    """
    base = {**PROJECT, "settings.py": SETTINGS.format(real=str(real)), "library/tests.py": careless}
    repo = make_repo(tmp_path, base, {"library/models.py": MODELS + LATE})
    record = review_repo(repo, python=str(python), sandbox="copy", skip=("gaps", "claim"))
    [failing] = record.red.tests
    assert "never opens the real database" in failing.message
    assert real.read_bytes() == before
