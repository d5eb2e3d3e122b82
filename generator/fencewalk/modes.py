"""A file's content that also says what kind of file it is, as a git tree does.

An edit that is plain `bytes` keeps the mode of the file that it replaces.
"""


class Regular(bytes):
    """A file that is not executable."""


class Executable(bytes):
    """A file with the executable bit."""


class Symlink(bytes):
    """The path that a link points to."""


def is_same_file(one: bytes | None, other: bytes | None) -> bool:
    return type(one) is type(other) and one == other
