"""Where a Python project's code and tests lie."""

from fencewalk.languages.python.layout.collection import new_test_path
from fencewalk.languages.python.layout.nearest import nearest_tests
from fencewalk.languages.python.layout.roots import import_name, nearest_project, project_root

__all__ = ["import_name", "nearest_project", "nearest_tests", "new_test_path", "project_root"]
