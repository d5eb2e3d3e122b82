"""Renders the files of a site, and puts them on disk without harming what is there."""

import json
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fencewalk.errors import BadInput
from fencewalk.record import Record, json_schema, load
from fencewalk.record.record import to_json
from fencewalk.site import front
from fencewalk.site.measurements import load_measurements
from fencewalk.site.results import load_case, load_results, load_settings
from fencewalk.site.review import Review, finding_file
from fencewalk.site.templates import FOLDER, render

# A path within the site, and what goes there.
File = tuple[str, bytes]

ASSETS = ("site.css", "site.js", "icon.svg")
MARKER = ".fencewalk-site"
_MARKER_TEXT = b"Made by `fencewalk generate`, which replaces the pages here.\n"
_PAGE_MARKER = ".fencewalk-page"
# Anything else in the folder, such as a CNAME or a .git, is the user's and is left alone.
_OURS = re.compile(
    r"runs|assets|record\.schema\.json|(index|how-it-works|results|reviews-\d+)\.html"
)


@dataclass(frozen=True)
class Place:
    """Where a page stands."""

    root: str
    """The way from the page to the site's folder."""
    in_site: bool = True
    """False for a lone review, which has no front page and no live function."""
    has_results: bool = False


def lone_review(record: Record) -> Iterator[File]:
    yield from _assets()
    review, place = Review(record, "index.html"), Place("", in_site=False)
    yield from _review_files(review, place)
    yield "tour.html", _tour(review, place, {})


def whole_site(runs: Path) -> Iterator[File]:
    results = load_results(runs / "results")
    case = load_case(runs / "results")
    measurements = load_measurements(runs / "results")
    has_results = bool(results or case or measurements)
    repository = load_settings(runs / "site.toml").repository
    place = Place("../../", has_results=has_results)
    cards = []
    best = None
    for record in _records(runs):
        review = Review(record, "review.html")
        for name, content in _review_files(review, place):
            yield f"runs/{record.id}/{name}", content
        cards.append(front.card(review))
        other: Review | None = review
        if not best or front.merit(record) > front.merit(best.record):
            best, other = review, best
        if other:
            yield f"runs/{other.record.id}/tour.html", _tour(other, place, {})
    assert best
    # The leading tour comes last, as it goes on to the others for the lenses that it lacks.
    tours = front.tours_by_lens(cards)
    yield f"runs/{best.record.id}/tour.html", _tour(best, place, tours)
    place = Place("", has_results=has_results)
    pages = front.shelves_by_page(cards)
    shared = {"place": place, "best": best, "results": results, "pages": pages}
    shared["measurements"] = measurements
    yield "index.html", render("front.html", tours=tours, repository=repository, **shared)
    for number in range(2, len(pages) + 1):
        yield f"reviews-{number}.html", render("reviews.html", number=number, **shared)
    yield "how-it-works.html", render("how-it-works.html", **shared)
    if has_results:
        yield "results.html", render("results.html", case=case, **shared)
    yield "record.schema.json", json.dumps(json_schema(), indent=1, sort_keys=True).encode() + b"\n"
    yield from _assets()


def _records(runs: Path) -> Iterator[Record]:
    paths = sorted(path for path in runs.glob("*.json") if not path.name.startswith("."))
    if not paths:
        raise BadInput(
            f"There are no records in {runs}. Name a folder of them, such as .fencewalk/runs, "
            f"or make one with `fencewalk review --out {runs / 'first.json'}`."
        )
    # Ids become file names, and some file systems ignore case.
    seen: dict[str, Path] = {}
    for path in paths:
        record = load(path)
        if (other := seen.setdefault(record.id.lower(), path)) != path:
            raise BadInput(f"{other} and {path} both have the id {record.id}. Remove one of them.")
        for finding_id, times in Counter(found.id.lower() for found in record.findings).items():
            if times > 1:
                raise BadInput(f"{path} has two findings {finding_id}. Run the review again.")
        yield record


def _review_files(review: Review, place: Place) -> Iterator[File]:
    shared = {"review": review, "record": review.record, "place": place}
    yield review.home, render("review.html", **shared)
    for index, finding in enumerate(review.record.findings):
        yield finding_file(finding), render("finding.html", index=index, **shared)
    for listing in review.listings.values():
        for page in range(2, len(listing.pages) + 1):
            yield listing.file(page), render("listing.html", listing=listing, page=page, **shared)
    yield "record.json", to_json(review.record)


def _tour(review: Review, place: Place, tours: Mapping[str, str]) -> bytes:
    return render("tour.html", review=review, record=review.record, place=place, tours=tours)


def _assets() -> Iterator[File]:
    for name in ASSETS:
        # Read as text, so that a checkout with CRLF line ends gives the same bytes.
        yield f"assets/{name}", (FOLDER / "assets" / name).read_text(encoding="utf-8").encode()


def write_page(record: Record, folder: Path) -> Path:
    """Write one review's pages and their assets, and return the page to open."""
    with _writing(folder):
        _write(lone_review(record), folder)
    return folder / "index.html"


def export_page(record: Record, folder: Path) -> None:
    """As `write_page`, in a folder of the user's, where it replaces only an earlier export."""
    with _writing(folder):
        files = list(lone_review(record))
        theirs = [name for name, _ in files if os.path.lexists(folder / name)]
        if theirs and not (folder / _PAGE_MARKER).is_file():
            raise BadInput(f"{folder / theirs[0]} is in the way. Give --out a new or empty folder.")
        _write([(_PAGE_MARKER, b"Made by `fencewalk export`.\n"), *files], folder)


def generate(runs: Path, out: Path) -> Path:
    """Make `out` the site of the records in `runs`, and return its front page."""
    with _writing(out):
        _refuse_foreign(runs, out)
        # Every page is drawn before an old site is touched, and on its disk, so that only renaming
        # is left to do.
        near = out if (out / MARKER).exists() else None
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=near) as draft:
            _write(whole_site(runs), Path(draft))
            _write([(MARKER, _MARKER_TEXT)], out)
            for old in _our_entries(out):
                _remove(old)
            for new in Path(draft).iterdir():
                shutil.move(new, out / new.name)
    return out / "index.html"


def stale_files(runs: Path, out: Path) -> list[str]:
    """The files that `generate` would add, change or remove."""
    left_over = {path.relative_to(out).as_posix() for path in _our_files(out)}
    stale = []
    for name, content in whole_site(runs):
        if name not in left_over or (out / name).read_bytes() != content:
            stale.append(name)
        left_over.discard(name)
    return sorted([*stale, *left_over])


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(
            f"Cannot write the pages to {folder}: {error.strerror or error}. "
            "Choose a folder that you can write to."
        ) from None


def _write(files: Iterable[File], folder: Path) -> None:
    for name, content in files:
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _refuse_foreign(runs: Path, out: Path) -> None:
    if not out.exists():
        return
    if any(out.iterdir()) and not (out / MARKER).is_file():
        raise BadInput(
            f"{out} is not empty and `fencewalk generate` did not make it. "
            "Give --out a new or empty folder."
        )
    if runs.resolve().is_relative_to(out.resolve()):
        raise BadInput(f"The records in {runs} are inside {out}. Give --out another folder.")


def _our_entries(out: Path) -> list[Path]:
    return [path for path in out.glob("*") if _OURS.fullmatch(path.name)]


def _our_files(out: Path) -> Iterator[Path]:
    for entry in _our_entries(out):
        if entry.is_file():
            yield entry
        for folder, _, names in os.walk(entry):
            yield from (Path(folder, name) for name in names)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()
