"""Splits a package's script into commands and words as `sh` would, without running it."""

import re
import shlex
from collections.abc import Mapping

_PIECE = re.compile(
    r"""'[^']*' | "(?:\\.|[^"\\])*" | \\. | \$\([^)]*\) | `[^`]*` | \$\{[^}]*\}
      | \$(?!\() [\w@*]* | [^\s'"\\;&|()<>`$]+""",
    re.VERBOSE | re.DOTALL,
)
_WORD = f"(?:{_PIECE.pattern})++"
_TOKEN = re.compile(
    rf"""[^\S\n]+ | \\\n | \#[^\n]* | \d*[<>]+&?[ ]*{_WORD}
       | (?P<mark>[;&|()\n]) | (?P<word>{_WORD}) | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_EXPANSION = re.compile(
    r"""\\(?P<escaped>["\\$`]) | \$\((?:which|yarn\ bin)\ (?P<program>\w+)\)
      | \$(?P<name>[\w@*]+) | \$\{(?P<braced>[\w@*]+)(?::?[-=](?P<default>[^$`'"}]*))?\}
      | \$[({] | `""",
    re.VERBOSE,
)
# npm sets these, to values that are not known here.
_SET_BY_NPM = re.compile(r"npm_(?!config_)\w+|INIT_CWD")
_NOT_GLOB = re.compile(r"[^\w*?\[\]!./-]+")


class Unreadable(Exception):
    """Only running the script would tell what this is."""


def commands_in(script: str) -> list[list[str]]:
    """Words as they are written, without redirections. Each parenthesis is a command of its own."""
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(script.replace("\0", "")):
        if token["stray"]:
            raise Unreadable
        if token["word"]:
            commands[-1].append(token["word"])
        elif token["mark"]:
            commands += [[token["mark"]], []] if token["mark"] in "()" else [[]]
    return [words for words in commands if words]


def expand(word: str, variables: Mapping[str, str]) -> str:
    """Fills in variables, and quotes all but the globs: a shell can do no more than match those."""
    plain, pattern, is_glob = "", "", False
    for piece in _PIECE.findall(word):
        if piece[0] in "'\\":
            value = piece[1:-1] if piece[0] == "'" else piece[1:]
        else:
            inner = piece[1:-1] if piece[0] == '"' else piece
            value = _EXPANSION.sub(lambda match: _value(match, variables), inner)
        plain += value
        if piece[0] in "'\\\"":
            pattern += shlex.quote(value)
        else:
            pattern += _NOT_GLOB.sub(lambda match: shlex.quote(match[0]), value)
            is_glob |= bool(re.search(r"[*?\[]", value))
    if is_glob:
        return pattern
    return shlex.quote(plain) if plain or word in ("''", '""') else ""


def unquote(word: str) -> str:
    """The text of a word from `expand`."""
    return "".join(shlex.split(word))


def _value(match: re.Match[str], variables: Mapping[str, str]) -> str:
    if literal := match["escaped"] or match["program"]:
        return literal
    name = match["name"] or match["braced"]
    if not name or _SET_BY_NPM.fullmatch(name):
        raise Unreadable
    # The sandbox sets no variable of the user's.
    return {"PWD": ".", **variables}.get(name) or match["default"] or ""
