"""The blind writer. Every request depends on the claim and the base alone, never on the change.

So all the patches of one issue get the very same requests, and with them one frozen test.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from pydantic import BaseModel, Field

from fencewalk.models import Models, Question
from fencewalk.models.prompts import render
from fencewalk.record.claim import Claim, ClaimTest
from fencewalk.record.runs import Report
from fencewalk.review.claim.documentation import search_documentation
from fencewalk.review.claim.given import name_for
from fencewalk.review.claim.original import Original
from fencewalk.review.claim.outcomes import outcomes
from fencewalk.review.claim.trials import run_on_base
from fencewalk.review.claim.versions import Versions
from fencewalk.review.context import Context
from fencewalk.review.gate.cases import align, ids_in, is_complete, result_of, steady_ending
from fencewalk.review.suite import main_suite
from fencewalk.text import shorten, split_lines

ATTEMPTS = 3
CLAIM_CHARACTERS = 24_000
IMPORTS_PER_FILE = 25


class Draft(BaseModel):
    checkable: bool = Field(description="Whether running a test can show if the claim holds.")
    reason: str = Field(description="One sentence: what is claimed, or why no test can show it.")
    source: str = Field(description="The whole test file; empty if it is not checkable.")


class Unsupported(BaseModel):
    first_line: int
    last_line: int
    reason: str


class Scope(BaseModel):
    unsupported: list[Unsupported]


class Match(BaseModel):
    matches: bool = Field(description="Whether every correct solution would pass the test.")
    doubt: str = Field(description="Any doubt, in one sentence; empty if there is none.")


@dataclass(frozen=True)
class Written:
    # None when the model finds nothing to check.
    test: ClaimTest | None
    # It fails on the base, as it should.
    usable: bool = False
    reason: str = ""


class Writer:
    def __init__(self, context: Context, models: Models, claim: Claim) -> None:
        self._context = context
        self._models = models
        self._claim = claim
        self._project = main_suite(context.suites).project
        self._original = Original(context.change, self._project)

    @classmethod
    def open(cls, context: Context, claim: Claim) -> Self | None:
        if not context.options.may_invent_inputs:
            return None
        edits_code = bool(Versions(context).files("source"))
        if context.models and context.suites and (claim.source == "issue" or edits_code):
            return cls(context, context.models, claim)
        return None

    def write(self) -> Written | None:
        """None when no model answers."""
        self._claim.search = search_documentation(self._context, self._claim.text)
        best: Written | None = None
        failed: list[dict[str, object]] = []
        for attempt in range(1, ATTEMPTS + 1):
            prompt = render("claim", **self._brief, path=self._path, failed=failed)
            (answer,) = self._models.ask([Question("claim", prompt, Draft)])
            if answer.value is None:
                break
            if not (answer.value.checkable and answer.value.source.strip()):
                best = best or Written(None, reason=shorten(answer.value.reason, 300))
                break
            source = answer.value.source
            test = ClaimTest(path=self._path, source=source, model=answer.model, attempts=attempt)
            on_base = self._on_base(test)
            usable, faults = self._standing(on_base)
            if usable or not (best and best.usable):
                best = Written(test, usable)
            if (usable and not faults) or self._context.bench.ran_out:
                break
            failed.append({"source": source, "outcomes": outcomes(on_base)})
        if best and best.test and best.usable:
            self._drop_unsupported(best.test)
        return best

    def doubt_about(self, test: ClaimTest) -> str:
        prompt = render("match", **self._brief, source=test.source)
        (answer,) = self._models.ask([Question("match", prompt, Match)])
        if answer.value is None:
            return "no model confirmed that it matches the claim."
        doubt = shorten(answer.value.doubt, 400)
        return doubt if doubt or answer.value.matches else "a model says it misreads the claim."

    @cached_property
    def _path(self) -> str:
        near = self._original.nearest_test_path(self._claim.text)
        return self._project.new_test_path(near, name_for(self._claim.text))

    @cached_property
    def _brief(self) -> dict[str, object]:
        text = self._claim.text
        sources = self._original.sources(text)
        imports = [self._original.imports(source.path)[:IMPORTS_PER_FILE] for source in sources]
        half = CLAIM_CHARACTERS // 2
        return {
            "claim": text if len(text) <= 2 * half else f"{text[:half]}\n[...]\n{text[-half:]}",
            "from_issue": self._claim.source == "issue",
            "runtime": self._project.info.runtime,
            "runner": self._project.info.runner,
            "sources": sources,
            "imports": "\n".join(line for lines in imports for line in lines),
            "nearby": self._original.nearest_test(text),
            "notes": self._claim.search.notes if self._claim.search else [],
        }

    def _on_base(self, test: ClaimTest) -> list[Report]:
        """Two runs, to see what varies between them."""
        return align(run_on_base(self._context, test, times=2))

    def _standing(self, on_base: list[Report]) -> tuple[bool, int]:
        """Does some case fail as it should, and how many can't do their job?"""
        tests = ids_in(on_base)
        if not tests or not all(map(is_complete, on_base)):
            return False, 1
        endings = [steady_ending(on_base, test) for test in tests]
        for index, test in enumerate(tests):
            # A missing name is rightly missing only if the claim brings it in.
            if endings[index] == "new_name" and (result := result_of(on_base[0], test)):
                claimed = result.missing_name.rpartition(".")[2] in self._claim.text
                endings[index] = "wrong" if claimed else "own_bug"
        return "wrong" in endings, sum(ending not in ("passed", "wrong") for ending in endings)

    def _drop_unsupported(self, test: ClaimTest) -> None:
        """The scope check. It can only delete lines."""
        lines = split_lines(test.source)
        numbered = "".join(f"{number:>3} {line}" for number, line in enumerate(lines, 1))
        results = outcomes(self._on_base(test))
        prompt = render("scope", **self._brief, numbered=numbered, outcomes=results)
        (answer,) = self._models.ask([Question("scope", prompt, Scope)])
        spans = answer.value.unsupported if answer.value else []
        spans = [span for span in spans if 1 <= span.first_line <= span.last_line <= len(lines)]
        if not spans:
            return
        gone = {index for span in spans for index in range(span.first_line - 1, span.last_line)}
        source = "".join(line for index, line in enumerate(lines) if index not in gone)
        on_base = self._on_base(test.model_copy(update={"source": source}))
        if self._standing(on_base)[1] > self._standing(self._on_base(test))[1]:
            test.doubt = (
                f"the scope check objects, and the test can't run without it: {_why(spans)}"
            )
            return
        test.source = source
        for span in spans:
            code = shorten("".join(lines[span.first_line - 1 : span.last_line]), 120)
            test.dropped.append(f"`{code}`: {_why([span])}")


def _why(spans: list[Unsupported]) -> str:
    return shorten(" ".join(span.reason for span in spans), 300)
