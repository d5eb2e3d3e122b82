"""Records get published, so what a run prints loses its secrets and this machine's paths."""

import json
import re
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from fencewalk.change.change import Change
from fencewalk.record import Record
from fencewalk.sandbox.interface import SCRATCH, Checkpoint

# Shorter values, such as `1`, are no secret, and hiding them would garble every line.
MIN_SECRET_LENGTH = 4
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Scrubber:
    def __init__(self, checkout: Path, mounts: Iterable[Path], secrets: Mapping[str, str]) -> None:
        places = {str(Path.home()): "~", tempfile.gettempdir(): "<tmp>", SCRATCH: "<scratch>"}
        places |= {str(mount): "<env>" for mount in mounts}
        places |= {str(checkout): "."}
        places.pop("/", None)
        self._places = places
        self._place = re.compile(rf"(?<![\w.-])(?:{_any_of(places)})(?![\w-])")
        self._secrets = {
            form: f"<{name}>"
            for name, value in secrets.items()
            for form in _forms(value)
            if len(form) >= MIN_SECRET_LENGTH
        }
        self._secret = re.compile(_any_of(self._secrets) or "(?!)")

    @classmethod
    def of(cls, change: Change, checkpoint: Checkpoint) -> Self:
        return cls(change.checkout, checkpoint.mounts, checkpoint.passed_env)

    def clean(self, text: str) -> str:
        text = self.redact(_COLOUR.sub("", text))
        return self._place.sub(lambda match: self._places[match[0]], text)

    def clean_ids_in(self, record: Record) -> None:
        """A test's id can hold a path or a passed value. This is last, as runs need real ids."""
        clean = self.clean
        for run in record.runs:
            run.tests = [test.model_copy(update={"id": clean(test.id)}) for test in run.tests]
        for mutant in record.mutants:
            mutant.caught_by = list(map(clean, mutant.caught_by))
            mutant.reason = clean(mutant.reason)
        for info in record.suites:
            info.failing, info.flaky = list(map(clean, info.failing)), list(map(clean, info.flaky))
            info.arguments = list(map(clean, info.arguments))
        for note in record.not_checked:
            note.text = clean(note.text)
        for finding in record.findings:
            finding.caveat = clean(finding.caveat)
            if finding.kind == "regression":
                finding.summary = clean(finding.summary)
            if finding.witness and finding.witness.seed_test:
                finding.witness.seed_test = clean(finding.witness.seed_test)
        for probe in record.board.probes if record.board else ():
            probe.reason = clean(probe.reason)
        if claim := record.claim:
            claim.rule = clean(claim.rule)
            for test in claim.existing_tests:
                test.id = clean(test.id)

    def redact(self, text: str) -> str:
        return self._secret.sub(lambda match: self._secrets[match[0]], text)


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(re.escape(text) for text in sorted(texts, key=len, reverse=True))


def _forms(value: str) -> set[str]:
    """The value, as code tends to print it, and the password of a URL."""
    forms = {value, repr(value)[1:-1], json.dumps(value)[1:-1]}
    try:
        return forms | {urlsplit(value).password or ""}
    except ValueError:
        return forms
