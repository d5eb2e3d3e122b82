"""Splits an issue into blocks of code or output, and reads what its words want of a call."""

import ast
import re
import textwrap
from dataclasses import dataclass, replace

from fencewalk.languages.python.compiler import unparse
from fencewalk.text import split_lines

ERROR = r"\b([A-Z]\w*(?:Error|Exception))\b"
MAX_CHARACTERS = 600
# Stands where a block or a heading was. No sentence runs across it.
BREAK = "\0"

_RESULT = r"the (?:(?:correct|right|actual|expected) )?(?:result|output|return value|call)"
_SUBJECT = rf"(?:it|this(?: code)?|{_RESULT})"
_LABEL = r"(?:behaviou?r|results?|output|outcome|value)"
_WANTED_LABEL = (
    rf"(?:(?:expected|desired)(?: {_LABEL})?|what (?:i|you) expected(?: to (?:happen|see))?)"
)
_ACTUAL_LABEL = rf"(?:(?:actual|current|observed)(?: {_LABEL})?|what happened|result|output)"
_OPENERS = (
    r"(?:(?:but|and|so|yet|however|instead|whereas|while|when(?= it should)|here|clearly|currently"
    rf"|for example|calling|i think|i believe|{_WANTED_LABEL}:|{_ACTUAL_LABEL}:),? )*"
)
_VALUE = r"""(?:an? )?(?:`[^`]*`|'[^']*'|"[^"]*"|[\[({].*?[\])}]|[\w.+-]+)"""
_HAPPENS = (
    rf"(?:(?:{_SUBJECT} |i )?(?:(?:currently|actually|now) )?"
    r"(?:returns|returned|gives|prints|outputs|raises|throws|results in|is|gets?|got"
    rf"|(?:fails|crashes)(?: with)?)|{_ACTUAL_LABEL}|[=-]>)"
)
# What the call does now: "This gives `1`".
_REPORT = rf"{_OPENERS}(?:{_HAPPENS}:? )?{_VALUE}"
_ON_THE_RESULT = re.compile(
    rf"(?i){_OPENERS}(?:{_HAPPENS}:?(?: {_VALUE})?|{_WANTED_LABEL}|`[^`]*`|[\d.-]+)?[.:]?"
)
_VERB = r"(?:be|equal|return|give|print|output|produce|raise|throw|look like|go)"
_CUE = re.compile(
    rf"(?i)\b(?:(?:should|must|ought to|(?:is )?(?:expected|supposed) to) (?P<verb>{_VERB})"
    rf"|(?:i would |i'd |i )?(?:expect|expected|want) (?P<object>{_SUBJECT}) to (?P<to>{_VERB})"
    rf"|(?:i would |i'd |i )?expect(?:ed)?(?: to get| to see| (?P<label>{_LABEL})(?: is)?)?"
    r")\b[ :=]*"
)
_BEFORE_CUE = re.compile(
    rf"(?i)(?:{_REPORT}(?:[,;]| -+)? \(?)?{_OPENERS}(?:(?P<subject>{_SUBJECT}|the) )?"
)
_AFTER_VALUE = re.compile(
    r"(?i)(?: here| instead)?[ ,;(#-]*(?:[.!)]*|and|while|whereas"
    r"|(?:but|(?:and )?not|instead of|rather than|got|actual\w*|currently|because|since)\b.*)"
)
_OTHER_CASES = re.compile(r"(?i)\b(?:or|if|unless|when|only|except|otherwise|alternatively)\b|\?")
_ANOTHER_WAY = re.compile(r"(?i)(?:or|alternatively|otherwise)\b|.*\b(?:also|too|as well)\b")
_POINTS_BELOW = re.compile(r"(?i)(?:(?:like )?this|the following|as follows)?(?: instead)?[.:]?")
_WRAPPED = re.compile(
    r"([,:]|\b(?:of|in|on|to|by|for|from|that|think|if|when|whether|after|and|or)(?=\n))\s+"
    r"|(?<![.!?\n])\n(?=[a-z])"
)
_THROWS = re.compile(
    r"(?i:\b(?:raises|throws|(?:fails|crashes) with|causes \S+ to (?:raise|throw))\b)"
    rf"[\s:]*(?:an? )?`?{ERROR}"
)
_WANTS_AN_ERROR = re.compile(
    r"""(?ix)
      \b(?:should|must|ought|expect\w*|supposed|want|prefer|needs?\ to|(?:better|nice)\ to)\b
      (?:(?!\b(?:not|no|never|without)\b|n't)[^.]){0,40}?
      (?:\b(?:rais|throw|reject|refus|fail|warn)|error|exception)
    | \b(?:correctly|rightly|properly)\ (?:rais|throw|reject|refus|fail)
    | (?:rais|throw|error|exception)[^.\n]{0,40}
      \b(?:as\ (?:expected|intended|it\ should)|is\ (?:fine|correct|right|expected))\b
    | \b(?:rais|throw)(?:e|ing)?\ [^.\n]{0,40} \b(?:instead|would\ be)\b
    | \b(?:better|clear\w*|\w*helpful|informative|confusing|misleading|cryptic|friendl\w+)\b
      [^.\n]{0,20} (?:error|message|exception)
    | \b(?:error|message|exception)\ is\ (?:very\ )?(?:confusing|misleading|cryptic|un\w+|wrong)"""
)
_FENCE = re.compile(r"\s*(`{3,}+|~{3,}+)\s*+([\w+-]*+)[^`]*$")
_PASTED = re.compile(r"\s*(>>> |In \[\d+\]: |Traceback \(most recent)")
# A template's comments, and the colours of text that was pasted from a terminal.
_UNSEEN = re.compile(r"(?s)<!--.*?(-->|\Z)|\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Wish:
    value: str = ""
    raises: str = ""


def read_wish(text: str, code: ast.stmt) -> Wish | None:
    """The one value or exception that `text`, which follows `code`, plainly wants of it."""
    text = _plain(_name_the_result(text[: 2 * MAX_CHARACTERS], code))
    for cue in _CUE.finditer(text, 0, MAX_CHARACTERS):
        verb, rest = _verb(cue), text[cue.end() :]
        error = re.match(rf"(?:an? )?`?{ERROR}`?", rest)
        if error and verb in ("raise", "throw", ""):
            wish, rest = Wish(raises=error[1]), rest[error.end() :]
        elif (value := literal_start(rest)) and _has_value(code, verb):
            wish, rest = Wish(value), rest.partition(value)[2].removeprefix("`")
        else:
            continue
        ending, following, *_ = *rest.split("\n"), ""
        is_whole = _AFTER_VALUE.fullmatch(ending) and not _OTHER_CASES.search(ending)
        # "It raises ValueError (expected 3, got 2)" quotes a message.
        is_message = wish.value and not verb and re.search(ERROR, _sentence_before(cue))
        if is_whole and not is_message and _is_of_the_result(cue):
            return None if _ANOTHER_WAY.match(following) else wish
    return None


def announces_wish(lead_in: str, *, of_the_result: bool = False) -> bool:
    """Does the text end by saying that what comes next is wanted?

    `of_the_result`: what comes next is a bare value, so the text must leave no doubt whose it is.
    """
    text = _plain(lead_in[-MAX_CHARACTERS:])
    earlier, _, last = text.rpartition("\n")
    if re.fullmatch(rf"(?i){_WANTED_LABEL}:?", last):
        return not of_the_result or _keeps_to_the_result(earlier)
    text = text if of_the_result else last
    return any(
        _POINTS_BELOW.fullmatch(text, cue.end()) and _is_of_the_result(cue)
        for cue in _CUE.finditer(text)
    )


def confirms_wish(closing: str) -> bool:
    """Does the text start by saying that what came before it is wanted?"""
    first = _plain(closing[:MAX_CHARACTERS]).partition("\n")[0]
    return bool(re.fullmatch(rf"(?i)(?:that|this) is (?:the )?{_WANTED_LABEL}\.?", first))


def reported_exception(text: str) -> str:
    found = _THROWS.search(text[:MAX_CHARACTERS])
    return found[1] if found else ""


def may_want_an_error(text: str) -> bool:
    """If so, running without an error may not be what the issue asks for."""
    return bool(_WANTS_AN_ERROR.search(text))


def literal_start(text: str) -> str:
    """The literal that `text` starts with, if it stands by itself."""
    text = text.strip().lstrip("`").partition("\n")[0][:300]
    for end in re.finditer(r"[,;`)]|\.?$|\. | +(?=[(#]|but\b|not\b|instead\b|got\b)", text):
        try:
            ast.literal_eval(text[: end.start()])
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            continue
        rest = text[end.start() :]
        return "" if re.match(r", ?[\d'\"]", rest) else text[: end.start()]
    return ""


def is_print(node: ast.AST) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    return isinstance(call, ast.Call) and unparse(call.func) == "print"


def _name_the_result(text: str, code: ast.stmt) -> str:
    """Puts "the result" for the call, and "it" for its function where that should do something."""
    if not isinstance(code, ast.Expr):
        return text
    text = re.sub(rf"`?(?<![\w.]){re.escape(unparse(code))}(?![\w.])`?", "The result", text)
    if isinstance(code.value, ast.Call):
        name = re.escape(unparse(code.value.func).rpartition(".")[2])
        text = re.sub(rf"`?(?<![\w.]){name}(\(\))?`?(?= \w+ (return|raise)\b)", "it", text)
    return text


def _plain(text: str) -> str:
    """One sentence a line, without Markdown. Of the headings, only the labels are left."""

    def heading(match: re.Match[str]) -> str:
        words = match[0].strip("#*:? ")
        is_label = re.fullmatch(rf"(?i){_WANTED_LABEL}|{_ACTUAL_LABEL}", words)
        return f"{BREAK}{words}:" if is_label else BREAK

    text = re.sub(r"(?m)^(?:#+ .*|\*\*[^*\n]*\*\*:?) *$", heading, text)
    text = re.sub(r"\*\*([A-Za-z][\w ]*:?)\*\*|(?m:^ *[-*] )", r"\1", text)
    text = _WRAPPED.sub(r"\1 ", text)
    # A full stop in quotes ends nothing.
    text = re.sub(r"""(`[^`\n]*`|"[^"\n]*")|(?<=[.!?]) +""", lambda m: m[1] or "\n", text)
    return "\n".join(filter(None, map(str.strip, text.replace(BREAK, "\n").split("\n"))))


def _verb(cue: re.Match[str]) -> str:
    return (cue["verb"] or cue["to"] or "").lower()


def _has_value(code: ast.stmt, verb: str) -> bool:
    """What a function prints is not what it returns."""
    if verb in ("print", "output"):
        return is_print(code)
    return isinstance(code, ast.Expr) and verb not in ("raise", "throw", "look like", "go")


def _sentence_before(cue: re.Match[str]) -> str:
    return cue.string[: cue.start()].rpartition("\n")[2]


def _is_of_the_result(cue: re.Match[str]) -> bool:
    opening = _BEFORE_CUE.fullmatch(_sentence_before(cue))
    if not opening:
        return False
    subject = (cue["object"] or opening["subject"] or "").lower()
    earlier = cue.string[: cue.start()].rpartition("\n")[0]
    if subject.startswith("the ") or (cue["label"] or "").lower() in ("result", "output"):
        return True
    if _verb(cue) in ("return", "raise", "throw", "print"):
        return "()" not in earlier  # Or "it" may be that other function.
    return _keeps_to_the_result(earlier)


def _keeps_to_the_result(text: str) -> bool:
    """After "The timeout is 0.", "it" is the timeout."""
    return all(map(_ON_THE_RESULT.fullmatch, text.split("\n")))


@dataclass(frozen=True)
class Block:
    text: str
    language: str
    lead_in: str
    # Only for the last block: text between two blocks may speak of either.
    closing: str = ""

    @property
    def wanted(self) -> bool:
        return announces_wish(self.lead_in) or confirms_wish(self.closing)


def read_blocks(issue: str) -> tuple[list[Block], str]:
    """The blocks, and the prose after the last."""
    text = _UNSEEN.sub("", issue).replace("\xa0", " ")
    lines = split_lines(re.sub(r"\r+\n?", "\n", text))
    blocks: list[Block] = []
    prose: list[str] = []
    index = 0
    while index < len(lines):
        line, language = lines[index], ""
        start = end = index
        if fence := _FENCE.match(line):
            start, end, language = index + 1, index + 1, fence[2].lower()
            while end < len(lines) and not lines[end].strip().startswith(fence[1]):
                end += 1
        elif _is_indented(line) and not (prose and prose[-1].strip()[-1:] not in ("", ":")):
            while end < len(lines) and (_is_indented(lines[end]) or not lines[end].strip()):
                end += 1
        elif _PASTED.match(line):
            while end < len(lines) and lines[end].strip():
                end += 1
        else:
            prose.append(line)
            index += 1
            continue
        blocks.append(Block(textwrap.dedent("".join(lines[start:end])), language, "".join(prose)))
        prose, index = [], end + bool(fence)
    closing = "".join(prose)
    return [*blocks[:-1], *(replace(last, closing=closing) for last in blocks[-1:])], closing


def _is_indented(line: str) -> bool:
    return line.startswith(("    ", "\t")) and bool(line.strip())
