"""Reads sessions, scripts and sentences as steps, with what the issue says of each."""

import ast
import builtins
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from fencewalk.change.change import Change
from fencewalk.change.git import git
from fencewalk.languages.python import compiler
from fencewalk.languages.python.examples.remarks import (
    BREAK,
    ERROR,
    MAX_CHARACTERS,
    Block,
    announces_wish,
    is_print,
    literal_start,
    read_wish,
    reported_exception,
)

_PYTHON = ("", "python", "python3", "py", "py3", "pycon", "ipython", "console", "text")
_PROMPT = re.compile(r"(?:>>>|In \[\d+\]:)(?: |$)(.*)")
_CONTINUATION = re.compile(r"(?:\.\.\.|\s*\.{3,}:)(?: |$)(.*)")
_TRACEBACK = re.compile(r"(?m)^.*Traceback \(most recent call last\)")
_NOTEBOOK_TRACEBACK = re.compile(r"(?m)^\w+ +Traceback \(most recent")
_THROWN = re.compile(r"(?m)^(?:E +)?(?:\w+\.)*([A-Z]\w*)(?::.*)?$")
MAX_BORROWED = 8


@dataclass(frozen=True)
class Step:
    code: ast.stmt
    # The value or output that the issue gives for it.
    shown: str = ""
    # The exception that it should throw.
    raises: str = ""
    # The issue says that this is what should happen.
    wanted: bool = False
    # `shown` is all that the steps so far have printed, rather than this one's value.
    printed: bool = False
    # It ends a notebook's cell, which draws its value; that may be where it fails.
    displayed: bool = False
    # What is said of it, where that is no plain wish.
    remark: str = ""


@dataclass(frozen=True)
class Snippet:
    steps: tuple[Step, ...]
    # What it is reported to throw.
    exception: str = ""

    @property
    def holds_tests(self) -> bool:
        return any(
            isinstance(step.code, ast.FunctionDef) and step.code.name.startswith("test_")
            for step in self.steps
        ) and not isinstance(self.steps[-1].code, ast.Expr)

    def wanted_only(self) -> "Snippet":
        steps = (step if step.wanted else replace(step, shown="") for step in self.steps)
        return replace(self, steps=tuple(steps))


def read_snippets(blocks: Sequence[Block], closing: str) -> list[Snippet]:
    snippets: list[Snippet] = []
    follows_code = False
    said = ""  # Since the last code.
    for block, after in zip(blocks, [*(one.lead_in for one in blocks[1:]), closing], strict=False):
        found = list(_read_code(block, follows_code))
        if found:
            snippets += found
            said = ""
        elif follows_code:
            snippets[-1] = _with_output(snippets[-1], replace(block, lead_in=said))
        # A command or a file between code and output leaves it open whose output that is.
        follows_code = bool(found) or (follows_code and _is_output(block))
        if follows_code:
            said += f"\n{BREAK}\n{after}"
            snippets[-1] = _with_prose(snippets[-1], said)
    return snippets


def inline_snippets(prose: str) -> Iterator[Snippet]:
    """Such as "`half(3)` returns `1`, but should return `1.5`"."""
    for sentence in re.split(r"\n\s*\n|\n\s*[-*] |(?<=[.;])\s", prose):
        spans = list(re.finditer(r"`([^`\n]+)`", sentence))
        calls = [(span, code[0]) for span in spans if (code := _parse(span[1])) and _is_call(code)]
        for index, (span, call) in enumerate(calls):
            # `name()` is how people mention a function, not how they call it.
            if re.fullmatch(r"[\w.]+\(\)", span[1]):
                continue
            before = sentence[: span.start()]
            if not sentence[: calls[0][0].start()].strip():  # A list of calls, with no condition.
                before = re.split(r", | and | but ", before)[-1]
            end = calls[index + 1][0].start() if calls[index + 1 :] else None
            clause = f"{before}The result{sentence[span.end() : end]}"
            yield _with_prose(Snippet((Step(call),)), clause)


