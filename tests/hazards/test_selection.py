"""We pick the wrong tests for a line."""

from tests.support.environments import PYTEST, make_environment
from tests.support.projects import make_repo
from tests.support.shop import CHECK, EXPECTED, IMPORTS, ORDER, killers, make_shop, statuses


def test_import_time_code(tmp_path, review):
    source = """import dataclasses

@dataclasses.dataclass
class Cart:
    items: int = 0
    tax: int = 5
"""
    test = "from cart import Cart\n\ndef test_empty():\n    assert Cart().items == 0\n"
    record = review(make_repo(tmp_path, {"test_cart.py": test}, {"cart.py": source}))
    assert statuses(record) == {"`0` changed to `1`": "caught", "`5` changed to `6`": "missed"}


def test_subprocess_only(tmp_path, review):
    child = CHECK.format(module="shop") + "test_small_order()"
    test = f"""import subprocess, sys

def test_in_a_child():
    subprocess.run([sys.executable, "-c", {child!r}], check=True, env={{}})
"""
    assert statuses(review(make_shop(tmp_path, {"tests/test_shop.py": test}))) == EXPECTED


def test_cached_first_caller(tmp_path, review):
    tests = {
        "tests/conftest.py": f"""{IMPORTS}@pytest.fixture(scope='session')
def answer():
    return ships_free({ORDER})
""",
        "tests/test_shop.py": "def test_first(answer):\n    pass\n",
        "tests/test_z.py": "def test_later(answer):\n    assert not answer\n",
    }
    record = review(make_shop(tmp_path, tests))
    assert statuses(record) == EXPECTED
    assert killers(record) == {"test_later"}


def test_sysmon_first_hit(tmp_path, review):
    test = f"""{IMPORTS}def test_first():
    ships_free({ORDER})

def test_second():
    assert not ships_free({ORDER})
"""
    record = review(make_shop(tmp_path, {"tests/test_shop.py": test}))
    assert statuses(record) == EXPECTED
    # Only the trace can have told a warm worker that the second test runs the line too.
    warm = [test.id for run in record.runs if run.warm for test in run.tests if test.is_failure]
    assert warm == ["tests/test_shop.py::test_second"]


def test_random_param_ids(tmp_path, review):
    test = f"""import uuid
{IMPORTS}@pytest.mark.parametrize("key", [uuid.uuid4().hex])
def test_keyed(key):
    assert not ships_free({ORDER})
"""
    record = review(make_shop(tmp_path, {"tests/test_shop.py": test}))
    assert statuses(record) == EXPECTED
    assert not record.suites[0].flaky


def test_doctest_only(tmp_path, review):
    example = f"""
        >>> from types import SimpleNamespace
        >>> from shop import ships_free
        >>> ships_free({ORDER})
        False
    """
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
        "tests/test_shop.py": repr(example),
    }
    assert statuses(review(make_shop(tmp_path, files))) == EXPECTED


def test_async_tests(tmp_path, review):
    test = f"""import asyncio
{IMPORTS}@pytest.fixture
async def order():
    return {ORDER}

async def test_later(order):
    await asyncio.sleep(0)
    assert not ships_free(order)
"""
    files = {"pytest.ini": "[pytest]\nasyncio_mode = auto\n", "tests/test_shop.py": test}
    python = make_environment(tmp_path / "venv", [*PYTEST, "pytest-asyncio", "typing_extensions"])
    assert statuses(review(make_shop(tmp_path, files), python)) == EXPECTED
