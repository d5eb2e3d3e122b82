"""Follows each test of the base into the change, through moves, renames and rewrites."""

import re
from functools import cache

from fencewalk.change.change import Change
from fencewalk.record.ids import file_of, function_of
from fencewalk.review.claim.comparison import Reports
from fencewalk.review.claim.rewrites import Body, body_of, is_announced
from fencewalk.review.gate.cases import has_failed, has_passed, result_of
from fencewalk.review.gate.existing import History


class Bodies:
    """The text of tests. It is read only in changed files, as elsewhere it can't differ."""

    def __init__(self, change: Change) -> None:
        base = change.to_base()

        def read(test: str, on_base: bool) -> Body:
            path = file_of(test)
            if path not in base:
                return Body()
            return body_of(base[path] if on_base else change.read(path), test)

        self._read = cache(read)
        self._new_files = {file.path for file in change.files if file.status == "added"}

    def old(self, test: str) -> Body:
        return self._read(function_of(test), True)

    def new(self, test: str) -> Body:
        return self._read(function_of(test), False)

    def is_in_new_file(self, test: str) -> bool:
        return file_of(test) in self._new_files

    def is_edited(self, test: str) -> bool:
        return bool(self.old(test).lines) and self.old(test) != self.new(test)


class Histories:
    def __init__(
        self, change: Change, bodies: Bodies, reports: Reports, claim: str, harness_changed: bool
    ) -> None:
        self._bodies = bodies
        self._reports = reports
        self._claim = claim
        self._harness_changed = harness_changed
        known = {*reports.on_base.tests, *reports.old_on_change.tests}
        changed = change.to_base()
        self._arrivals = [
            test
            for test in reports.new_on_change.tests
            if file_of(test) in changed and (test not in known or changed[file_of(test)] is None)
        ]
        arrivals = set(self._arrivals)
        self._pinning = [
            test
            for test in reports.new_on_change.passed
            if has_failed(result_of(reports.new_on_base, test))
            and (test in arrivals or bodies.is_edited(test))
        ]
        # What each test of the base is called on the change.
        self.names = {
            test: self._new_name(test)
            for test in reports.on_base.passed
            if changed.get(file_of(test), b"") is not None
        }
        moved = set(self.names.values())
        self.added = [test for test in self._arrivals if test not in moved]
        # Rewritten tests with no history to follow, as they did not pass on the base.
        self.mended = [
            test
            for test in reports.new_on_change.tests
            if test not in moved and test not in arrivals and bodies.is_edited(test)
        ]

    def of(self, test: str) -> History:
        reports, name = self._reports, self.names[test]
        old, new = self._bodies.old(test), self._bodies.new(name)
        new_on_change = result_of(reports.new_on_change, name)
        if not new.lines and old.lines and name not in reports.new_on_change.tests:
            new_on_change = None  # It is gone, whatever else fails to load.
        old_on_change = result_of(reports.old_on_change, test)
        suspect = has_failed(old_on_change)
        return History(
            old_on_change=old_on_change,
            new_on_change=new_on_change,
            new_on_base=result_of(reports.new_on_base, name),
            edited=old != new,
            keeps_its_checks=suspect and new.keeps_checks_of(old),
            replaced=suspect and self._is_replaced(test, has_passed(new_on_change)),
            announced=suspect and is_announced(self._claim, test, reports.new_on_change.tests),
            harness_changed=self._harness_changed,
        )

    def _new_name(self, test: str) -> str:
        if test in self._reports.new_on_change.tests:
            return test
        body, cases = self._bodies.old(test), test.removeprefix(function_of(test))
        same_cases = [other for other in self._arrivals if other == function_of(other) + cases]
        same_text = (
            other for other in same_cases if body.lines and self._bodies.new(other) == body
        )
        same_name = (other for other in same_cases if _leaf(other) == _leaf(test))
        return next(same_text, None) or next(same_name, test)

    def _is_replaced(self, test: str, still_there: bool) -> bool:
        """A case whose parameters were edited has a new id, in the same function."""
        old, function = self._bodies.old(test), function_of(test)
        return any(
            not still_there if other == function else self._bodies.new(other).takes_over_from(old)
            for other in set(map(function_of, self._pinning))
        )


def _leaf(test: str) -> str:
    return re.split(r"::| > ", test)[-1]
