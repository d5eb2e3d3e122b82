"""What the search concludes from running a script twice."""

import pytest

from fencewalk.languages.variants import Script
from fencewalk.search.notebook import MAX_FICKLE, Notebook, Variant
from tests.support.observations import VARIER, crashes, gives


@pytest.mark.parametrize(("fickle", "is_trusted"), [(1, True), (MAX_FICKLE + 1, False)])
def test_one_script_that_throws_by_luck_does_not_spoil_the_others_of_its_test(fickle, is_trusted):
    notebook = Notebook(VARIER, [], [])
    scripts = [Script("t.py::test_it", f"f({number})") for number in range(fickle + 1)]
    steady, *others = [notebook.add(Variant(one, one), gives(1)) for one in scripts]
    for entry in others:
        notebook.add(entry.variant, crashes())

    assert notebook.contrast(others[0], gives(1), gives(2)) is None
    assert bool(notebook.contrast(steady, gives(1), gives(2))) == is_trusted
