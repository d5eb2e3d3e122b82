"""One real search, in the sandbox, over a library with a chosen mistake in each function."""

import sys
import textwrap

import pytest

from fencewalk.languages.interface import Mutation, Reach, SearchRequest, Selection, Target
from fencewalk.review.bench import Trial
from fencewalk.review.options import Options
from fencewalk.review.pipeline import open_baselines
from tests.support.projects import make_repo

# Far more than it needs: the search must end by its count of inputs, on any machine.
SECONDS = 900
LIBRARY = textwrap.dedent("""
    import asyncio
    import datetime
    import enum
    import functools
    import os
    import random
    import re
    import shutil
    import time
    from dataclasses import dataclass

    LONGEST = 5
    VERSION = re.compile(r"v\\d+$")


    def grade(score):
        return "pass" if score >= 50 else "fail"


    def shipping(price, quantity):
        if quantity <= 0:
            raise ValueError("quantity must be positive")
        return 0 if price * quantity >= 100 else 5


    def clamp(x, lo, hi):
        if x < lo:
            return lo
        return min(x, hi)


    def is_short(name):
        return len(name) <= LONGEST


    def is_version(text):
        return bool(VERSION.match(text))


    def merge_into(target, extra):
        target.update(extra)
        return len(extra)


    def evens(start):
        while True:
            yield start
            start += 2


    async def shout(words):
        await asyncio.sleep(0)
        return [word.upper() for word in words]


    def save(path, text):
        path.write_text(text.strip())


    def home():
        return os.getenv("APP_HOME") + "/data"


    def jitter(base):
        return base + random.choice([1, 2])


    def next_year():
        return datetime.datetime.now().year + 1


    def half_of_day():
        return datetime.datetime.utcnow().hour // 12 + 20


    def hour_of(stamp):
        return datetime.datetime.fromtimestamp(stamp).hour + 30


    def style():
        return "colour" if os.environ.get("TERM") else "plain"


    def workers():
        return os.cpu_count() + 40


    def sample():
        return "kept" if random.random() < 0.001 else "dropped"


    def elapsed():
        start = time.perf_counter()
        return int((time.perf_counter() - start) * 100) + 60


    def export(text):
        with open("export.txt", "w") as file:
            return file.write(text) + 70


    def plural(word):
        return word + "s"


    def wasteful(n):
        spare = n * 7
        return n


    def countdown(n):
        while n > 0:
            n -= 1
        return n


    def doubled(function):
        @functools.wraps(function)
        def wrapper(n):
            return function(n) * 2

        return wrapper


    @doubled
    def same(n):
        return n


    class Level(enum.Enum):
        LOW = 1
        HIGH = 2


    def level(load: float) -> Level:
        return Level.HIGH if load > 0.8 else Level.LOW


    def initials(name):
        return "".join(part[0].lower() for part in name.split())


    @dataclass
    class Item:
        name: str
        quantity: int = 1


    class Cart:
        def __init__(self):
            self._items = []

        def add(self, item):
            self._items.append(item)

        def items(self):
            return list(self._items)

        def _audit(self):
            return len(self._items) + 10


    class Account:
        def __init__(self, balance):
            self.balance = balance
            self.history = []

        def withdraw(self, amount):
            self.balance -= amount
            self.history.append(-amount)


    class Refused(Exception):
        def __init__(self, message, code):
            self.code = code + 400


    def badge(user):
        spare = len(user) + 1
        return str(user["id"])


    def scale(n):
        return n * 4


    def shell():
        return "sh" if shutil.which("sh") else "cmd"


    async def halve(n):
        return n // 2


    class Lamp:
        def set_on(self, on):
            self._on = on

        def is_on(self):
            return self._on
""").lstrip()
TESTS = """
    import asyncio
    import unittest
    import uuid
    from unittest import mock

    import pytest

    import lib
    from lib import Account, Cart, Item, Lamp, clamp, grade, is_short, shipping


    @pytest.mark.parametrize("score, expected", [(90, "pass"), (10, "fail")])
    def test_grade(score, expected):
        assert grade(score) == expected

    def test_shipping():
        assert shipping(10, 2) == 5

    def test_clamp():
        for x, wanted in [(0, 0), (5, 5), (11, 10)]:
            assert clamp(x, 0, 10) == wanted

    def test_is_short():
        assert is_short("abc")

    def test_is_version():
        assert lib.is_version("v12")

    def test_merge_into():
        assert lib.merge_into({"a": 1}, {"b": 2}) == 1

    def test_evens():
        assert next(lib.evens(0)) == 0

    @pytest.mark.asyncio
    async def test_shout():
        assert len(await lib.shout(["a", "b"])) == 2

    def test_save(tmp_path):
        file = tmp_path / "note.txt"
        lib.save(file, "hello")
        assert file.exists()

    @mock.patch("os.getenv", return_value="/srv")
    def test_home(getenv):
        assert lib.home().startswith("/srv")

    def test_luck():
        assert lib.jitter(10) > 0
        assert lib.next_year() > 2000

    def test_surroundings():
        assert lib.half_of_day() and lib.hour_of(0) and lib.style()

    def test_machine():
        assert lib.workers() and lib.sample() and lib.elapsed()

    def test_export():
        assert lib.export("a")

    @pytest.mark.xfail
    def test_plural():
        assert lib.plural("mouse") == "mice"

    def test_numbers():
        assert lib.wasteful(2) == 2
        assert lib.countdown(3) == 0
        assert lib.same(3) > 0

    @pytest.fixture
    def cart():
        made = Cart()
        made.add(Item("tea"))
        return made

    def test_items(cart):
        assert len(cart.items()) == 1

    def test_audit(cart):
        assert cart._audit()

    def test_refused():
        assert lib.Refused("no", 3)

    @pytest.fixture
    def user():
        yield {"id": uuid.uuid4()}
        print("gone")

    def test_badge(user):
        assert lib.badge(user)

    def in_a_loop(test):
        return lambda: asyncio.run(test())

    @in_a_loop
    async def test_halve():
        assert await lib.halve(8)

    def test_scale():
        with mock.patch.dict("os.environ"):
            small = lib.scale(1)
            large = lib.scale(5)
            assert small.real < large.real

    def test_lamp():
        lamp = Lamp()
        lamp.set_on(False)

    class AccountTest(unittest.TestCase):
        def setUp(self):
            self.account = Account(100)

        def test_withdraw(self):
            self.account.withdraw(30)
            self.assertEqual(self.account.balance, 70)
"""
# By id: the function, the code and its replacement, and the test that reaches it.
MISTAKES = {
    "boundary": ("grade", "score >= 50", "score > 50", "test_grade[90-pass]"),
    "guard": ("shipping", "quantity <= 0", "quantity < 0", "test_shipping"),
    "product": ("shipping", "quantity >= 100", "quantity > 100", "test_shipping"),
    "constant": ("", "LONGEST = 5", "LONGEST = 6", "test_is_short"),
    "pattern": ("", 'r"v\\d+$"', 'r"v\\d*$"', "test_is_version"),
    "in place": ("merge_into", "target.update(extra)", "pass", "test_merge_into"),
    "generator": ("evens", "start += 2", "start += 3", None),
    "coroutine": ("shout", "word.upper()", "word", "test_shout"),
    "file": ("save", "path.write_text(text.strip())", "path.write_text('')", "test_save"),
    "patched": ("home", '"/data"', '""', "test_home"),
    "closure": ("doubled", "function(n) * 2", "function(n) * 3", "test_numbers"),
    "annotated": ("level", "Level.HIGH if", "None if", None),
    "guessed": ("initials", "part[0].lower()", "part[0]", None),
    "default": ("Item", "quantity: int = 1", "quantity: int = 2", "test_items"),
    "copy": ("Cart.items", "list(self._items)", "self._items", "test_items"),
    "unittest": ("Account.withdraw", "(-amount)", "(amount)", "AccountTest::test_withdraw"),
    "switch": ("Lamp.set_on", "self._on = on", "self._on = False", "test_lamp"),
    "switch, the other way": ("Lamp.set_on", "self._on = on", "self._on = True", "test_lamp"),
    "exception": ("Refused.__init__", "code + 400", "code + 401", "test_refused"),
    "block": ("scale", "n * 4", "n * 5", "test_scale"),
    "own loop": ("halve", "n // 2", "n // 3", "test_halve"),
    "fixture's id": ("badge", "len(user) + 1", "len(user) + 2", "test_badge"),
    "installed program": ("shell", '"sh" if', '"bash" if', None),
    "range": ("clamp", "x < lo", "x <= lo", "test_clamp"),
    "random": ("jitter", "base + random", "base - random", "test_luck"),
    "clock": ("next_year", "year + 1", "year + 2", "test_luck"),
    "time of day": ("half_of_day", "12 + 20", "12 + 21", "test_surroundings"),
    "time zone": ("hour_of", "hour + 30", "hour + 31", "test_surroundings"),
    "terminal": ("style", '"plain"', '""', "test_surroundings"),
    "cores": ("workers", "() + 40", "() + 41", "test_machine"),
    "rare luck": ("sample", '"dropped"', '""', "test_machine"),
    "stopwatch": ("elapsed", "100) + 60", "100) + 61", "test_machine"),
    "litter": ("export", "(text) + 70", "(text) + 71", "test_export"),
    "known bug": ("plural", 'word + "s"', "word", "test_plural"),
    "unused": ("wasteful", "n * 7", "n * 8", "test_numbers"),
    "endless": ("countdown", "n -= 1", "n -= 0", "test_numbers"),
    "private": ("Cart._audit", "+ 10", "+ 11", "test_audit"),
}
WRITTEN = {
    "boundary": ['assert grade(50) == "pass"'],
    "guard": ["with pytest.raises(ValueError):", "    shipping(10, 0)"],
    "product": ["assert shipping(50, 2) == 0"],
    "constant": ['assert is_short("abcabc") is False'],
    "in place": [
        'target = {"a": 1}',
        'lib.merge_into(target, {"b": 2})',
        'assert target == {"a": 1, "b": 2}',
    ],
    "pattern": ['assert lib.is_version("v") is False'],
    "generator": ["assert list(islice(evens(0), 5)) == [0, 2, 4, 6, 8]"],
    "coroutine": ['assert await lib.shout(["a", "b"]) == ["A", "B"]'],
    "file": [
        'file = tmp_path / "note.txt"',
        'lib.save(file, "hello")',
        'assert file.read_text() == "hello"',
    ],
    "patched": ['assert lib.home() == "/srv/data"'],
    "exception": ['assert lib.Refused("no", 3).code == 403'],
    "closure": ["assert lib.same(3) == 6"],
    "annotated": ["assert level(2.5) == Level.HIGH"],
    "guessed": ['assert initials("ABC") == "a"'],
    "unittest": [
        "account = Account(100)",
        "account.withdraw(30)",
        "assert account.history == [-30]",
    ],
    "switch": [
        "lamp = Lamp()",
        "lamp.set_on(False)",
        "assert lamp.is_on() is False",
        "lamp.set_on(True)",
        "assert lamp.is_on() is True",
    ],
}
UNWITNESSED = {
    "range": "never_differed",
    "fixture's id": "not_observable",
    "installed program": "not_observable",
    "random": "not_observable",
    "clock": "not_observable",
    "time of day": "not_observable",
    "time zone": "not_observable",
    "terminal": "not_observable",
    "cores": "not_observable",
    "rare luck": "not_observable",
    "stopwatch": "not_observable",
    "litter": "not_reached",
    "unused": "never_escaped",
    "endless": "not_observable",
    "private": "not_reached",
}


