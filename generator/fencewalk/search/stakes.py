"""What a mutant puts at stake, which is what a test that kills it is about."""

import re
from dataclasses import dataclass, replace
from typing import Literal, Self

from fencewalk.languages.interface import Mutation
from fencewalk.search.clauses import OPERAND, situation_of, term_of
from fencewalk.text import shared_start, utf8

# A longer line is a table or generated code, and slow to read by patterns.
MAX_LINE = 300
# A branch is looked for this many lines above a statement.
MAX_ABOVE = 12
_TRUTHS = {"True": True, "true": True, "False": False, "false": False}
_JOINT = r"(and|&&|or|\|\||\?\?)"
_DEFAULT = re.compile(r"""get\(['"]([\w-]+)['"], $|(?:^\s*|[(,] ?)(\w+)(?:: [^=,]+)? ?= ?$""")
_SIGNATURE = re.compile(r"\s*(async )?def |.*\bfunction\b|.*\w\(.*\)(: .*)? (=>|\{)")
_BRANCH = re.compile(r"(?:\} )?(?:el|else )?if (?:(.*):|\((.*)\)(?: \{)?)")


@dataclass(frozen=True)
class Mistake:
    """A mutation, as the text that it replaces within its lines."""

    family: str
    head: str
    old: str
    new: str
    tail: str
    # The lines before, the nearest last.
    above: tuple[str, ...] = ()

    @classmethod
    def of(cls, mutation: Mutation, source: bytes) -> Self:
        *above, head = utf8(source[: mutation.start]).split("\n")[-MAX_ABOVE - 1 :]
        old, new = map(utf8, (source[mutation.start : mutation.end], mutation.replacement))
        tail = utf8(source[mutation.end :].partition(b"\n")[0]).rstrip()
        return cls(mutation.family, head, old, new, tail, tuple(above))

    @property
    def line(self) -> str:
        return self.head + self.old + self.tail

    @property
    def opening(self) -> str:
        """The line that opens the block or the list that it stands in."""
        depth = len(self.line) - len(self.line.lstrip())
        return next((one for one in self.above[::-1] if one[:depth].strip()), "")


@dataclass(frozen=True)
class Stake:
    # Where it matters, for the test's name, such as "when size is at most 0".
    situation: str = ""
    # The mutant does without some code: a check, or any other.
    loses: Literal["check", "step", ""] = ""
    # The argument that must take effect.
    option: str = ""
    # The parameter or the key whose default it is.
    default: str = ""
    is_limit: bool = False
    is_handler: bool = False


def stake_of(mistake: Mistake) -> Stake:
    if max(map(len, [*mistake.line.split("\n"), mistake.opening])) > MAX_LINE:
        return Stake()
    if case := _case(mistake):
        return Stake(situation_of(case[0], holds=case[1]), "check")
    stake, branch = _by_family(mistake), _BRANCH.fullmatch(mistake.opening.strip())
    if branch and not stake.situation and mistake.family != "undo":
        return replace(stake, situation=situation_of(branch[1] or branch[2], holds=True))
    return stake


def _case(mistake: Mistake) -> tuple[str, bool] | None:
    """The condition that it takes for granted, and how that comes out in the case that it loses."""
    old, new = " ".join(mistake.old.split()), " ".join(mistake.new.split())
    if new in _TRUTHS:
        return None if old in _TRUTHS or mistake.family == "argument" else (old, not _TRUTHS[new])
    if not (found := re.fullmatch(rf"{_JOINT} (.*)|(.*) {_JOINT}", _dropped(mistake))):
        return None
    is_either = (found[1] or found[4]) not in ("and", "&&")
    is_fallback = is_either and found[2] and not re.search(r"[=<>!]|\w\(| in | is ", found[2])
    if is_fallback and mistake.family != "undo":
        return new, False
    return found[2] or found[3], is_either


def _by_family(mistake: Mistake) -> Stake:
    family, old, dropped = mistake.family, mistake.old.strip(" ,\n;"), _dropped(mistake)
    if re.match(r"\s*except\b", mistake.head):
        return Stake(is_handler=True)
    if family == "boundary":
        left = re.search(rf"(?<![^ (]){OPERAND}(?= ?$)", mistake.head)
        right = re.match(rf" ?({OPERAND})", mistake.tail)
        if left and right:
            sides = sorted((left[0], right[1]), key=lambda side: side[0].isdigit())
            # The last term of a sum does not stand for its side.
            is_sum = re.search(r"[-+*/%] $", mistake.head[: left.start()]) or re.match(
                r" [-+*/%]", mistake.tail[right.end() :]
            )
            situation = "" if is_sum else situation_of(" == ".join(sides), holds=True)
            return Stake(situation, is_limit=True)
    if family == "argument" or re.fullmatch(r"\w+=[\w.]+", dropped):
        option = re.match(r"[*.]*([\w$.]*)", old if family == "argument" else dropped)
        return Stake(option=option[1].rpartition(".")[2] if option else "")
    if family == "constant" and (found := _DEFAULT.search(mistake.head)):
        signature = mistake.opening if mistake.opening.endswith(("(", ",")) else mistake.line
        return Stake(default=found[1] or found[2] * bool(_SIGNATURE.match(signature)))
    if family == "constant" and dropped:
        return Stake(term_of(dropped) and f"with {term_of(dropped)}", "step")
    is_gone = mistake.new.strip() in ("pass", ";") or family in ("call", "copy")
    return Stake(loses="step" if is_gone else "")


def _dropped(mistake: Mistake) -> str:
    """What the code has over the mutant, if that is one piece and all that differs."""
    old, new = (re.findall(r"\w+|\W", " ".join(one.split())) for one in (mistake.old, mistake.new))
    start = shared_start(old, new)
    end = shared_start(old[start:][::-1], new[start:][::-1])
    is_all = not "".join(new[start : len(new) - end]).strip(" ,")
    return "".join(old[start : len(old) - end]).strip(" ,") * is_all
