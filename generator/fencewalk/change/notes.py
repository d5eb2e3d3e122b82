"""Notes on what a change's files kept from the review."""

from fencewalk.record.setting import Note
from fencewalk.text import printable


def file_note(path: str, text: str) -> Note:
    """Whatever shows a note puts the path beside it, so the text leaves it out."""
    return Note(topic="file", text=text, path=printable(path))
