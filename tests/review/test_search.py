"""One whole review of a library that has a chosen mistake in each function."""

import re
import subprocess
import textwrap

import pytest

from fencewalk.languages.interface import Mutation
from tests.support.projects import lean_python, make_repo, review_repo

LIBRARY = textwrap.dedent("""
    import argparse
    import asyncio
    import itertools
    import os
    import platform
    import random
    import re
    import threading
    import uuid

    LONGEST = 5
    RATES = {}
    VERSION = re.compile(r"v\\d+$")

    def grade(score):
        return "pass" if score >= 50 else "fail"

    def shipping(price, quantity):
        if quantity <= 0:
            raise ValueError("quantity must be positive")
        return price + quantity

    def is_short(name):
        return len(name) <= LONGEST

    def is_version(text):
        return bool(VERSION.match(text))

    async def shout(words):
        await asyncio.sleep(0)
        return [word.upper() for word in words]

    def save(path, text):
        path.write_text(text.strip())

    def home():
        return os.getenv("APP_HOME") + "/data"

    def pad(text, width=8):
        return text.ljust(width)

    def discount(cart):
        return len(cart.items()) * 7

    def area(side):
        return side * side + 3

    def slug(title):
        return title.lower().replace(" ", "-")

    def worth(account):
        return account.balance * 12

    def sample():
        return "kept" if random.random() < 0.001 else "dropped"

    def plural(word):
        return word + "s" if word != "mouse" else "mouses"

    def admit(header):
        fields = dict(part.split("=") for part in header.split(","))
        return fields["user"] if fields["role"] == "admin" else "refused"

    def configure(app):
        app.config["SAME_SITE"] = "Lax"

    def convert(amount, unit):
        return amount * RATES.get(unit, 1) - 4

    async def fetch(key):
        return {"key": key, "tries": 41}

    def announce(name):
        print("Welcome,", name.title())

    def initials(names):
        return [name[0].upper() for name in names]

    def mail(to):
        return f"Id: {uuid.uuid4().hex}0\\nFrom: shop\\nTo: {to} (customer)\\n\\nThanks"

    def rows(app):
        return app.config.get("PAGE_" + "rows".upper(), 10)

    def notify(listener, event, **details):
        listener(event, **details)

    def spelling(text):
        try:
            import json
        except ImportError:
            raise RuntimeError("spelling needs json") from None
        return json.dumps(text)

    def verify(token, strict=True):
        if strict is not False and token.endswith("!"):
            raise ValueError("the token is forged")
        return token

    def nested(depth):
        return Node([nested(depth - 1)], "branch") if depth else Node([], "leaf")

    def clock():
        return threading.Event()

    class Node:
        def __init__(self, children, kind):
            self.children, self.kind, self.id = children, kind, uuid.uuid4().hex[:8]

    def agent():
        return "shop " + platform.python_version()

    def usage():
        return argparse.ArgumentParser().format_usage().strip()

    def first(items):
        return itertools.islice(items, 1)

    def wasteful(n):
        spare = n * 9
        return n

    class Cart:
        def __init__(self):
            self._items = []

        def add(self, item):
            self._items.append(item)
            return self

        def items(self):
            return list(self._items)

    class Account:
        def __init__(self, balance):
            self.balance = balance
            self.history = []

        def withdraw(self, amount):
            self.balance -= amount
            self.history.append(-amount)
""").lstrip()
TESTS = """
    import argparse
    import asyncio
    import unittest
    from unittest import mock

    import pytest

    import lib
    from lib import Account, grade
    from tests.shapes import SquareChecks


    def check_slug(title, expected):
        assert lib.slug(title) == expected


    def check_initials(names, expected):
        assert sorted(lib.initials(names)) == sorted(expected)


    @pytest.mark.parametrize("score, expected", [(90, "pass"), (10, "fail")])
    def test_grade(score, expected):
        assert grade(score) == expected


    def test_shipping():
        assert lib.shipping(10, 2) == 12


    def test_texts():
        assert lib.is_short("abc")
        assert lib.is_version("v12")
        assert lib.pad("a").strip() == "a"


    def test_save(tmp_path):
        file = tmp_path / "note.txt"
        lib.save(file, "hello")
        assert file.exists()


    @mock.patch("os.getenv", return_value="/srv")
    def test_home(getenv):
        assert lib.home().startswith("/srv")


    def test_items(cart):
        assert len(cart.items()) == 1


    def test_discount(cart):
        assert lib.discount(cart)


    def test_admit(tmp_path):
        assert lib.admit(f"user=ada,home={tmp_path},role=admin") == "ada"


    def test_configure():
        app = argparse.Namespace(config=dict.fromkeys(range(40)))
        lib.configure(app)


    def test_convert():
        lib.RATES["yard"] = 3
        assert lib.convert(10, "yard")
        del lib.RATES["yard"]


    def test_add():
        cart = lib.Cart()
        cart.add("tea")
        assert cart.items() == ["tea"]


    def test_slug():
        check_slug("a b", "a-b")


    @pytest.mark.parametrize("account", [Account(2), Account(3)])
    def test_worth(account):
        assert lib.worth(account)


    def test_fetch():
        async def main():
            found = await lib.fetch("a")
            assert found["key"] == "a"

        asyncio.run(main())


    def test_announce():
        lib.announce("ada")


    def test_initials():
        check_initials(["Bo", "Ada"], ["A", "B"])


    def test_mail():
        assert lib.mail("ada")


    def test_rows():
        app = argparse.Namespace(config={})
        assert lib.rows(app) == 10


    def test_notify():
        lib.notify(lambda event: None, "saved")


    def test_verify():
        assert lib.verify("a-good-token")


    def test_forged():
        with pytest.raises(ValueError):
            lib.verify("a-forged-token!")


    def test_nested():
        assert lib.nested(4).children


    def test_others():
        assert lib.spelling("a")
        lib.clock()
        assert lib.agent() and lib.usage() and lib.first("ab")


    def test_the_rest():
        assert lib.sample()
        assert lib.plural("cat") == "cats"
        assert lib.wasteful(2) == 2


    @pytest.mark.xfail
    def test_irregular():
        assert lib.plural("mouse") == "mice"


    class TestSmallSquare(SquareChecks):
        side = 2


    class AccountTest(unittest.TestCase):
        def setUp(self):
            self.account = Account(100)

        def test_withdraw(self):
            self.account.withdraw(30)
            self.assertEqual(self.account.balance, 70)


    class ShoutTest(unittest.IsolatedAsyncioTestCase):
        async def test_shout(self):
            self.assertEqual(len(await lib.shout(["a", "b"])), 2)
"""
WIDTH = "[flake8]\nmax-line-length = 100\n"
FILES = {
    "lib.py": LIBRARY,
    "tests/__init__.py": "",
    "tests/test_lib.py": TESTS,
    "tests/shapes.py": """
        from lib import area

        class SquareChecks:
            def test_area(self):
                assert area(self.side) > 0
    """,
    "tests/conftest.py": """
        import pytest
        from lib import Cart

        @pytest.fixture
        def cart():
            made = Cart()
            made.add("tea")
            yield made
    """,
}
# The function, its code and the mistake; and pieces that a test for it can't do without.
CLOSED = {
    "boundary": ("grade", "score >= 50", "score > 50", ['(50, "pass")']),
    "guard": ("shipping", "quantity <= 0", "quantity < 0", ["pytest.raises(ValueError)", ", 0)"]),
    "constant": ("", "LONGEST = 5", "LONGEST = 6", ["is_short(", "is False"]),
    "pattern": ("", 'r"v\\d+$"', 'r"v\\d*$"', ['is_version("v', "is False"]),
    "coroutine": ("shout", "word.upper()", "word", ["self.assertEqual(await lib.shout"]),
    "file": ("save", "text.strip())", "'')", ['read_text() == "hello"']),
    "mock": ("home", '"/data"', '""', ['== "/srv/data"']),
    "default": ("pad", "8", "9", ["lib.pad("]),
    "setting": ("configure", '"Lax"', '"None"', ['app.config["SAME_SITE"] == "Lax"']),
    "f-string": ("admit", '"refused"', "None", ["role=", '== "refused"']),
    "copy": ("Cart.items", "list(self._items)", "self._items", ["(cart):", "items().clear()"]),
    "set-up": (
        "Account.withdraw",
        "(-amount)",
        "(amount)",
        ["self.assertEqual(", "history, [-30])"],
    ),
    # The unit is unknown only if what an earlier script put there is gone again.
    "global state": ("convert", "1) - 4", "0) - 4", ["lib.convert(10, ", " == 6"]),
    "dropped result": ("Cart.add", "return self\n", "return None\n", [") is cart"]),
    "conftest": ("discount", ") * 7", ") * 8", ["lib.discount(cart) == 7"]),
    "inherited": ("area", "side + 3", "side + 4", ["area(self.side) == 7"]),
    "helper": ("slug", "title.lower()", "title", ["check_slug("]),
    "nested": ("fetch", "41", "42", ["async def main():", "41", "asyncio.run(main())"]),
    "printed": ("announce", "name.title()", "name", ["redirect_stdout(", "Welcome, Ada"]),
    "helper that sorts": ("initials", "name[0].upper()", "name[0]", ["check_initials("]),
    "text with a token": ("mail", " (customer)", "", ['"To: ada (customer)" in lib.mail("ada")']),
    "looked-up key": ("rows", '"PAGE_" +', '"X_" +', ['app.config["PAGE_ROWS"] = 11']),
    "callback": ("notify", "event, **details)\n", "event)\n", ["mock.Mock(", "call_args.kwargs"]),
    "library": ("spelling", "except ImportError", "except ()", ['{"json": None}', "RuntimeError"]),
    "two edits": ("verify", "strict is not False", "True", ["strict=False", '!"']),
    "deep value": ("nested", '"leaf"', '"twig"', ['.kind == "leaf"']),
    "foreign object": ("clock", "threading.Event()", "None", ["isinstance(", "clock(), Event)"]),
    "row made by a call": ("worth", "* 12", "* 13", ["Account(", "lib.worth(account) =="]),
}
OPEN = {
    "rare luck": ("sample", '"dropped"', '"lost"', "not_observable"),
    "known bug": ("plural", '"mouses"', '"meese"', "not_observable"),
    "version": ("agent", '"shop "', '"shop/"', "never_escaped"),
    "program": ("usage", ".format_usage().strip()", ".format_usage()", "never_escaped"),
    "iterator": (
        "first",
        "itertools.islice(items, 1)",
        "itertools.chain(itertools.islice(items, 1))",
        "never_escaped",
    ),
    "unused": ("wasteful", "n * 9", "n * 10", "never_escaped"),
}


