import ast
import random

import pytest

from fencewalk.languages.variants import IT, Check, Observation, Sight, Thrown
from fencewalk.search.contrast import contrasts, telling_piece
from tests.support.observations import VARIER, crashes, gives, refuses, table

PAGE = "<html><body><p>Welcome back to the shop.</p>{}<p>See you again soon.</p></body></html>" * 4
QUERY = "SELECT name FROM people WHERE age > {}"


def checks(one, other, noise=()):
    return [found.check for found in contrasts(VARIER, one, other, noise)]


@pytest.mark.parametrize(
    ("one", "other", "best"),
    [
        (gives(1), gives(2), Check("equals", IT, "1")),
        (gives(1, size=3), gives(2, size=4), Check("equals", IT, "1")),
        (gives(1, size=3), gives(1, size=4), Check("equals", f"{IT}.size", "3")),
        (gives(0), crashes(), Check("equals", IT, "0")),
        (refuses(), gives(1), Check("throws", thrown="ValueError")),
        (refuses(), refuses("KeyError"), Check("throws", thrown="ValueError")),
        (
            refuses(message="too long: 9"),
            refuses(line=3, message="not a name"),
            Check("says", value="'too long'", thrown="ValueError"),
        ),
        (
            refuses(message="zip_all expects two lists"),
            refuses(line=3, message="not a name"),
            Check("says", value="'expects two lists'", thrown="ValueError"),
        ),
        (table("To: ada"), gives(None), Check("contains", IT, "'To: ada'")),
        (table("Host", "Vary"), table("Host"), Check("contains", IT, "'Vary'")),
        (table("Host"), table("Host", "Vary"), Check("lacks", IT, "'Vary'")),
        (refuses(code=4), refuses(code=5), Check("throws", f"{IT}.code", "4", "ValueError")),
    ],
)
def test_the_plainest_check_comes_first(one, other, best):
    assert checks(one, other)[0] == best


@pytest.mark.parametrize(
    ("one", "other", "noise"),
    [
        (gives(1), gives(1), ()),
        (refuses(message="too long"), refuses(message="far too big"), ()),
        (gives(1, added=2), gives(1), ()),
        (gives(1), gives(2), {IT}),
        (refuses(), gives(2), {""}),
        (gives(QUERY.format(1)), gives(QUERY.format(2)), ()),
    ],
    ids=["same", "reworded error", "new attribute", "luck", "throws by luck", "generated SQL"],
)
def test_nothing_that_a_test_should_pin(one, other, noise):
    assert checks(one, other, noise) == []


def test_an_error_is_not_told_from_one_that_inherits_from_it():
    narrower = Observation({}, Thrown("KeyError", ancestors=["LookupError", "Exception"]))

    assert checks(refuses("LookupError"), narrower) == []


def test_where_the_other_run_throws_only_the_result_is_checked():
    seen = {IT: Sight("<bytes>", 0), "message.sender": Sight("'ada'", 1)}

    assert checks(Observation(seen), crashes()) == [Check("runs")]


@pytest.mark.parametrize(
    ("step", "looks"), [("app.add(1)", [""]), ("app.add(res)", ["res.code", ""])]
)
def test_a_result_from_before_the_step_that_throws_is_not_checked(step, looks):
    one, code = Observation({"res.code": Sight("0", 1)}), f"res = app.run()\n{step}"

    assert [each.check.look for each in contrasts(VARIER, one, crashes(), (), code)] == looks


def test_a_literal_that_no_call_gets_is_not_checked():
    one = Observation({"first": Sight("[1]", 1)})

    found = contrasts(VARIER, one, crashes(), (), "first = [1]\ndiff({1}, [2])")

    assert [each.check for each in found] == [Check("runs")]


def test_an_object_is_told_from_nothing_by_its_kind():
    kind = f"isinstance({IT}, Cart)"
    seen = {IT: Sight("<Cart>", 0), f"{IT}.size": Sight("1", 0.6), kind: Sight("True", 2.2)}
    nothing = {IT: Sight("None", 0), f"{IT}.size": Sight("!Error", 0), kind: Sight("False", 2.2)}

    assert checks(Observation(seen), Observation(nothing))[0] == Check("equals", kind, "True")


def test_an_echoed_argument_is_checked_only_where_nothing_else_tells():
    def best(other):
        return contrasts(VARIER, order, other, {IT}, 'Order("tea", 2)')[0].check.look

    order = gives(1, name="tea", total=90)

    assert best(crashes()) == f"{IT}.total"
    assert best(gives(1, name="", total=90)) == f"{IT}.name"


def test_what_the_edit_led_to_is_checked_rather_than_a_side_detail():
    usual, edited = (gives(1, realm="shop", hash=one) for one in ("MD5", "SHA"))

    [best, *_] = contrasts(VARIER, edited, crashes(), {IT}, 'Auth(hash="SHA")', usual)

    assert best.check.look == f"{IT}.hash"


def test_an_input_that_is_as_it_was_given_is_no_check_of_a_call():
    given = Observation({"start": Sight("[1]", 1)})

    [best, *_] = contrasts(VARIER, given, crashes(), (), "start = [1]\nplan(start)")

    assert best.check == Check("runs")


def test_a_value_is_told_from_an_object_that_has_no_spelling():
    failure = Observation({IT: Sight("<Failure>", 0), f"bool({IT})": Sight("False", 0.6)})
    success = Observation({IT: Sight("True", 0), f"bool({IT})": Sight("True", 0.6)})

    assert checks(success, failure)[0] == Check("equals", IT, "True")
    assert checks(failure, success) == [Check("equals", f"bool({IT})", "False")]


def test_a_long_text_is_checked_by_a_piece_of_it():
    plain, with_offer = PAGE.replace("{}", ""), PAGE.replace("{}", "<b>Half price</b>")
    [check] = checks(gives(with_offer), gives(plain))
    piece = ast.literal_eval(check.value)

    assert check.kind == "contains" and len(piece) < 60
    assert piece in with_offer and piece not in plain


def test_a_text_that_only_lost_its_end_is_checked_by_what_it_lacks():
    [check] = checks(gives(PAGE), gives(f"{PAGE} and a long debugging footer"))

    assert check.kind == "lacks" and ast.literal_eval(check.value) not in PAGE


@pytest.mark.parametrize("seed", range(10))
def test_a_telling_piece_is_in_one_text_and_not_in_the_other(seed):
    luck, told = random.Random(seed), 0
    for _ in range(50):
        words = luck.choices(["cat", "dog", " ", "\n", "é", "<", "12"], k=luck.randrange(40))
        edited, at = list(words), luck.randint(0, len(words))
        edited[at : at + luck.randrange(3)] = luck.choices(["cat", "!", " "], k=luck.randrange(3))
        text, other = "".join(words), "".join(edited)
        if piece := telling_piece(text, other):
            told += 1
            assert piece in text and piece not in other

    assert told > 20
