"""The tables of pytest's `parametrize` in a test file, and the places in them for a new row."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fencewalk.languages.layout import margin_of
from fencewalk.languages.python.folding import Function
from fencewalk.languages.python.source import last_name

_LINE_END = re.compile(r"\s*(,?)\s*(#.*)?")


@dataclass(frozen=True)
class Table:
    columns: list[str]
    node: ast.List | ast.Tuple
    # Otherwise it has one column, named by a string, and each row is just that value.
    is_of_tuples: bool

    def row(self, values: Sequence[ast.expr], name: str) -> ast.expr:
        """In the form of its last row. It gets `name` as its id if that has one."""
        match self.node.elts[-1]:
            case ast.Call(func, _, keywords) if any(one.arg == "id" for one in keywords):
                label = str(getattr(keywords[-1].value, "value", ""))
                joint = next((mark for mark in " -" if mark in label), "_")
                given = ast.keyword("id", ast.Constant(name.replace("_", joint)))
                return ast.Call(func, list(values), [given])
            case ast.List() | ast.Tuple() as last if self.is_of_tuples:
                return type(last)(list(values))
        return ast.Tuple(list(values)) if self.is_of_tuples else values[0]

    def has_steady_ids(self, row: ast.expr) -> bool:
        """pytest calls a row by its number, unless it has an id or only plain values."""
        return all(map(self._names_itself, [*self.node.elts, row]))

    def _names_itself(self, row: ast.expr) -> bool:
        if isinstance(row, ast.Call) and any(one.arg == "id" for one in row.keywords):
            return True
        values = getattr(row, "elts", [row]) if self.is_of_tuples else [row]
        return all(isinstance(getattr(one, "operand", one), ast.Constant) for one in values)

    def margin(self, lines: Sequence[str]) -> str:
        return margin_of(lines[self.node.elts[-1].lineno - 1])

    def edits(
        self, lines: Sequence[str], row: str, unit: str, *, anywhere: bool
    ) -> Iterator[tuple[int, int, str]]:
        """Lines to replace, counted from 0, and their new text; best first.

        `row` has no margin. Unless it may go `anywhere`, it is the last.
        """
        last, margin = self.node.elts[-1], self.margin(lines)
        end = last.end_lineno or last.lineno
        line = lines[end - 1].encode()
        before, after = line[: last.end_col_offset].decode(), line[last.end_col_offset :].decode()
        own = "".join(f"{margin}{one}\n" for one in row.split("\n")).rstrip("\n")
        starts = [
            one.lineno - 1
            for one in self.node.elts
            if one.col_offset == len(margin_of(lines[one.lineno - 1]))
        ]
        ending = _LINE_END.fullmatch(after)
        if len(starts) < len(self.node.elts) or not ending:
            if "\n" not in row:
                yield end - 1, end, f"{before}, {row}{after}\n"
            yield from self._spread(lines, row, unit)
            return
        if ending[1]:
            yield end, end, f"{own},\n"
        for start in starts[::-1] if anywhere else ():
            while lines[start - 1].lstrip().startswith("#"):
                start -= 1
            yield start, start, f"{own},\n"
        if not ending[1]:
            yield end - 1, end, f"{before},{after}\n{own}\n"

    def _spread(self, lines: Sequence[str], row: str, unit: str) -> Iterator[tuple[int, int, str]]:
        """A table that is all of one line, with a line for each row."""
        node, margin = self.node, self.margin(lines)
        line = lines[node.lineno - 1].encode()
        if node.lineno == node.end_lineno and node.col_offset == len(margin):
            own = [line[one.col_offset : one.end_col_offset].decode() for one in node.elts]
            ending = line[(node.end_col_offset or 0) - 1 :].decode()
            rows = textwrap.indent("".join(f"{one},\n" for one in (*own, row)), margin + unit)
            opening = line[: node.col_offset + 1].decode()
            yield node.lineno - 1, node.lineno, f"{opening}\n{rows}{margin}{ending}\n"


def table_of(test: Function, module: ast.Module) -> Table | None:
    """Its only one, if that is written out for this test alone and its ids are not listed apart."""
    calls = [mark for mark in test.decorator_list if isinstance(mark, ast.Call)]
    match [call for call in calls if last_name(call.func) == "parametrize"]:
        case [ast.Call(_, [names, rows], keywords)] if all(map(_makes_ids, keywords)):
            texts = [one.value for one in ast.walk(names) if isinstance(one, ast.Constant)]
            columns = re.findall(r"\w+", " ".join(map(str, texts)))
            table = _value_of(rows.id, module) if isinstance(rows, ast.Name) else rows
            if columns and isinstance(table, ast.List | ast.Tuple) and table.elts:
                is_of_tuples = len(columns) > 1 or not isinstance(names, ast.Constant)
                return Table(columns, table, is_of_tuples)
    return None


def _makes_ids(keyword: ast.keyword) -> bool:
    return keyword.arg == "ids" and not isinstance(keyword.value, ast.List | ast.Tuple)


def _value_of(name: str, module: ast.Module) -> ast.expr | None:
    """Of a constant that is set once and read once."""
    uses = [one for one in ast.walk(module) if isinstance(one, ast.Name) and one.id == name]
    for node in module.body if len(uses) == 2 else ():
        if isinstance(node, ast.Assign) and node.targets[0] in uses:
            return node.value
    return None