def _read_code(block: Block, follows_code: bool) -> Iterator[Snippet]:
    if block.language not in _PYTHON:
        return
    if any(_PROMPT.match(line) for line in block.text.split("\n")):
        yield from _read_session(block)
        return
    traceback = _TRACEBACK.search(block.text)
    text = block.text[: traceback.start()] if traceback else block.text
    text = re.sub(r"(?m)^[%!].*", "", text)  # A notebook's own commands.
    code = _parse(text)
    bare = all(isinstance(one, ast.Expr) or _is_label(one) for one in code)
    if bare and (
        not _is_call(code[-1:]) or (follows_code and "#" not in text and not block.language)
    ):
        return
    lines = text.split("\n")
    steps = (_with_comment(Step(one), lines, block.wanted) for one in _unwrap_main(code))
    snippet = Snippet(tuple(steps))
    yield _with_output(snippet, replace(block, lead_in="", closing="")) if traceback else snippet


def _read_session(block: Block) -> Iterator[Snippet]:
    """A snippet up to each exception, and one for what comes after the last."""
    entries: list[tuple[list[str], list[str]]] = []
    for line in block.text.split("\n"):
        if prompt := _PROMPT.match(line):
            entries.append(([prompt[1]], []))
        elif entries and not entries[-1][1] and (more := _CONTINUATION.match(line)):
            entries[-1][0].append(re.sub(r"\\ +$", r"\\", more[1]))
        elif entries:
            entries[-1][1].append(re.sub(r"^Out\[\d+\]: ?", "", line))
    steps: list[Step] = []
    for lines, outputs in entries:
        lines[0] = re.sub(r"\\ +$", r"\\", lines[0])
        code, output = _parse("\n".join(lines)), "\n".join(outputs).strip()
        if not code:
            if lines[0].strip() and not lines[0].lstrip().startswith(("#", "%", "!")):
                return  # Without this step the rest would be another example.
            continue
        steps += [Step(one) for one in code[:-1]]
        exception = _thrown_in(output)
        shown, _, remark = ("", "", "") if exception else output.partition("  # ")
        step = Step(code[-1], shown.strip(), wanted=block.wanted and bool(shown))
        if not isinstance(step.code, ast.Expr) or is_print(step.code):
            step = replace(step, printed=True)
        step = _with_remark(_with_comment(step, lines, block.wanted), remark)
        if exception and block.wanted and not step.wanted:
            steps.append(Step(step.code, raises=exception, wanted=True))
        elif exception:
            yield Snippet((*steps, step), exception)
            steps = [Step(one.code) for one in steps]
        else:
            steps.append(step)
    if steps and not (
        entries and _thrown_in("\n".join(entries[-1][1]).strip()) and not steps[-1].raises
    ):
        yield Snippet(tuple(steps))


def _with_comment(step: Step, lines: Sequence[str], wanted: bool) -> Step:
    if isinstance(step.code, ast.Assert):
        return Step(step.code, wanted=True)
    end = step.code.end_lineno or 1
    rest = lines[end - 1].encode()[step.code.end_col_offset :].decode(errors="replace")
    comment = rest.partition("#")[2] if rest.lstrip(" \t;").startswith("#") else ""
    below = list(takewhile(str.strip, lines[end:]))
    if not rest.strip() and below and below[0].lstrip().startswith("#"):
        # With code right under it, it may be about that.
        if not all(line.lstrip().startswith("#") for line in below):
            return replace(step, remark=below[0])
        comment = "\n".join(line.partition("#")[2] for line in below)
    remarked = _with_remark(step, comment)
    value = literal_start(re.sub(r"^\s*(?:=>|->|returns|prints)", "", comment))
    if not remarked.wanted and value and not step.shown and isinstance(step.code, ast.Expr):
        return Step(
            step.code,
            value,
            wanted=wanted and not re.search(r"[a-z]{3}", comment.partition(value)[2]),
            remark=comment,
        )
    return remarked


