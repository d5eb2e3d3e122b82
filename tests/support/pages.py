"""A sample site, and a way to read its pages with no browser."""

from html.parser import HTMLParser

from fencewalk.record.inputs import Story
from tests.support.records import every_record, save_all

RESULTS = """\
title = "Made-up figures"
summary = "They only exercise the **layout**."
method = "See [how it works](how-it-works.html)."
limits = "The samples differ."

[[charts]]
title = "Patches that got a test"
better = "higher"
front = true
bars = [
    { label = "This one", source = "ours", count = 1, of = 4, interval = [5, 70] },
    { label = "Another", source = "published", percent = 31, of = 292 },
]
"""
MEASUREMENT = """{"title": "Made-up runs", "method": "On **two** projects.", "tables": [{
    "id": "runs", "title": "Each project", "columns": ["Project", "Outcome"],
    "rows": [["<b id=planted>", "ran"], ["shop", "no record"]],
    "figures": [{"value": "1 of 2", "label": "projects ran", "sample": "Made-up projects."}]
}]}"""
CASE = "# A made-up case\n\nNothing checks `visible`.\n\n```python\nreturn None\n```\n"
HOSTILE = (
    "\"'></code></pre></title><script>alert(1)</script><img src=x onerror=alert(2)> "
    "`<b id=planted>` [a](javascript:alert(3)) ![b](https://example.invalid/b.png) "
    "{{ 7 * 7 }} \x1b[2J\u202e\ud800 " + "W" * 120
)


def sample_runs(folder):
    records = every_record()
    for order, record in enumerate(records):
        group = "One issue, two patches" if record.id in ("proven", "refuted") else ""
        record.story = Story(staged=True, featured=record.id == "gap", group=group, order=order)
    (folder / "results").mkdir(parents=True)
    (folder / "results/results.toml").write_text(RESULTS)
    (folder / "results/projects.json").write_text(MEASUREMENT)
    (folder / "results/case.md").write_text(CASE)
    return save_all(records, folder)


def hostile(record):
    """The record with markup planted in every field that takes free text."""
    # Ids and the words of a fixed list cannot hold it, and references must keep pointing.
    kept = {"id", "mutant", "probe", "subject", "runs", "mutants", "kills", "language"}

    def plant(part):
        for name, value in part:
            items = value if isinstance(value, list) else [value]
            for item in items:
                if hasattr(item, "model_dump"):
                    plant(item)
            annotation = type(part).model_fields[name].annotation
            if name in kept:
                continue
            if annotation in (str, str | None) and name not in ("diff", "path"):
                setattr(part, name, HOSTILE)
            elif annotation == list[str]:
                setattr(part, name, [HOSTILE])

    plant(record)
    if record.change:
        record.change.diff = record.change.diff.replace("fee = 0", HOSTILE)
    return record


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self._text = []
        self.feed(html if isinstance(html, str) else html.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self._text.append(data)

    @property
    def text(self):
        return " ".join("".join(self._text).split())

    def values(self, *attributes):
        return [attrs[name] for _, attrs in self.tags for name in attributes if name in attrs]
