"""The parts of a test's id, which is `path::name` in every language."""


def file_of(test: str) -> str:
    return test.partition("::")[0]


def name_of(test: str) -> str:
    return test.partition("::")[2]


def function_of(test: str) -> str:
    """The id without its parameters. A bracket in the middle of a title starts none."""
    file, separator, name = test.partition("::")
    return file + separator + (name.partition("[")[0] if name.endswith("]") else name)