def _with_remark(step: Step, remark: str) -> Step:
    if wish := read_wish(remark, step.code):
        return Step(step.code, wish.value, wish.raises, wanted=True)
    return step if step.wanted else replace(step, remark=step.remark + remark)


def _with_prose(snippet: Snippet, prose: str) -> Snippet:
    """What the text right after the code says of its last step."""
    *steps, last = snippet.steps
    if any(step.wanted for step in snippet.steps):
        return snippet
    # Once the text names another call, it has moved on.
    prose, *others = re.split(r"`[\w.]+\([^)`][^`]*`", prose, maxsplit=1)
    if others:
        prose = re.sub(r"[^.\n]*\Z", "", prose[:MAX_CHARACTERS])
    wish = read_wish(prose, last.code)
    # "The output" may be what an earlier step prints.
    if wish and (wish.raises or not _prints([step for step in steps if not step.shown])):
        last = Step(last.code, wish.value, wish.raises, wanted=True)
    return Snippet((*steps, last), snippet.exception or reported_exception(prose))


def _with_output(snippet: Snippet, block: Block) -> Snippet:
    *steps, last = snippet.steps
    exception = _thrown_in(block.text.strip())
    if exception and block.wanted:
        return replace(snippet, steps=(*steps, Step(last.code, raises=exception, wanted=True)))
    if exception:
        if snippet.exception not in ("", exception):  # It may be the one that is wanted instead.
            last = replace(last, remark=f"{block.lead_in[-MAX_CHARACTERS:].strip()} {exception}")
        if _NOTEBOOK_TRACEBACK.search(block.text):
            last = replace(last, displayed=True)
        return Snippet((*steps, last), snippet.exception or exception)
    if not (block.wanted and _is_output(block) and block.text.strip()) or last.wanted:
        return snippet
    printed = _prints(snippet.steps)
    is_value = isinstance(last.code, ast.Expr) and announces_wish(block.lead_in, of_the_result=True)
    if not (printed or is_value):
        return snippet
    shown = block.text.strip()
    # Several lines typed by hand are a sketch more often than the exact output.
    exact = "\n" not in shown or all(map(literal_start, shown.split("\n")))
    return replace(snippet, steps=(*steps, Step(last.code, shown, wanted=exact, printed=printed)))


def _prints(steps: Sequence[Step]) -> bool:
    return any(is_print(node) for step in steps for node in ast.walk(step.code))


def _thrown_in(output: str) -> str:
    if _TRACEBACK.search(output):
        names = _THROWN.findall(output)
        errors = [name for name in names if re.fullmatch(ERROR, name)]
        return str((errors or names or [""])[-1])
    last = _THROWN.match(output.rpartition("\n")[2])
    return last[1] if last and re.fullmatch(ERROR, last[1]) else ""


def _is_output(block: Block) -> bool:
    is_plain = block.language in _PYTHON and not block.text.lstrip().startswith("$")
    return is_plain or bool(_thrown_in(block.text.strip()))


def _is_call(code: Sequence[ast.stmt]) -> bool:
    return len(code) == 1 and isinstance(code[0], ast.Expr) and isinstance(code[0].value, ast.Call)


def _is_label(code: ast.stmt) -> bool:
    """`KeyError: 'name'` is valid Python."""
    return isinstance(code, ast.AnnAssign) and code.value is None


