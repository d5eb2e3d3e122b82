"""The manual can't drift: its links resolve, its commands work and its messages are the code's."""

import ast
import contextlib
import re
import runpy
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from fencewalk.cli import COMMANDS, main
from fencewalk.record import load, save
from tests.support.projects import fencewalk, git, lean_python, write_files
from tests.support.records import gap_record

ROOT = Path(__file__).resolve().parent.parent
DOCS = ROOT / "docs"
PACKAGE = ROOT / "generator/fencewalk"
PLACEHOLDERS = {"FORMAT": "sarif", "URL": "https://example.invalid/page"}
WRITTEN = [page for page in sorted(DOCS.glob("*.md")) if page.name != "commands.md"]
each_page = pytest.mark.parametrize(
    "page",
    [ROOT / "README.md", ROOT / "CHANGELOG.md", *WRITTEN],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)


def tokens(page):
    for block in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield block
        yield from block.children or ()


def code(page, *kinds):
    return [token.content for token in tokens(page) if token.type in kinds]


def links(page):
    found = [token.attrGet("href") or token.attrGet("src") for token in tokens(page)]
    html = " ".join(code(page, "html_block", "html_inline"))
    return [*filter(None, found), *re.findall(r'(?:href|src|srcset)="([^"]+)"', html)]


def anchors(page):
    """As GitHub makes them."""
    parts = list(tokens(page))
    titles = [parts[n + 1].content for n, part in enumerate(parts) if part.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(page, link):
    address = urlsplit(link)
    target = page.parent / unquote(address.path) if address.path else page
    has_anchor = address.fragment and target.suffix == ".md"
    return target.exists() and (not has_anchor or address.fragment in anchors(target))


def commands(page, kind):
    """The words after each `fencewalk`, with the [optional] ones given."""
    text = "\n".join(code(page, kind)).replace("\\\n", " ")
    lines = re.findall(r"(?m)^(?:\$ )?(?:\w+=\S+ )*(?:\S+/)?fencewalk +([a-z].*)", text)
    split = [shlex.split(re.sub(r"[\[\]]", "", line), comments=True) for line in lines]
    return [[PLACEHOLDERS.get(word, word) for word in words] for words in split]


def parse(name, *arguments):
    command = main.get_command(click.Context(main), name)
    assert command, f"There is no command {name}."
    if "--help" not in arguments:
        command.make_context(name, list(arguments))


@each_page
def test_relative_links_resolve(page):
    relative = [link for link in links(page) if not urlsplit(link).scheme]
    assert [link for link in relative if not resolves(page, link)] == []


def test_the_index_leads_to_every_page():
    pages = {page.name for page in DOCS.glob("*.md")}
    assert pages - set(links(DOCS / "README.md")) == {"README.md"}


def test_the_command_reference_is_current():
    written = runpy.run_path(str(DOCS / "commands.py"))["reference"]()
    assert (DOCS / "commands.md").read_text(encoding="utf-8") == f"{written}\n", "Run `make docs`."


def wording(node):
    """A string in the source, with … for what is filled in."""
    if isinstance(node, ast.JoinedStr):
        return "".join(wording(part) or "…" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def test_the_page_of_messages_has_every_error_and_invents_none():
    cells = re.findall(r'(?m)^\| (".*?") \|', (DOCS / "messages.md").read_text(encoding="utf-8"))
    quotes = re.findall(r'"([^"]+)"', " ".join(cells))
    files = [path for path in PACKAGE.rglob("*.py") if "guest" not in path.parts]
    nodes = [node for path in files for node in ast.walk(ast.parse(path.read_bytes()))]
    source = "\n".join(filter(None, map(wording, nodes)))
    assert [quote for quote in quotes if quote not in source] == []

    calls = [node for node in nodes if isinstance(node, ast.Call) and node.args]
    raised = [one for one in calls if getattr(one.func, "id", "") in ("BadInput", "CannotReview")]
    errors = [text for call in raised if re.search(r"\w \w", text := wording(call.args[0]))]
    assert "git is not on PATH. Install it, then run this again." in errors
    assert [error for error in errors if not any(quote in error for quote in quotes)] == []


def test_the_files_that_the_architecture_names_exist():
    spans = code(DOCS / "architecture.md", "code_inline")
    names = [span for span in spans if re.fullmatch(r"[\w.]+/[\w./]*|\w+\.(py|txt|toml)", span)]
    assert "review/bench.py" in names
    assert [n for n in names if not (ROOT / n).exists() and not any(PACKAGE.rglob(n))] == []


def test_the_architecture_lists_every_part():
    text = (DOCS / "architecture.md").read_text(encoding="utf-8")
    rows = re.findall(r"(?m)^\| (`.*?) \|", text.split("## The parts")[1].split("\n## ")[0])
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    modules = {path.stem for path in PACKAGE.glob("[a-z]*.py")}
    assert set(re.findall(r"\w+", " ".join(rows))) == folders | modules


@each_page
def test_the_real_commands_take_what_the_page_gives_them(page):
    for words in commands(page, "fence"):
        parse(*words)
    for words in commands(page, "code_inline"):
        # A sentence may leave out an argument or its value, but not invent a flag.
        with contextlib.suppress(click.BadParameter, click.BadOptionUsage):
            parse(*words)


def test_every_command_has_an_example():
    shown = {words[0] for page in WRITTEN for words in commands(page, "fence")}
    assert shown == set(COMMANDS)


def test_the_offline_commands_work_as_written(tmp_path):
    values = {"RUNS_DIR": ".fencewalk/runs", "DIR": tmp_path / "site", "PATH": tmp_path / "export"}
    environment = {"VIRTUAL_ENV": str(Path(lean_python()).parent.parent)}

    def run(page, *required, cwd, also=()):
        words = next(one for one in commands(DOCS / page, "fence") if {*required} <= {*one})
        words = [values.get(word, word) for word in words]
        done = fencewalk(*words, *also, cwd=cwd, env=environment)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    example = ROOT / "examples/shipping"
    manifest = f"[[review]]\nid = 'a'\nexample = '{example}'\nhead = 'free-delivery'"
    write_files(tmp_path, {"runs/manifest.toml": manifest})
    repo = tmp_path / run("batch.md", "record", "--build-only", cwd=tmp_path).splitlines()[-1]
    git(repo, "checkout", "-q", "free-delivery")

    assert "pytest" in run("reviewing.md", "doctor", cwd=repo)
    # What the search finds in its time depends on the machine, so `apply` gets a sample record.
    run("reviewing.md", "review", cwd=repo, also=["--skip", "witness"])
    [record] = map(load, repo.glob(".fencewalk/runs/*.json"))
    values["RUN"] = record.id

    assert "Everything holds" in run("findings.md", "verify", cwd=repo)
    assert "Nothing was sent" in run("github.md", "post", "--dry-run", cwd=repo)
    run("github.md", "export", cwd=repo)
    assert record.headlines[0].path in values["PATH"].read_text(encoding="utf-8")
    run("site.md", "generate", cwd=repo)
    assert (values["DIR"] / "runs" / record.id / "review.html").is_file()

    sample = gap_record()
    save(sample, repo / f".fencewalk/runs/{sample.id}.json")
    finding = sample.headlines[0]
    values |= {"RUN": sample.id, "FINDING": finding.id}
    run("findings.md", "apply", "FINDING", cwd=repo)
    assert (repo / finding.test.path).read_text(encoding="utf-8") == finding.test.code
