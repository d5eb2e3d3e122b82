"""Where a Python project's code and tests lie."""

from fencewalk.languages.python.layout.collection import (
    collected_files,
    new_test_path,
    pytest_settings,
)
from fencewalk.languages.python.layout.nearest import nearest_tests
from fencewalk.languages.python.layout.roots import import_name, project_root

__all__ = [
    "collected_files",
    "import_name",
    "nearest_tests",
    "new_test_path",
    "project_root",
    "pytest_settings",
]
