"""Splits an issue into its blocks of code or output, each with the prose before it.

No Markdown parser does this: to one, a pasted `>>>` session is a quotation.
"""

import re
import textwrap
from dataclasses import dataclass, replace

from fencewalk.languages.python.examples.remarks import announces_wish, confirms_wish
from fencewalk.text import split_lines

_FENCE = re.compile(r"\s*(`{3,}+|~{3,}+)\s*+([\w+-]*+)[^`]*$")
_PASTED = re.compile(r"\s*(>>> |In \[\d+\]: |Traceback \(most recent)")
# A template's comments, and the colours of text that was pasted from a terminal.
_UNSEEN = re.compile(r"(?s)<!--.*?(-->|\Z)|\x1b\[[0-9;]*m")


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
