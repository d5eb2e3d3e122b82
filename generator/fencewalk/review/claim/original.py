"""The original code, found by the words of a claim. Nothing here depends on the change."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from fencewalk.change.change import Change
from fencewalk.change.git import git
from fencewalk.languages.interface import Project
from fencewalk.record.setting import FileRole
from fencewalk.text import decode, split_lines

SOURCE_FILES = 6
SOURCE_CHARACTERS = 30_000
TEST_CHARACTERS = 8_000
MAX_FILE_BYTES = 1_000_000
PIECE_LINES = 80
_WORD = re.compile(r"[A-Za-z_]\w{2,}")
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_DEFINES = r"(?:export |default |async )*(?:def|class|function|const)\s+(\w+)"
_DEFINITION = re.compile(rf"(?m)^ {{0,4}}{_DEFINES}")
_STARTS_PIECE = re.compile(rf" {{0,4}}(?:@|{_DEFINES}|(?:it|test|describe)[.(])")
# Reporters' boilerplate, whose words would only mislead the search.
_NOISE = re.compile(r"(?s)<!--.*?-->|(?m:^[\w.-]+(?::| {2,}) *(?:\d+\.\d\S*|None)[^\n]*$)")


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str


class Original:
    def __init__(self, change: Change, project: Project) -> None:
        self._change = change
        self._project = project

    def sources(self, claim: str) -> list[Excerpt]:
        paths = self._best("source", claim)[:SOURCE_FILES]
        shares = [1 / (rank + 1) for rank in range(len(paths))]
        return [
            self._excerpt(path, claim, int(SOURCE_CHARACTERS * share / sum(shares)))
            for path, share in zip(paths, shares, strict=True)
        ]

    def nearest_test(self, claim: str) -> Excerpt | None:
        path = self.nearest_test_path(claim)
        return self._excerpt(path, claim, TEST_CHARACTERS) if path else None

    def nearest_test_path(self, claim: str) -> str | None:
        tests = [path for path in self._best("test", claim) if _is_named_as_test(path)]
        return tests[0] if tests else None

    def imports(self, path: str) -> list[str]:
        return self._project.importable_names(path, self._files[path])

    @cached_property
    def _files(self) -> dict[str, bytes]:
        root = self._project.info.root
        listing = git(self._change.checkout, "ls-tree", "-rz", "--name-only", self._change.base)
        edits = self._change.to_base()
        files = {}
        for path in listing.decode(errors="replace").split("\0"):
            if path.endswith(self._project.suffixes) and path.startswith(root and f"{root}/"):
                data = edits[path] if path in edits else self._change.read(path)
                if data and len(data) <= MAX_FILE_BYTES:
                    files[path] = data
        return files

    def _best(self, role: FileRole, claim: str) -> list[str]:
        paths = [
            path for path, data in self._files.items() if self._project.role(path, data) == role
        ]
        scores = _scores(claim, [decode(self._files[path]) for path in paths], paths)
        return [path for _, path in sorted(zip([-score for score in scores], paths, strict=True))]

    def _excerpt(self, path: str, claim: str, limit: int) -> Excerpt:
        """The top of the file, with its imports, and then the pieces that match best."""
        pieces = _pieces(decode(self._files[path]))
        scores = _scores(claim, pieces, [""] * len(pieces))
        kept = {0: pieces[0][: limit // 4]} if sum(map(len, pieces)) > limit else {}
        room = limit - len(kept.get(0, ""))
        for index in sorted(range(len(pieces)), key=lambda index: -scores[index]):
            if index not in kept and len(pieces[index]) <= room:
                kept[index] = pieces[index]
                room -= len(pieces[index])
        shown = []
        for index, piece in enumerate(pieces):
            if index in kept:
                shown.append(kept[index] if kept[index] == piece else f"{kept[index]}\n[...]\n")
            elif piece.startswith("class "):  # Or its methods would seem to be another's.
                shown.append(f"{split_lines(piece)[0]}[...]\n")
            elif not shown[-1].endswith("[...]\n"):
                shown.append("[...]\n")
        return Excerpt(path, "".join(shown))


def _is_named_as_test(path: str) -> bool:
    return bool(re.search(r"(^|[._])(tests?|spec)[._]", path.rpartition("/")[2]))


def _pieces(text: str) -> list[str]:
    """One for each definition, with its decorators."""
    pieces: list[list[str]] = [[]]
    for line in split_lines(text):
        last = pieces[-1]
        decorated = last and last[0].lstrip().startswith("@")
        undefined = decorated and not _DEFINITION.search("".join(last))
        if len(last) >= PIECE_LINES or (last and _STARTS_PIECE.match(line) and not undefined):
            pieces.append([])
        pieces[-1].append(line)
    return ["".join(piece) for piece in pieces]


def _terms(text: str) -> set[str]:
    return {term.lower() for term in (*_WORD.findall(text), *_PART.findall(text))}


def _scores(claim: str, texts: Sequence[str], paths: Sequence[str]) -> list[float]:
    """BM25 over the claim's words, plus a bonus for defining one, or being named after one."""
    claim = _NOISE.sub("", claim)
    wanted, names = _terms(claim), set(_WORD.findall(claim))
    in_title = _terms(claim.strip().partition("\n")[0])
    counts = [Counter(_WORD.findall(text.lower())) for text in texts]
    mentioned = [{term: count[term] for term in sorted(wanted & count.keys())} for count in counts]
    defined = [sorted(names.intersection(_DEFINITION.findall(text))) for text in texts]
    named = [sorted(wanted & _terms(path.rpartition(".")[0])) for path in paths]
    rarities = [
        {term: math.log(1 + len(texts) / number) for term, number in Counter(terms).items()}
        for field in (mentioned, defined, named)
        if (terms := [term for one in field for term in one]) is not None
    ]
    average = max(1.0, sum(map(len, texts)) / max(1, len(texts)))

    def weight(field: int, term: str) -> float:
        return rarities[field][term] * (3 if term.lower() in in_title else 1)

    return [
        sum(
            weight(0, term) * number / (number + 0.3 + 0.9 * len(text) / average)
            for term, number in mentioned[index].items()
        )
        + sum(weight(1, name) for name in defined[index])
        + sum(weight(2, term) for term in named[index])
        for index, text in enumerate(texts)
    ]
