"""Places tests in a file with no project around it."""

from fencewalk.languages.javascript.host import JavaScriptHost
from fencewalk.languages.python.compiler import Compiler
from fencewalk.languages.python.host import PythonHost
from fencewalk.record.base import file_of


def host_of(beside, text):
    data = text if isinstance(text, bytes) else text.encode()
    if file_of(beside).endswith(".py"):
        return PythonHost(beside, data, None, Compiler())
    return JavaScriptHost(beside, data, None)


def place(beside, text, *codes, others=()):
    host, placed = host_of(beside, text), []
    for code in codes:
        placed.append(host.place(host.laid_out(host.split(code)), [*others, *placed]))
    return placed