def _unwrap_main(code: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    for one in code:
        is_main = isinstance(one, ast.If) and "__name__" in compiler.unparse(one.test)
        yield from one.body if isinstance(one, ast.If) and is_main else [one]


def _parse(text: str) -> list[ast.stmt]:
    try:
        module = compiler.parse(text)
        compiler.unparse(module)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return module.body


def complete(snippet: Snippet, earlier: Sequence[Snippet], change: Change | None) -> list[Step]:
    """The steps, after the set-up that they need. Empty if a name can't be found."""
    steps = list(snippet.steps)
    for other in reversed(earlier):
        imports = [
            step for step in other.steps if isinstance(step.code, ast.Import | ast.ImportFrom)
        ]
        setup = [step for step in other.steps if not (step.raises or step.wanted)]
        if other.exception or isinstance(other.steps[-1].code, ast.Expr):
            setup = [step for step in setup if step is not other.steps[-1]]
        missing = _unbound(steps)
        if missing & (_bound(setup) - _bound(imports)):
            steps[:0] = [Step(step.code) for step in setup]
        elif missing & {*_bound(imports)} or (missing and "*" in _bound(imports)):
            steps[:0] = [Step(step.code) for step in imports]
    missing = _unbound(steps)
    if "*" in _bound(steps):
        return steps
    if len(missing) > MAX_BORROWED:
        return []
    text = "\n".join(compiler.unparse(step.code) for step in steps)
    borrowed = [_import_of(name, text, change) for name in sorted(missing)]
    if not all(borrowed):
        return []
    return [*(Step(compiler.parse(line).body[0]) for line in borrowed), *steps]


def _nodes(steps: Iterable[Step]) -> list[ast.AST]:
    return [node for step in steps for node in ast.walk(step.code)]


def _bound(steps: Iterable[Step]) -> set[str]:
    names = set()
    for node in _nodes(steps):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(name := getattr(node, "name", None), str):
            names.add(name)
    return names


def _unbound(steps: Sequence[Step]) -> set[str]:
    used = {node.id for node in _nodes(steps) if isinstance(node, ast.Name)}
    used |= {step.raises for step in steps if step.raises}
    return used - _bound(steps) - {*dir(builtins), "__file__"}


def _import_of(name: str, code: str, change: Change | None) -> str:
    """The way that the base most often imports it, or else the one place that defines it."""
    if change and name.isascii():
        if module := _own_module(name, code, change):
            return f"import {module}"
        lines = _grep(
            change, "-h", rf"^[ >]*(from [A-Za-z_][^ ]* )?import .*{name}", "*.py", "*.md", "*.rst"
        )
        found = Counter(statement for line in lines if (statement := _binding(line, name)))
        if found:
            return min(found, key=lambda statement: (-found[statement], statement))
        files = _grep(change, "-l", rf"^(async def|def|class) {name}[(:]", "*.py")
        if len(files) == 1:
            module = _module_of(files[0].partition(":")[2])
            if all(map(str.isidentifier, module.split("."))):
                return f"from {module} import {name}"
    return f"import {name}" if name in sys.stdlib_module_names or name == "pytest" else ""


def _own_module(name: str, code: str, change: Change) -> str:
    """The longest dotted path in the code, such as `name.ext.tools`, that is a module."""
    chains = [chain.split(".") for chain in re.findall(rf"(?<![\w.]){name}(?:\.\w+)+", code)]
    wanted = {".".join(chain[:end]) for chain in chains for end in range(1, len(chain))}
    modules = {_module_of(path) for path in change.paths if name in path and path.endswith(".py")}
    return max(sorted(wanted & modules), key=len, default="")


def _module_of(path: str) -> str:
    path = path.rpartition("src/")[2].removesuffix(".py").removesuffix("/__init__")
    return path.replace("/", ".")


def _grep(change: Change, mode: str, pattern: str, *globs: str) -> list[str]:
    arguments = ("grep", "--no-color", "--no-line-number", "--no-column", "-I", "-E", mode)
    output = git(change.checkout, *arguments, pattern, change.base, "--", *globs, check=False)
    return output.decode(errors="replace").splitlines()


def _binding(line: str, name: str) -> str:
    try:
        code = compiler.parse(line.lstrip(" >")).body[0]
    except (SyntaxError, ValueError):
        return ""
    if not isinstance(code, ast.Import | ast.ImportFrom):
        return ""
    code.names = [alias for alias in code.names if (alias.asname or alias.name) == name]
    return compiler.unparse(code) if code.names else ""
