"""The smallest change with a mutant that is caught, one that is missed, and an undone hunk."""

from tests.support.projects import make_repo

BEFORE = "def ships_free(order):\n    free = False\n    return free\n"
AFTER = "def ships_free(order):\n    free = order.is_large and order.is_local\n    return free\n"
CHECK = """
from types import SimpleNamespace
from {module} import ships_free

def test_small_order():
    assert not ships_free(SimpleNamespace(is_large=False, is_local=True))
"""
ORDER = "SimpleNamespace(is_large=False, is_local=True)"
IMPORTS = "import pytest\nfrom types import SimpleNamespace\nfrom shop import ships_free\n\n"
EXPECTED = {
    "`order.is_large` treated as always true": "caught",
    "`order.is_large and order.is_local` changed to `order.is_large`": "missed",
    "`free = order.is_large and order.is_local` changed back to `free = False`": "missed",
}


def make_shop(tmp_path, files=None, path="shop.py", module="shop"):
    base = {path: BEFORE, "tests/test_shop.py": CHECK.format(module=module), **(files or {})}
    return make_repo(tmp_path, base, {path: AFTER})


def statuses(record):
    return {mutant.description: mutant.status for mutant in record.mutants}


def killers(record):
    return {test.rpartition("::")[2] for mutant in record.mutants for test in mutant.caught_by}


def notes(record):
    return "\n".join(f"{note.path or ''} {note.text}" for note in record.not_checked)
