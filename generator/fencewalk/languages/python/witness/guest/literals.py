"""Write a value as the code that a person would type for it."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import math
import re
import sys
from decimal import Decimal
from fractions import Fraction
from typing import Any

LONGEST = 600
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_DATES = (datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


class _NoLiteral(Exception):
    pass


class Writer:
    """Collects the imports that its literals need, by the name that each binds."""

    def __init__(self) -> None:
        self.imports: dict[str, str] = {}
        self._rounded = False

    def exact(self, value: Any) -> str | None:
        code = self.rounded(value)
        return None if self._rounded else code

    def expected(self, value: Any) -> str | None:
        """Code that compares equal to the value, and to the same sum done in another order."""
        code = self.rounded(value)
        if code is None or not self._rounded:
            return code
        items = value.values() if isinstance(value, dict) else value
        flat = isinstance(value, (list, tuple, dict)) and all(map(is_number, items))
        if not (flat or is_number(value)):
            return None
        self.imports["pytest"] = "import pytest"
        return f"pytest.approx({code}{', nan_ok=True' if 'nan' in code else ''})"

    def rounded(self, value: Any) -> str | None:
        self._rounded = False
        try:
            code = self._write(value, depth=4)
        except _NoLiteral:
            return None
        return code if len(code) <= LONGEST and not _ADDRESS.search(code) else None

    def name(self, thing: Any) -> str | None:
        """The shortest public way to import a class or function."""
        first, *inner = getattr(thing, "__qualname__", "<").split(".")
        parts = (getattr(thing, "__module__", None) or "").split(".")
        if parts == ["builtins"]:
            return str(first)
        outer = getattr(sys.modules.get(".".join(parts)), first, None)
        if outer is None or any(part.startswith(("_", "<")) for part in (first, *inner)):
            return None
        modules = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        home = next(name for name in modules if _exports(name, first, outer))
        self.imports[first] = f"from {home} import {first}"
        return ".".join((first, *inner))

    def _write(self, value: Any, depth: int) -> str:
        if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
            value = value.item()
        kind = type(value)
        if value is None or kind is bool or (kind is int and abs(value) < 10**30):
            return repr(value)
        if kind in (str, bytes) and len(value) <= LONGEST:
            return quote(value)
        if kind is float:
            return self._float(value)
        if isinstance(value, enum.Enum) and str(value.name).isidentifier():
            return f"{self._class(kind)}.{value.name}"
        if kind in (Decimal, Fraction):
            return self._class(kind) + repr(value)[len(kind.__name__) :].replace("'", '"')
        if kind in _DATES and getattr(value, "tzinfo", None) is None:
            self._class(kind)
            return repr(value)[len("datetime.") :]
        if not depth:
            raise _NoLiteral
        if dataclasses.is_dataclass(kind):
            return self._dataclass(value, depth - 1)
        if isinstance(value, (list, tuple, set, frozenset, dict)) and len(value) <= 40:
            return self._collection(value, depth - 1)
        raise _NoLiteral

    def _float(self, value: float) -> str:
        if not math.isfinite(value):
            self._rounded |= math.isnan(value)
            return f'float("{value}")'
        short = float(f"{value:.7g}") if abs(value) > 1e-12 else 0.0
        self._rounded |= short != value
        return repr(short)

    def _collection(self, value: Any, depth: int) -> str:
        if isinstance(value, dict):
            pairs = (f"{self._write(k, depth)}: {self._write(v, depth)}" for k, v in value.items())
            return "{" + ", ".join(pairs) + "}"
        items = [self._write(item, depth) for item in value]
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
        return "{" + ", ".join(sorted(items)) + "}" if items else "set()"

    def _dataclass(self, value: Any, depth: int) -> str:
        fields = dataclasses.fields(value)
        plain = all(field.init and not field.name.startswith("_") for field in fields)
        if not plain or "__eq__" not in vars(type(value)):
            raise _NoLiteral
        given = (f"{f.name}={self._write(getattr(value, f.name), depth)}" for f in fields)
        return f"{self._class(type(value))}({', '.join(given)})"

    def _class(self, kind: type) -> str:
        name = self.name(kind)
        if name is None:
            raise _NoLiteral
        return name


def _exports(module: str, name: str, thing: Any) -> bool:
    return getattr(sys.modules.get(module), "__dict__", {}).get(name) is thing


def is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def quote(text: str | bytes) -> str:
    """`repr`, with the double quotes that most formatters prefer."""
    code = repr(text)
    if code.endswith("'") and '"' not in code:
        return code[:-1].replace("'", '"', 1) + '"'
    return code
