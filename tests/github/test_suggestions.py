"""An accepted suggestion passes on the change and fails on the mutant; otherwise none is made."""

import subprocess
import sys
from pathlib import Path

import pytest

from fencewalk.github.suggestions import suggest
from tests.github.pulls import HOST, NEW_TESTS, OLD_TESTS, accept, touching, write
from tests.support import records

NPM = Path(__file__).parents[1] / "support/npm/node_modules"
BODY = "\n\n\ndef test_old():\n    assert True\n"
LONG = "".join(f"\n\ndef test_{number}():\n    assert shipping({number})\n" for number in range(4))
CLASS = "import unittest\n\n\nclass Old(unittest.TestCase):\n    def test_a(self):\n        pass\n"
PYTHON_HOSTS = {
    "at_the_end": (OLD_TESTS, NEW_TESTS),
    "in_the_middle": (OLD_TESTS + LONG, NEW_TESTS + LONG),
    "without_the_import": ("", f"import shop.shipping{BODY}"),
    "after_a_class": ("", CLASS),
    "with_constants": ("", f"from pathlib import Path\n\nHERE = Path(__file__).resolve(){BODY}"),
    "windows": ("", "\ufeff" + NEW_TESTS.replace("\n", "\r\n")),
    "no_last_newline": (OLD_TESTS, NEW_TESTS.rstrip()),
    "with_a_main_guard": ("", f"{CLASS}\n\nif __name__ == '__main__':\n    unittest.main()\n"),
}
OFFER = f'''"""Offered."""
from __future__ import annotations

import pytest
{records.TEST.replace("():", "() -> None:").replace("== 0", "== pytest.approx(0)")}'''

SHIPPING = "function shipping(total) { return total >= 50 ? 0 : 5; }\n"
JS_OLD = "describe('old', () => {\n  it('pays', () => { expect(shipping(1)).toBe(5); });\n});\n"
JS_NEW = "test('exactly 50', () => {\n  expect(shipping(50)).toBe(0);\n});\n"
IMPORT = "import { shipping } from '../shipping';\n"
REQUIRE = "const { shipping } = require('../shipping');\n"
JS_HOST = f"import {{ describe, it, expect }} from 'vitest';\n{IMPORT}\n{JS_OLD}"
JS_OFFER = f"import {{ expect, test }} from 'vitest';\n{IMPORT}\n{JS_NEW}"


def accepted(record):
    [suggestion] = suggest(record)
    return accept(record.change.files[-1].head_text, suggestion.line, suggestion.body)


def outputs(folder, command, path, source):
    """What the runner prints on the change, and then on the mutant."""
    for text, status in ((source, 0), (source.replace(">=", ">"), 1)):
        write(folder, {path: text})
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        yield done.stdout + done.stderr


def test_accepted_python_suggestions_pass_on_the_change_and_fail_on_the_mutant(
    tmp_path, monkeypatch
):
    files = {
        f"tests/test_{name}.py": accepted(touching(after, before=before, offer=OFFER))
        for name, (before, after) in PYTHON_HOSTS.items()
    }
    write(tmp_path, files)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    command = [sys.executable, "-B", "-m", "pytest", "-q"]
    on_change, on_mutant = outputs(tmp_path, command, records.PATH, records.HEAD)
    old = sum(after.count("def test_") for _, after in PYTHON_HOSTS.values())
    assert f"{old + len(files)} passed" in on_change
    assert f"{len(files)} failed, {old} passed" in on_mutant


@pytest.mark.parametrize(
    ("runner", "suffix", "source", "host", "offer"),
    [
        (["vitest", "run"], "ts", f"export {SHIPPING}", JS_HOST, JS_OFFER),
        (
            ["jest"],
            "js",
            f"{SHIPPING}exports.shipping = shipping;",
            REQUIRE + JS_OLD,
            REQUIRE + JS_NEW,
        ),
    ],
    ids=["vitest", "jest"],
)
def test_accepted_javascript_suggestions_do_too(
    tmp_path, monkeypatch, runner, suffix, source, host, offer
):
    path = f"test/shipping.test.{suffix}"
    text = accepted(touching(host, before="", offer=offer, path=path))
    write(tmp_path, {path: text, "package.json": "{}", "node_modules/.keep": ""})
    (tmp_path / "node_modules/vitest").symlink_to(NPM / "vitest")
    monkeypatch.setenv("NO_COLOR", "1")
    command = [NPM / ".bin" / runner[0], *runner[1:]]
    on_change, on_mutant = outputs(tmp_path, command, f"shipping.{suffix}", source)
    assert "2 passed" in on_change and "1 failed" in on_mutant and "1 passed" in on_mutant


def test_imports_that_the_file_has_are_not_repeated():
    assert accepted(touching()) == NEW_TESTS + records.TEST.partition("\n")[2]
    record = touching(JS_HOST, before="", offer=JS_OFFER, path="shipping.test.js")
    assert accepted(record) == f"{JS_HOST}\nimport {{ test }} from 'vitest';\n\n{JS_NEW}"


@pytest.mark.parametrize(("value", "fits"), [("setLimit(3)", False), ("() => setLimit(3)", True)])
def test_a_javascript_declaration_may_call_nothing_on_import(value, fits):
    host = f"{JS_HOST}const old = {value};\n"
    assert bool(suggest(touching(host, before="", offer=JS_OFFER, path="a.test.js"))) == fits


