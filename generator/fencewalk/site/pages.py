"""Which files make a site."""

from collections.abc import Iterator
from html import escape
from pathlib import Path

from fencewalk.record import Record, load
from fencewalk.record.wording import answer

File = tuple[str, bytes]


def lone_review(record: Record) -> Iterator[File]:
    page = f"<!doctype html><title>{escape(record.title)}</title>{escape(answer(record).text)}"
    yield "index.html", page.encode(errors="replace")


def whole_site(runs: Path) -> Iterator[File]:
    for path in sorted(runs.glob("*.json")):
        record = load(path)
        for _, content in lone_review(record):
            yield f"runs/{record.id}/review.html", content
    yield "index.html", b"<!doctype html><title>fencewalk</title>"
