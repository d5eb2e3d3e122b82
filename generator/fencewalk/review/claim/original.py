"""The original code, found by the words of a claim. Nothing here depends on the change."""

import math
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from fencewalk.change.git import git
from fencewalk.languages.interface import Project
from fencewalk.record.inputs import FileRole
from fencewalk.text import split_lines, utf8

SOURCE_FILES = 6
SOURCE_CHARACTERS = 30_000
TEST_CHARACTERS = 8_000
MAX_FILE_BYTES = 1_000_000
PIECE_LINES = 80
_WORD = re.compile(r"\w{3,}|\b\d[A-Za-z]\b")
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|\d[A-Za-z]$")
_DEFINES = r"(?:export |default |async )*(?:def|class|function|const)\s+(\w+)"
_DEFINITION = re.compile(rf"(?m)^ {{0,4}}{_DEFINES}")
_STARTS_PIECE = re.compile(rf" {{0,4}}(?:@|{_DEFINES}|(?:it|test|describe)[.(])")
# Reporters' boilerplate, whose words would only mislead the search.
_NOISE = re.compile(r"(?s)<!--.*?(?:-->|\Z)|(?m:^[\w.-]+(?::| {2,}) *(?:\d+\.\d\S*|None)[^\n]*$)")


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str


class Original:
    def __init__(self, project: Project) -> None:
        self._change = project.change
        self._project = project

    def sources(self, claim: str) -> list[Excerpt]:
        ranked = self._best("source", claim)
        pointed_at = [path for path in ranked if _points_at(claim, path, self._files[path])]
        paths = list(dict.fromkeys([*pointed_at[: SOURCE_FILES - 2], *ranked]))[:SOURCE_FILES]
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
        return self._project.editor.importable_names(path, self._files[path])

    @cached_property
    def _files(self) -> dict[str, bytes]:
        root = self._project.root
        listing = git(self._change.checkout, "ls-tree", "-rz", "--name-only", self._change.base)
        edits = self._change.to_base()
        files = {}
        for path in listing.decode(errors="replace").split("\0"):
            if self._project.speaks(path) and path.startswith(root and f"{root}/"):
                data = edits[path] if path in edits else self._change.read(path)
                if data and len(data) <= MAX_FILE_BYTES:
                    files[path] = data
        return files

    def _best(self, role: FileRole, claim: str) -> list[str]:
        paths = [
            path
            for path, data in self._files.items()
            if self._project.language.role(path, data) == role
        ]
        scores = _scores(claim, [utf8(self._files[path]) for path in paths], paths)
        return [path for _, path in sorted(zip([-score for score in scores], paths, strict=True))]

    def _excerpt(self, path: str, claim: str, limit: int) -> Excerpt:
        """The top of the file, with its imports, and then the pieces that match best."""
        pieces = _pieces(utf8(self._files[path]))
        scores = _scores(claim, pieces, [""] * len(pieces))
        kept = {0: pieces[0][: limit // 4]} if sum(map(len, pieces)) > limit else {}
        room = limit - len(kept.get(0, ""))
        for index in sorted(range(len(pieces)), key=lambda index: -scores[index]):
            if index not in kept and len(pieces[index]) <= room:
                kept[index] = pieces[index]
                room -= len(pieces[index])
        shown, owner = [], ""
        for index, piece in enumerate(pieces):
            if not piece.startswith(" "):
                owner = "" if index in kept else "".join(re.findall(r"(?m)^class .*\n", piece)[:1])
            if index in kept:
                # A method goes under its class's name, or it would seem to be another's.
                shown.append(owner + kept[index] + ("" if kept[index] == piece else "\n[...]\n"))
                owner = ""
            elif not (shown and shown[-1].endswith("[...]\n")):
                shown.append("[...]\n")
        return Excerpt(path, "".join(shown))


def _points_at(claim: str, path: str, source: bytes) -> bool:
    """The claim names the file, as a traceback does, or its title names what the file defines."""
    title = claim.strip().partition("\n")[0][:300]
    names = "|".join(re.findall(r"\b[A-Za-z0-9]+(?:_|[a-z][A-Z])\w+", title, re.ASCII))
    defined = names and re.search(rf"\b(?:def|class|function) _*(?:{names})\b".encode(), source)
    return bool(defined) or "/".join(path.split("/")[-2:]) in claim.replace("\\", "/")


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


@lru_cache(maxsize=100_000)
def _terms_of(word: str) -> frozenset[str]:
    return frozenset(term.lower() for term in (word, *_PART.findall(word)))


def _terms(text: str, among: Container[str] | None = None) -> Counter[str]:
    """Its words, and their parts: `loadFile` also counts as `load` and as `file`."""
    terms: Counter[str] = Counter()
    for word, number in Counter(_WORD.findall(text)).items():
        for term in _terms_of(word):
            if among is None or term in among:
                terms[term] += number
    return terms


def _scores(claim: str, texts: Sequence[str], paths: Sequence[str]) -> list[float]:
    """BM25 over the claim's words, plus a bonus for defining one, or being named after one."""
    claim = _NOISE.sub("", claim)
    in_title = _terms(claim.strip().partition("\n")[0])
    stress = {
        term: (1 + math.log(number)) * (3 if term in in_title else 1)
        for term, number in _terms(claim).items()
    }
    average = max(1.0, sum(map(len, texts)) / max(1, len(texts)))
    mentions = [_terms(text, stress) for text in texts]
    spread = Counter(term for counts in mentions for term in counts)

    def score(text: str, path: str, counts: Counter[str]) -> float:
        defined = {name.lower() for name in _DEFINITION.findall(text)}
        named = _terms(path.rpartition(".")[0], stress)
        damping = 2 + 2 * len(text) / average
        # An exact sum: the order of a set must not be able to change a prompt.
        return math.fsum(
            stress[term]
            * math.log(1 + len(texts) / max(1, spread[term]))
            * (
                2 * counts[term] / (counts[term] + damping)
                + (term in defined) / 2
                + (term in named)
            )
            for term in {*counts, *named}
        )

    return list(map(score, texts, paths, mentions))