def target(name):
    symbol, old, new, test = MISTAKES[name]
    start = LIBRARY.index(old)
    # The id serves as the family too, which matters for "copy".
    mutation = Mutation("lib.py", start, start + len(old), new.encode(), name, name, symbol)
    reach = Reach((f"tests/test_lib.py::{test}",) if test else ())
    return Target(name, mutation, reach, group=name.partition(",")[0])


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    base = {"pytest.ini": "[pytest]\npythonpath = .\n"}
    head = {"lib.py": LIBRARY, "tests/test_lib.py": TESTS}
    repo = make_repo(tmp_path_factory.mktemp("search"), base, head)
    options = Options(repo=repo, python=sys.executable, offline=True, budget=3 * SECONDS)
    with open_baselines(options) as context:
        yield context


@pytest.fixture(scope="module")
def search(context):
    targets = [target(name) for name in MISTAKES]
    [suite], bench = context.suites, context.bench
    return suite.project.editor.search(
        SearchRequest(targets, [], [], SECONDS, bench.slots), bench.run_jobs
    )


def best(search, name):
    found = [candidate for candidate in search.candidates if candidate.target == name]
    assert found, search.diagnoses[name]
    return found[0]


@pytest.mark.parametrize("name", WRITTEN)
def test_writes_the_few_lines_that_show_the_mistake(search, name):
    lines = best(search, name).source.splitlines()

    assert [line[4:] for line in lines if line.startswith("    ")] == WRITTEN[name]


