"""The Jinja environment: what the templates may call, and how values are made safe."""

import os
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2 import __version__ as version
from markupsafe import Markup

from fencewalk.render import differences, wording
from fencewalk.site import code, diff, prose, replay
from fencewalk.site.review import finding_file
from fencewalk.text import count, printable, shorten

FOLDER = Path(__file__).parent.parent / "site_templates"


def render(template: str, **values: Any) -> bytes:
    return _environment().get_template(template).render(values).encode()


def render_part(template: str, macro: str, *arguments: Any) -> Markup:
    return Markup(getattr(_environment().get_template(template).module, macro)(*arguments))


def compile_review_pages() -> None:
    """Most of the cost of a first page, for a caller with time to spare beforehand."""
    parts = _environment().list_templates(filter_func=lambda name: name.startswith("parts/"))
    for name in ("base.html", "review.html", "tour.html", "finding.html", *parts):
        _environment().get_template(name)
    code.highlight("pass", "python")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_spell_out_controls,
        trim_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        bytecode_cache=_bytecode_cache(),
    )
    environment.filters.update(
        clip=prose.clip,
        counted=count,
        highlight=code.highlight,
        inline=prose.inline,
        markdown=prose.markdown,
        seconds=prose.seconds,
        shorten=shorten,
        thousands="{:,}".format,
    )
    environment.globals.update(
        RESULTS=replay.RESULTS,
        TREES=replay.TREES_IN_PLAIN_WORDS,
        describe_run=replay.describe,
        file_diffs=diff.file_diffs,
        finding_file=finding_file,
        highlight_edit=code.highlight_edit,
        rows_of_test=diff.rows_of_test,
        split_failure=prose.split_failure,
        about_differences=differences,
        wording=wording,
    )
    return environment


def _bytecode_cache() -> FileSystemBytecodeCache | None:
    """Beside this module's own bytecode. Jinja checks a template's text, but not these settings."""
    folder = Path(__file__).with_name("__pycache__")
    if not os.access(folder, os.W_OK):
        return None
    settings = zlib.crc32(Path(__file__).read_bytes() + version.encode())
    return FileSystemBytecodeCache(str(folder), f"template-{settings:x}-%s.cache")


def _spell_out_controls(value: object) -> object:
    return printable(value) if type(value) is str else value