@pytest.mark.parametrize("name", CLOSED)
def test_a_mistake_gets_a_verified_test_in_the_style_of_its_neighbour(record, name):
    finding = finding_for(record, name)

    assert finding.test, finding.diagnosis
    assert all(piece in finding.test.code for piece in CLOSED[name][3]), finding.test.code
    assert (finding.test.path, finding.test.origin) == ("tests/test_lib.py", "search")
    assert [cell.result for cell in finding.test.grid[1:]] == ["passed", "failed"]


def test_a_test_says_what_it_holds_or_joins_one_that_exists(record):
    guard, row, check = (finding_for(record, one).test for one in ("guard", "boundary", "set-up"))

    assert guard.code.startswith(
        "def test_shipping_rejects_quantity_of_zero():\n    # Quantity must be positive.\n"
    )
    assert row.id == "tests/test_lib.py::test_grade[50-pass]"
    assert check.id == check.beside == "tests/test_lib.py::AccountTest::test_withdraw"


def test_no_offered_test_compares_a_thing_with_itself(record):
    codes = [one.test.code for one in record.findings if one.test]

    assert [code for code in codes if re.search(r"assert (\w+) is \1\b", code)] == []


def test_a_finding_says_what_the_call_does_with_and_without_the_mistake(record):
    witness = finding_for(record, "boundary").witness

    assert witness.call == "grade(50)"
    assert "pass" in witness.on_change and "fail" in witness.on_mutant


