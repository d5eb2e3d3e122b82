"""What the front page keeps of each record: little, so that one record at a time is in memory."""

from dataclasses import dataclass
from itertools import groupby

from markupsafe import Markup

from fencewalk.record import Record
from fencewalk.record.inputs import Story
from fencewalk.site.review import Review
from fencewalk.site.templates import render_part

CARDS_PER_PAGE = 40


@dataclass(frozen=True)
class Card:
    html: Markup
    story: Story
    created: str
    record_id: str
    # The steps of its tour that show a lens at work: `claim`, `board` and `suspect`.
    shows: tuple[str, ...]


# Cards that stand side by side under their group's name; the name of the rest is empty.
Shelf = tuple[str, list[Markup]]


def card(review: Review) -> Card:
    html, record = render_part("parts/front.html", "card", review), review.record
    claim = record.claim
    steps = {
        "claim": claim and claim.tests and claim.verdict != "unproven",
        "board": review.probes,
        "suspect": any(finding.difference for finding in review.leading),
    }
    shows = tuple(step for step, content in steps.items() if content)
    return Card(html, record.story or Story(), record.created, record.id, shows)


def tours_by_lens(cards: list[Card]) -> dict[str, str]:
    """For each such step, the way to it in the first review that has it."""
    return {
        step: f"runs/{one.record_id}/tour.html#{step}"
        for one in reversed(_in_order(cards))
        for step in one.shows
    }


def merit(record: Record) -> tuple[bool, ...]:
    """The front page leads with the record that has the most to show."""
    story = record.story or Story()
    top = next(iter(record.headlines), None)
    return (
        story.featured,
        bool(top),
        bool(top and top.test),
        bool(top and top.witness),
        not story.staged,
        record.status == "complete",
    )


def shelves_by_page(cards: list[Card]) -> list[list[Shelf]]:
    """A group stands where its first card would."""
    together: dict[str | int, list[Card]] = {}
    for place, one in enumerate(_in_order(cards)):
        together.setdefault(one.story.group or place, []).append(one)
    cards = [one for group in together.values() for one in group]
    return [
        _shelves(cards[start : start + CARDS_PER_PAGE])
        for start in range(0, len(cards), CARDS_PER_PAGE)
    ]


def _in_order(cards: list[Card]) -> list[Card]:
    newest_first = sorted(cards, key=lambda card: card.created, reverse=True)
    return sorted(newest_first, key=lambda card: card.story.order)


def _shelves(cards: list[Card]) -> list[Shelf]:
    groups = groupby(cards, key=lambda card: card.story.group)
    return [(name, [one.html for one in group]) for name, group in groups]