def test_a_test_is_named_for_the_behaviour_and_imports_only_what_it_needs(search):
    candidate = best(search, "boundary")

    assert candidate.path == "tests/test_grade_with_score_50_returns_pass.py"
    assert candidate.source == (
        "from lib import grade\n\n\n"
        "def test_grade_with_score_50_returns_pass():\n"
        '    assert grade(50) == "pass"\n'
    )
    witness = candidate.witness
    assert (witness.call, witness.on_change, witness.on_mutant) == (
        "grade(50)",
        'returns `"pass"`',
        'returns `"fail"`',
    )


def test_an_async_test_keeps_the_decorator_that_runs_it(search):
    assert "@in_a_loop\nasync def test_halve" in best(search, "own loop").source


def test_a_decorated_class_and_a_search_that_cannot_start_spoil_no_other(tmp_path):
    library = textwrap.dedent("""
        import functools

        @functools.cache
        class Conf:
            def big(self, n):
                return n >= 5

        class Strict(type):
            def __getattribute__(cls, name):
                if name == "__name__":
                    raise RuntimeError
                return super().__getattribute__(name)

        class Odd(metaclass=Strict):
            def small(self, n):
                return n <= 2

        class Odder(Odd): ...
    """).lstrip()
    tests = "from lib import Conf\n\ndef test_it():\n    assert Conf().big(9)\n"
    repo = make_repo(tmp_path, {"pytest.ini": ""}, {"lib.py": library, "test_lib.py": tests})
    targets = []
    for symbol, sign in (("Odd.small", "<="), ("Conf.big", ">=")):
        at = library.index(sign)
        mutation = Mutation("lib.py", at, at + 2, sign[0].encode(), symbol, symbol, symbol)
        targets.append(Target(symbol, mutation, Reach(("test_lib.py::test_it",)), group=symbol))

    options = Options(repo=repo, python=sys.executable, offline=True, budget=3 * SECONDS)
    with open_baselines(options) as context:
        [suite], run = context.suites, context.bench.run_jobs
        search = suite.project.editor.search(SearchRequest(targets, [], [], SECONDS, 1), run)

    assert best(search, "Conf.big").witness.call.endswith(".big(5)")
    assert search.diagnoses["Odd.small"].kind == "cut_short"