def test_a_comment_at_the_end_of_a_test_stays_with_it():
    host = f"{NEW_TESTS}    # And no more.\n"
    assert accepted(touching(host)).startswith(host)


def test_several_tests_make_one_suggestion_and_do_not_shadow_each_other():
    record = touching(offer=OFFER)
    first = record.findings[0]
    for name, source in (("twin", OFFER), ("other", OFFER.replace("exactly", "just"))):
        test = first.test.model_copy(update={"source": source})
        record.findings.append(first.model_copy(update={"id": name, "test": test}))
    assert suggest(record)[0].findings == ("gap-1", "other")
    assert accepted(record).count("import pytest") == 1


@pytest.mark.parametrize(
    ("host", "offer"),
    [
        (records.TEST, records.TEST),
        (f"from other import shipping{BODY}", records.TEST),
        (f"shipping = 1{BODY}", records.TEST),
        (f"{OLD_TESTS}def reset():\n    global shipping\n    shipping = 1\n", records.TEST),
        (f"try:\n    from a import shipping\nexcept ImportError:\n    pass{BODY}", records.TEST),
        (f"from helpers import *{BODY}", records.TEST),
        (f"pytestmark = skip{BODY}", records.TEST),
        (f"numpy = pytest.importorskip('numpy'){BODY}", records.TEST),
        (f"@pytest.fixture(autouse=True)\ndef fake(): ...{BODY}", records.TEST),
        (f"def setup_function(): ...{BODY}", records.TEST),
        (f"import shop\nshop.LIMIT = 3{BODY}", records.TEST),
        (f"import shop\nshop.set_limit(3){BODY}", records.TEST),
        (f"import shop\nOLD = shop.set_limit(3){BODY}", records.TEST),
        (f"import shop\ndel shop.LIMIT{BODY}", records.TEST),
        (f"import shop\nclass TestOld:\n    shop.set_limit(3){BODY}", records.TEST),
        (NEW_TESTS, "import shop\nshop.set_limit(3)\ndef test_new(): ...\n"),
        (f"# coding: latin-1{BODY}", records.TEST),
        (f"def broken(:{BODY}", records.TEST),
        (f"def tmp_path(): ...{BODY}", "def test_new(tmp_path): ...\n"),
        (f"from os import open{BODY}", "def test_new():\n    open('a')\n"),
        ("def test_old():\n    open('a')\n", "from os import open\ndef test_new(): ...\n"),
        (NEW_TESTS, "pytestmark = slow\ndef test_new(): ...\n"),
        (NEW_TESTS, "from __future__ import annotations\ndef test_new(a: b): ...\n"),
        (NEW_TESTS, "import os; a = 1\ndef test_new(): ...\n"),
        (NEW_TESTS, "def test_new():\n    '\u202e'\n"),
        (NEW_TESTS, "(" * 5000),
        (NEW_TESTS, ""),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_python_files_that_could_affect_each_other_get_no_suggestion(host, offer):
    assert suggest(touching(host, before="", offer=offer)) == []


@pytest.mark.parametrize(
    ("host", "offer"),
    [
        (JS_HOST.replace("../shipping", "../other"), JS_OFFER),
        (JS_HOST.replace("{ shipping }", "{ other as shipping }"), JS_OFFER),
        (JS_HOST.replace("{ shipping }", "shipping"), JS_OFFER),
        (JS_HOST.replace("pays", "exactly 50"), JS_OFFER),
        (JS_HOST.replace("it(", "it.only("), JS_OFFER),
        (f"{JS_HOST}const test = 1;\n", JS_OFFER),
        (f"{JS_HOST}function helper() {{}}\n", f"{JS_OFFER}const helper = 1;\n"),
        (f"{JS_HOST}const {{ Date }} = fakes;\n", JS_OFFER.replace("50)", "Date.now())")),
        (f"{JS_HOST}vi.mock('../shipping');\n", JS_OFFER),
        (f"{JS_HOST}beforeEach(reset);\n", JS_OFFER),
        (f"// @vitest-environment jsdom\n{JS_HOST}", JS_OFFER),
        (REQUIRE + JS_OLD, JS_OFFER),
        (f"{JS_HOST}it(\n", JS_OFFER),
    ],
    ids=lambda text: ascii(text[-24:]),
)
def test_javascript_files_that_could_affect_each_other_get_no_suggestion(host, offer):
    assert suggest(touching(host, before="", offer=offer, path="shipping.test.js")) == []


def test_no_suggestion_without_a_place_for_it():
    long_test = "def test_old():\n" + "    assert True\n" * 20
    deep_inside = touching(long_test, before=long_test.replace("True", "1", 1))
    deep_inside.change.files[-1].lines = [2]
    elsewhere, helper, failing = touching(), touching(path="tests/shipping.py"), touching()
    elsewhere.change.files[-1].path = HOST.replace("tests/", "tests/unit/")
    failing.findings[0].test.grid[1].result = "failed"
    assert [suggest(one) for one in (deep_inside, elsewhere, helper, failing)] == [[]] * 4
