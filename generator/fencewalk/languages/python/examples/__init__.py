"""Tests made from the examples in an issue, with no model.

An example counts if it is runnable code with a traceback or an expected value. A session usually
shows what happens and not what should, so unless the issue says which, its test carries a doubt.
"""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence

from fencewalk.change.change import Change
from fencewalk.languages.interface import Example
from fencewalk.languages.python import compiler
from fencewalk.languages.python.examples.remarks import is_print, may_want_an_error, read_blocks
from fencewalk.languages.python.examples.snippets import (
    Snippet,
    Step,
    complete,
    inline_snippets,
    read_snippets,
)

MAX_CHARACTERS = 100_000
MAX_SNIPPETS = 20
UNLABELLED = "the issue does not say that the value which it shows is the wanted one."
OWN_TEST = "the issue does not say that its test should pass."
MAY_THROW = "the issue does not say whether one of its steps should throw."
_HELPERS = {
    "assert_shows": '''
def assert_shows(value, shown):
    """As the issue shows it: an equal literal, or the same text."""
    import ast
    import math

    try:
        literal = ast.literal_eval(shown)
    except (SyntaxError, ValueError):
        same = reads_as(repr(value), shown) or reads_as(str(value), shown)
    else:
        floats = isinstance(value, float) and isinstance(literal, float)
        same = reads_as(repr(value), shown) or (value == literal) is True
        same = same or (floats and math.isclose(value, literal))
    assert same, f"got {value!r}, and the issue expects {shown}"
''',
    "assert_prints": """
def assert_prints(output, shown):
    assert reads_as(output, shown), f"printed {output!r}, and the issue expects {shown!r}"
""",
    "as_a_notebook_shows": """
def as_a_notebook_shows(value):
    for hook in ("__repr__", "_repr_html_", "_repr_png_", "_repr_svg_", "_repr_latex_"):
        if hasattr(type(value), hook):
            getattr(type(value), hook)(value)
""",
    "reads_as": """
def reads_as(text, shown):
    import doctest

    flags = doctest.ELLIPSIS | doctest.DONT_ACCEPT_TRUE_FOR_1
    text, shown = ("\\n".join(map(str.rstrip, one.strip().splitlines())) for one in (text, shown))
    return doctest.OutputChecker().check_output(shown, text, flags)
""",
}


def issue_examples(issue: str, change: Change | None = None) -> list[Example]:
    """With `change`, imports that an example leaves out are borrowed from its base."""
    blocks, closing = read_blocks(issue[:MAX_CHARACTERS])
    prose = "\n".join([*(block.lead_in for block in blocks), closing])
    examples: dict[str, Example] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Such as an invalid escape in the reporter's string.
        snippets = [*read_snippets(blocks, closing), *inline_snippets(prose)][:MAX_SNIPPETS]
        for index, snippet in enumerate(snippets):
            example = _example(snippet, snippets[:index], prose, change)
            if example:
                examples.setdefault(example.source, example)
    return sorted(examples.values(), key=lambda example: bool(example.doubt))


def _example(
    snippet: Snippet, earlier: list[Snippet], prose: str, change: Change | None
) -> Example | None:
    exception = doubt = ""
    remarks = "\n".join(step.remark for step in snippet.steps)
    if snippet.holds_tests:
        doubt = OWN_TEST
    elif any(step.wanted for step in snippet.steps):
        snippet = snippet.wanted_only()
        doubt = MAY_THROW if re.search(r"(?i)error|exception|rais|throw", remarks) else ""
    elif snippet.exception:
        if may_want_an_error(prose) or may_want_an_error(remarks):
            return None
        snippet, exception = snippet.wanted_only(), snippet.exception
    elif any(step.shown for step in snippet.steps):
        doubt = UNLABELLED
    else:
        return None
    steps = complete(snippet, earlier, change)
    source = write_test(steps, as_module=snippet.holds_tests) if steps else None
    return Example(source, exception, doubt) if source else None


def write_test(steps: Sequence[Step], *, as_module: bool) -> str | None:
    """None if the steps make no valid file."""
    if as_module:
        source = "\n".join(compiler.unparse(step.code) for step in steps)
    else:
        top = [compiler.unparse(step.code) for step in steps if _only_at_top(step.code)]
        if any(step.raises for step in steps):
            top.append("import pytest")
        function = _test_function([step for step in steps if not _only_at_top(step.code)])
        helpers = [text.strip() for name, text in _HELPERS.items() if f"{name}(" in function]
        if any("reads_as(" in helper for helper in helpers):
            helpers.append(_HELPERS["reads_as"].strip())
        source = "\n\n\n".join(filter(None, ["\n".join(top), function, *helpers]))
    try:
        compiler.digest(source)
    except SyntaxError:
        return None
    return f"{source}\n"


def _test_function(steps: Sequence[Step]) -> str:
    prints = any(step.printed and step.shown for step in steps)
    function = ast.parse(f"def test_example_from_the_issue({'capsys' if prints else ''}): pass")
    definitions = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    # In the issue they are at the top level, where pickle and type hints can find them.
    names = [step.code.name for step in steps if isinstance(step.code, definitions)]
    body: list[ast.stmt] = [ast.Global(list(dict.fromkeys(names)))] if names else []
    body += [code for step in steps for code in _statements(step)]
    assert isinstance(function.body[0], ast.FunctionDef)
    function.body[0].body = body or [ast.Pass()]
    return compiler.unparse(function)


def _statements(step: Step) -> Iterator[ast.stmt]:
    if step.raises:
        (guard,) = ast.parse(f"with pytest.raises({step.raises}): pass").body
        assert isinstance(guard, ast.With)
        guard.body = [step.code]
        yield guard
    elif step.shown and step.printed:
        yield step.code
        yield from ast.parse(f"assert_prints(capsys.readouterr().out, {step.shown!r})").body
    elif step.shown and isinstance(step.code, ast.Expr):
        value = step.code.value
        if is_print(step.code) and isinstance(value, ast.Call):
            if len(value.args) != 1:
                yield step.code
                return
            value = value.args[0]
        check = ast.Call(ast.Name("assert_shows"), [value, ast.Constant(step.shown)], [])
        yield ast.Expr(check)
    elif step.displayed and isinstance(step.code, ast.Expr):
        yield ast.Expr(ast.Call(ast.Name("as_a_notebook_shows"), [step.code.value], []))
    else:
        yield step.code


def _only_at_top(code: ast.stmt) -> bool:
    return isinstance(code, ast.ImportFrom) and (
        code.module == "__future__" or code.names[0].name == "*"
    )
