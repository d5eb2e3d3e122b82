"""Three other mutation testers, each limited to the change between `main` and the checkout."""

import ast
import json
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

PACKAGES = ("mutmut==3.10.0", "fermut==0.6.1", "moonbuggy==0.2.0", "ty")
# The changed lines of each source file.
Changed = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Peer:
    # Run in the repository, one after the other. Making them may write the peer's settings.
    commands: Callable[[Path, Changed, int], list[list[str]]]
    # How many mutants it judged.
    count: Callable[[Path], int]


def _mutmut(repo: Path, changed: Changed, jobs: int) -> list[list[str]]:
    """It has no option for lines, so it gets the changed functions."""
    tracked = subprocess.check_output(["git", "ls-files"], cwd=repo, text=True).splitlines()
    sources = sorted({path.split("/")[0] for path in changed})
    others = sorted({path.split("/")[0] for path in tracked} - {*sources})
    settings = {"source_paths": sources, "only_mutate": list(changed), "also_copy": others}
    with (repo / "pyproject.toml").open("a") as file:
        file.write("\n[tool.mutmut]\n")
        file.writelines(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    names = [name for path in changed for name in _mutmut_names(repo, path, changed[path])]
    return [["mutmut", "run", "--max-children", str(jobs), *names]]


def _mutmut_names(repo: Path, path: str, lines: Sequence[int]) -> Iterator[str]:
    module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__")
    for node in ast.parse((repo / path).read_bytes()).body:
        members, prefix = [node], "x_"
        if isinstance(node, ast.ClassDef):
            members, prefix = node.body, f"xǁ{node.name}ǁ"
        for member in members:
            is_changed = any(member.lineno <= line <= (member.end_lineno or 0) for line in lines)
            if is_changed and isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                yield f"{module.replace('/', '.')}.{prefix}{member.name}__mutmut_*"


def _count_mutmut(repo: Path) -> int:
    files = [json.loads(path.read_bytes()) for path in repo.glob("mutants/**/*.py.meta")]
    return sum(code is not None for file in files for code in file["exit_code_by_key"].values())


def _fermut(repo: Path, changed: Changed, jobs: int) -> list[list[str]]:
    """With the coverage that lets it run only the tests that reach a mutant."""
    source = _source(changed)
    tests = "tests" if (repo / "tests").is_dir() else "."
    limits = ["--diff-only", "main", "--jobs", str(jobs), "--no-fail", "--json", "fermut.json"]
    limits += ["--exclude", "tests/**"]
    return [
        ["fermut", "coverage", "--source", source, "--tests", tests],
        ["fermut", "run", source, "--tests", tests, "--coverage", ".coverage", *limits],
    ]


def _count_fermut(repo: Path) -> int:
    outcomes = json.loads((repo / "fermut.json").read_bytes())["outcomes"]
    return sum(one["status"] != "skipped" or one["filter"] == "coverage" for one in outcomes)


def _moonbuggy(repo: Path, changed: Changed, jobs: int) -> list[list[str]]:
    files = [word for path in changed for word in ("--include", path.removeprefix("src/"))]
    limits = ["--since", "main", *files, "--jobs", str(jobs)]
    return [["moonbuggy", "--source", _source(changed), *limits]]


def _count_moonbuggy(repo: Path) -> int:
    return len((repo / ".moonbuggy/results.jsonl").read_bytes().splitlines())


def _source(changed: Changed) -> str:
    """The package's folder, or the top one for a lone module."""
    parts = max(changed, key=lambda path: len(changed[path])).split("/")[:-1]
    return "/".join(parts[: 2 if parts[:1] == ["src"] else 1]) or "."


PEERS = {
    "mutmut": Peer(_mutmut, _count_mutmut),
    "fermut": Peer(_fermut, _count_fermut),
    "moonbuggy": Peer(_moonbuggy, _count_moonbuggy),
}
