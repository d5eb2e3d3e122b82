"""Which files make a site."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from fencewalk.errors import BadInput
from fencewalk.record import Record, json_schema, load
from fencewalk.record.store import to_json
from fencewalk.site import front
from fencewalk.site.results import load_case, load_results
from fencewalk.site.review import Review, finding_file
from fencewalk.site.templates import FOLDER, render

# A path within the site, and what goes there.
File = tuple[str, bytes]

ASSETS = ("site.css", "site.js", "icon.svg")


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
    place = Place("../../", has_results=bool(results))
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
    place = Place("", has_results=bool(results))
    pages = front.shelves_by_page(cards)
    shared = {"place": place, "best": best, "results": results, "pages": pages}
    yield "index.html", render("front.html", case=case, tours=tours, **shared)
    for number in range(2, len(pages) + 1):
        yield f"reviews-{number}.html", render("reviews.html", number=number, **shared)
    yield "how-it-works.html", render("how-it-works.html", **shared)
    if results:
        yield "results.html", render("results.html", **shared)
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
