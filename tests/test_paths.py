import pytest

from fencewalk.paths import is_under, join, outwards


@pytest.mark.parametrize(
    ("folder", "expected"),
    [("", True), ("app", True), ("app/web/a.py", True), ("app/we", False), ("web", False)],
)
def test_a_folder_is_matched_by_whole_names(folder, expected):
    assert is_under("app/web/a.py", folder) is expected


def test_the_root_is_the_empty_string():
    assert list(outwards("app/web")) == ["app/web", "app", ""]
    assert (join("app", ".."), join("", "./app")) == ("", "app")
