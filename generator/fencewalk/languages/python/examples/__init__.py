"""Tests made from the examples in an issue, with no model.

An example counts if it is runnable code with a traceback or an expected value. A session usually
shows what happens and not what should, so unless the issue says which, its test carries a doubt.
"""

import re
import warnings

from fencewalk.change.change import Change
from fencewalk.languages.interface import Example
from fencewalk.languages.python.examples.blocks import read_blocks
from fencewalk.languages.python.examples.names import complete
from fencewalk.languages.python.examples.remarks import may_want_an_error
from fencewalk.languages.python.examples.snippets import Snippet, inline_snippets, read_snippets
from fencewalk.languages.python.examples.writing import write_test

MAX_CHARACTERS = 100_000
MAX_SNIPPETS = 20
UNLABELLED = "the issue does not say that the value which it shows is the wanted one."
OWN_TEST = "the issue does not say that its test should pass."
MAY_THROW = "the issue does not say whether one of its steps should throw."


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
