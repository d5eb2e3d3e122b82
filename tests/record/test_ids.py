import pytest

from fencewalk.record.base import file_of, function_of, name_of


@pytest.mark.parametrize(
    ("test", "file", "name", "function"),
    [
        ("t.py", "t.py", "", "t.py"),
        ("t.py::Group::t", "t.py", "Group::t", "t.py::Group::t"),
        ("t.py::t[a::b[0]]", "t.py", "t[a::b[0]]", "t.py::t"),
        ("[id]/t.py::t[1]", "[id]/t.py", "t[1]", "[id]/t.py::t"),
        ("t.js::reads [1] twice", "t.js", "reads [1] twice", "t.js::reads [1] twice"),
    ],
)
def test_the_parts_of_an_id(test, file, name, function):
    assert (file_of(test), name_of(test), function_of(test)) == (file, name, function)