@pytest.mark.parametrize("name", OPEN)
def test_no_accident_is_pinned_and_the_gap_stays(record, name):
    finding = finding_for(record, name)

    assert (finding.test, finding.diagnosis.kind) == (None, OPEN[name][3])


def test_all_the_patches_apply_and_the_suite_then_passes_outside_the_sandbox(repo, record):
    tests = [finding.test for finding in record.findings if finding.test]
    for test in tests:
        subprocess.run(["git", "apply"], input=test.patch.encode(), cwd=repo, check=True)
    command = [lean_python(), "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=repo, capture_output=True, text=True, check=False)

    added = sum(test.id != test.beside for test in tests)
    assert f"{29 + added} passed, 1 xfailed" in done.stdout


def test_a_test_that_fails_here_does_not_keep_a_gap_from_getting_one(tmp_path):
    base = {"lib.py": "def grade(score):\n    return 'pass'\n", "pytest.ini": ""}
    change = {
        "lib.py": "def grade(score):\n    return 'pass' if score >= 50 else 'fail'\n",
        "test_lib.py": """
            from lib import grade

            def test_grade():
                assert (grade(90), grade(10)) == ("pass", "fail")

            def test_from_file():
                assert grade(int(open("missing.txt").read())) == "pass"
        """,
    }
    record = review_repo(make_repo(tmp_path, base, change), offline=True, skip=("claim",))

    [gap] = [one for one in record.findings if one.mutant]
    assert "grade(50)" in gap.test.code
    assert not gap.headline and "test_from_file does not pass here" in gap.caveat


def finding_for(record, name):
    [mutant] = [one for one in record.mutants if one.description == name]
    [finding] = [one for one in record.findings if mutant.id in one.mutants]
    return finding


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return make_repo(
        tmp_path_factory.mktemp("search"), {"pytest.ini": "", "setup.cfg": WIDTH}, FILES
    )


@pytest.fixture(scope="module")
def record(repo):
    mutations = [
        Mutation("lib.py", start, start + len(old), new.encode(), name, name, symbol)
        for name, (symbol, old, new, _) in {**CLOSED, **OPEN}.items()
        for start in [LIBRARY.index(old)]
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("fencewalk.review.gaps.lens.rule_mutations", lambda *_: mutations)
        patch.setattr("fencewalk.review.gaps.search.MAX_TESTS", len(mutations))
        patch.setattr("fencewalk.review.search.MAX_SECONDS", 40)
        return review_repo(repo, offline=True, skip=("claim", "probes"), budget=3000)


@pytest.mark.usefixtures("short_search")
def test_a_constant_of_another_file_gets_a_test_unless_its_effect_is_a_suspect(tmp_path):
    lib = "def fee(price):\n    return {}\n\n\ndef tip(price):\n    return {}\n"
    tests = "import lib\n" + "".join(
        f"\n\ndef test_{name}():\n    assert lib.{name}(10) > 0\n" for name in ("fee", "tip")
    )
    base = {"config.py": "", "lib.py": lib.format(3, 1), "test_lib.py": tests}
    change = {
        "config.py": "FEE = 3\nTIP = 2\n",
        "lib.py": "import config\n\n\n" + lib.format("config.FEE", "config.TIP"),
    }
    record = review_repo(make_repo(tmp_path, base, change), offline=True, skip=("claim",))

    constants = {one.after.strip(): one.id for one in record.mutants}
    fee, tip = (
        next(one for one in record.findings if constants[edited] in one.mutants)
        for edited in ("FEE = 4", "TIP = 3")
    )
    assert "lib.fee(10) == 3" in fee.test.code
    assert constants["FEE = 4"] in fee.test.kills
    assert tip.test is None
    assert "may be a mistake" in tip.diagnosis.text


@pytest.mark.usefixtures("short_search")
def test_a_written_test_runs_where_the_user_named_single_tests_for_unittest(tmp_path):
    tests = """
        import unittest
        from lib import grade

        class Grades(unittest.TestCase):
            def test_high(self):
                self.assertEqual(grade(90), "pass")

            def test_low(self):
                self.assertEqual(grade(10), "fail")
    """
    lib = "def grade(score):\n    return 'pass' if score {} else 'fail'\n"
    base = {"lib.py": lib.format("> 49"), "tests.py": tests}
    repo = make_repo(tmp_path, base, {"lib.py": lib.format(">= 50")})
    labels = ("tests.Grades.test_high", "tests.Grades.test_low")

    record = review_repo(repo, offline=True, skip=("claim",), runner_args=labels)

    assert record.suites[0].runner == "unittest"
    assert any("grade(50)" in one.test.code for one in record.findings if one.test)