def test_the_input_of_an_expected_failure_is_not_pinned(search):
    assert not any("mouse" in one.source for one in search.candidates)


def test_a_block_is_shrunk_too(search):
    source = best(search, "block").source
    assert source.count("lib.scale(") == 1 and "def test_scale" in source


def test_a_field_default_is_changed_in_memory(search):
    assert "quantity=1" in best(search, "default").source


def test_a_dropped_copy_is_shown_by_changing_the_result(search):
    assert "cart.items().clear()" in best(search, "copy").source


@pytest.mark.parametrize("name", UNWITNESSED)
def test_pins_no_accident_and_says_how_far_the_difference_got(search, name):
    assert [one.source for one in search.candidates if one.target == name] == []
    assert search.diagnoses[name].kind == UNWITNESSED[name]
    assert "equivalent" not in search.diagnoses[name].text


def test_every_test_passes_from_its_file_and_keeps_to_the_public_api(context, search):
    project = context.suites[0].project
    files = {f"tests/test_{n}.py": one.source for n, one in enumerate(search.candidates)}
    edits = {path: text.encode() for path, text in files.items()}

    [ran] = context.bench.run([Trial(context.suites[0], "gate", Selection(tuple(files)), edits)])
    report = ran.report

    assert (report.result, len(report.passed)) == ("passed", len(files))
    assert [project.editor.inspect_test(*file).problems for file in files.items()] == [()] * len(
        files
    )
