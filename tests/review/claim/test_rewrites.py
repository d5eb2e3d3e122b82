import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.languages.bodies import body_of, is_announced, line_of


def body(*lines):
    return body_of("\n    ".join(["def test_it():", *lines]).encode(), "t.py::test_it")


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        (["assert cost(2, round=False) == 3"], True),
        (["assert cost(", "    2,", ") == 3  # Reformatted."], True),
        (["assert cost(2) >= 3"], False),
        (["assert cost(2) == 3 or True"], False),
        (["cost(2)"], False),
        (["return", "assert cost(2) == 3"], False),
        (["try:", "    assert cost(2) == 3", "except AssertionError:", "    pass"], False),
    ],
)
def test_other_inputs_keep_a_check_and_other_expectations_do_not(new, kept):
    assert body(*new).keeps_checks_of(body("assert cost(2) == 3")) is kept


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        ("math.isclose(cost(2), 3)", "math.isclose(cost(2, round=False), 3)", True),
        ("math.isclose(cost(2), 3)", "math.isclose(cost(2), 3, abs_tol=99)", False),
        ("isinstance(cost(2), int)", "isinstance(cost(2), object)", False),
        ("all(x > 0 for x in costs())", "all(True for x in costs())", False),
        ("round(cost(2), 2) == 0", "round(cost(2), -3) == 0", False),
        ("re.match('a+', name())", "re.match('', name())", False),
        ("name().startswith('ab')", "name().startswith('')", False),
        ("cost(2) == Decimal('1.5')", "cost(2) == Decimal(cost(2))", False),
        ("Cart(2).cost() == Decimal('1')", "Cart(2, round=False).cost() == Decimal('1')", True),
        ("cost(120) // 60 == 2", "cost(120) // 60 >= 0", False),
        ("name() == 'a # b'", "name() == 'a # b' or True", False),
        ("name() == 'a # b'", "name() == 'a # b'  #it's so", True),
    ],
)
def test_what_is_expected_may_stand_inside_a_call_or_after_a_comment_mark(old, new, kept):
    assert body(f"assert {new}").keeps_checks_of(body(f"assert {old}")) is kept


def test_a_successor_makes_the_same_calls():
    old = body("assert cost(2) == 3")
    assert body("with pytest.raises(ValueError):", "    cost(2)").takes_over_from(old)
    assert not body("assert cost(7) == 3").takes_over_from(old)


def test_a_method_is_found_in_its_own_class_with_its_decorators():
    source = b"""class A:
    def test_x(self): one()
class B:
    @mark(
        1,
    )
    def test_x(self):
        two()

    def test_y(self): three()
"""
    assert line_of(source, "t.py::B::test_x[1]") == 7
    assert body_of(source, "t.py::B::test_x[1]").calls == {"mark(1)", "two()"}


def test_javascript_reads_the_same_way():
    def read(check):
        source = f"describe('cost', () => {{\n  it('adds', () => {{\n    {check};\n  }});\n}});\n"
        return body_of(source.encode(), "a.test.ts::cost > adds")

    old = read("expect(cost(2)).toBe(3)")
    assert read("expect(cost(2, false)).toBe(3)").keeps_checks_of(old)
    assert not read("expect(cost(2)).toBeDefined()").keeps_checks_of(old)


@pytest.mark.parametrize(
    ("claim", "announced"),
    [
        ("Drop the legacy format", True),
        ("Removal of the legacy format", True),
        ("Deprecated: legacy files", True),
        ("Remove spaces in parse", False),
        ("Fix legacy", False),
        ("Fix the dropdown for legacy files", False),
        ("Fix the drop-down for legacy files", False),
        ("Do not remove the legacy format", False),
        ("Don't drop legacy files", False),
    ],
)
def test_a_removal_is_announced_by_a_word_of_that_test_alone(claim, announced):
    assert is_announced(claim, "t.py::test_parse_legacy", ["t.py::test_parse"]) is announced


@settings(derandomize=True, database=None, max_examples=60, deadline=None)
@given(st.lists(st.text("ab(){}[]@#'\" \t\f,=", max_size=12), max_size=6))
def test_any_body_keeps_its_own_checks(lines):
    text = body(*(f"assert {line}" for line in lines))
    assert text.keeps_checks_of(text)
