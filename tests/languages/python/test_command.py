import shlex

import pytest

from fencewalk.languages.interface import Selection
from fencewalk.languages.python.runners.commands import Command
from fencewalk.languages.python.runners.pytest import shown_command
from tests.support.changes import change_of

FILES = ["app/x.ini", "app/data/a.json", "app/tests/test_a.py", "app/tests/slow/test_b.py"]


def shown(tmp_path, arguments, *tests):
    change = change_of(tmp_path, dict.fromkeys(FILES, ""))
    command = shown_command(
        change, "app", Command(arguments=tuple(shlex.split(arguments))), Selection(tests)
    )
    return command.removeprefix("python -m pytest ")


@pytest.mark.parametrize(
    ("arguments", "kept"),
    [
        ("--strict-markers tests", "--strict-markers"),
        ("-c x.ini tests/test_a.py::test_other", "-c x.ini"),
        (". --ignore tests/slow -k tests", "--ignore tests/slow -k tests"),
        ("--datadir data -W error tests/", "--datadir data -W error"),
    ],
)
def test_named_tests_replace_the_paths_and_keep_the_options(tmp_path, arguments, kept):
    assert shown(tmp_path, arguments) == arguments
    command = shown(tmp_path, arguments, "app/tests/test_a.py::test_it")
    assert command == f"{kept} tests/test_a.py::test_it"


def test_no_filter_drops_a_written_test(tmp_path):
    arguments = "-k old -mfast --deselect=tests/slow --maxfail 2"
    assert shown(tmp_path, arguments, "app/tests/test_new.py") == "--maxfail 2 tests/test_new.py"
