import io
import unittest
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.languages.python.unittest_style import as_test_case


def passes(source):
    namespace = {}
    exec(source, namespace)
    [case] = [kind for name, kind in namespace.items() if name.startswith("TestIt")]
    suite = unittest.defaultTestLoader.loadTestsFromTestCase(case)
    result = unittest.TextTestRunner(stream=io.StringIO()).run(suite)
    assert (result.testsRun, result.errors) == (1, [])
    return result.wasSuccessful()


def test_a_function_becomes_a_case():
    written = """\
        import pytest

        from shop import fee


        def test_low_fee():
            with pytest.raises(ValueError):
                fee(-1)
            assert fee(2) == pytest.approx(0.3)
            assert fee(0) is None
        """
    assert as_test_case(dedent(written), "django.test") == dedent("""\
        from django.test import TestCase

        from shop import fee


        class TestLowFee(TestCase):
            def test_low_fee(self):
                with self.assertRaises(ValueError):
                    fee(-1)
                self.assertAlmostEqual(fee(2), 0.3, delta=3e-07)
                self.assertIsNone(fee(0))
        """)


@pytest.mark.parametrize(
    "source",
    [
        "def test_it(capsys):\n    print(1)\n    assert capsys.readouterr().out == '1\\n'\n"
        "    assert not capsys.readouterr().out\n",
        'def test_it():\n    text = """a\nb"""\n    assert text == \'a\\nb\'\n',
        "async def test_it():\n    assert 1 < 2 < 3\n",
        "import unittest\nclass TestIt(unittest.TestCase):\n"
        "    def test_it(self):\n        assert 1\n",
    ],
)
def test_it_still_passes(source):
    assert passes(as_test_case(source, "unittest"))


def test_what_needs_pytest_is_refused():
    source = "import pytest\ndef test_it():\n    assert [1.0] == pytest.approx([1.0])\n"
    assert as_test_case(source, "unittest") is None


VALUES = st.sampled_from(["1", "None", "'é'", "(1, 2)", "[\n0]", "(0 or 1)", f"'{'x' * 90}'"])


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.sampled_from(["{} == {}", "{} != {}", "{} in [{}]", "not {} == {}", "{} and {}"]),
    VALUES,
    VALUES,
)
def test_a_check_keeps_its_outcome(shape, left, right):
    check = shape.format(left, right)
    source = as_test_case(f"def test_it():\n    assert {check}\n", "unittest")
    assert passes(source) == bool(eval(check))
