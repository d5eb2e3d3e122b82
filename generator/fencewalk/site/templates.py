"""The Jinja environment: what the templates may call, and how values are made safe."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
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


def _spell_out_controls(value: object) -> object:
    return printable(value) if type(value) is str else value
