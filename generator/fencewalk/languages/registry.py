"""The known languages, and which of their projects a change touches."""

import re
from dataclasses import dataclass, field, replace

from fencewalk.change.change import Change, ChangedFile
from fencewalk.errors import CannotReview
from fencewalk.languages.interface import Hints, Language, Project
from fencewalk.languages.javascript.language import JavaScript
from fencewalk.languages.python.language import Python
from fencewalk.record.base import file_of
from fencewalk.record.inputs import FileRole

LANGUAGES: tuple[Language, ...] = (Python(), JavaScript())
_PROSE = (".md", ".rst", ".txt", ".adoc", ".png", ".jpg", ".gif", ".svg")


@dataclass
class Found:
    projects: list[Project] = field(default_factory=list)
    # Why a language that the change touches can't be run here.
    problems: list[CannotReview] = field(default_factory=list)


def language_of(path: str) -> Language | None:
    return next((language for language in LANGUAGES if path.endswith(language.suffixes)), None)


def role_of(change: Change, file: ChangedFile) -> FileRole:
    content = file.after if file.after is not None else file.before
    if content is None:
        return "other"
    if language := language_of(file.path):
        return language.role(file.path, content, change)
    return "harness" if any(_sways_tests(language, file) for language in LANGUAGES) else "other"


def _sways_tests(language: Language, file: ChangedFile) -> bool:
    """A version bump edits a file that holds the tests' settings, and leaves those as they were."""
    versions = [content for content in (file.before, file.after) if content is not None]
    if not any(language.role(file.path, content) == "harness" for content in versions):
        return False
    settings = [language.test_settings(file.path, content) for content in versions]
    return file.status != "modified" or len(settings) == 1 or settings[0] != settings[1]


def find_projects(change: Change, hints: Hints, *, has_claim: bool, claim_test: str = "") -> Found:
    """Raises when the change needs tests run and no language can run any."""
    code = [
        file.path for file in change.files if role_of(change, file) in ("source", "test", "harness")
    ]
    paths = {
        language: [path for path in code if path.endswith(language.suffixes)]
        for language in LANGUAGES
    }
    needed = [
        language for language in LANGUAGES if paths[language] or language is language_of(claim_test)
    ]
    only_prose = all(file.path.endswith(_PROSE) for file in change.files)
    # Data and settings can break tests too.
    languages = needed or (list(LANGUAGES) if has_claim or not only_prose else [])
    addressed = _addressed(languages, hints)
    commanded = _commanded(languages, hints.test_command or "")
    found = Found()
    for language in languages:
        own = hints if language is addressed else replace(hints, runner_args=())
        own = own if language is commanded else replace(own, test_command=None)
        try:
            found.projects += language.discover(change, paths[language], own)
        except CannotReview as problem:
            found.problems.append(problem)
    if found.problems and not found.projects and (needed or has_claim):
        raise found.problems[0]
    return found


def _addressed(languages: list[Language], hints: Hints) -> Language | None:
    """The runner's arguments go to the language whose files they name, else to the first."""
    named = [language_of(file_of(word)) for word in hints.runner_args]
    return next((language for language in [*named, *languages] if language in languages), None)


def _commanded(languages: list[Language], command: str) -> Language | None:
    """A test command goes to the language whose programs it names, else to the first."""
    words = set(re.findall(r"[a-z]+", command))
    return max(languages, key=lambda language: len(words & language.programs), default=None)
