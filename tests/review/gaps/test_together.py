import itertools

from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.review.gaps.together import MAX_PLANNED, plan_groups


@settings(derandomize=True, database=None, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 12), st.sampled_from([1, 2, 2])), max_size=25))
def test_no_two_mutants_meet_twice_and_none_meets_a_rival(rows):
    lines, needs = [line for line, _ in rows], {n: need for n, (_, need) in enumerate(rows)}
    groups = plan_groups(needs, lambda a, b: lines[a] != lines[b], lambda one: lines[one] // 4)
    pairs = [pair for group in groups for pair in itertools.combinations(sorted(group), 2)]
    assert len(pairs) == len(set(pairs))
    assert all(lines[a] != lines[b] for a, b in pairs)
    assert all(sum(one in group for group in groups) in (0, needs[one]) for one in needs)


def test_many_survivors_take_few_runs():
    groups = plan_groups(dict.fromkeys(range(MAX_PLANNED), 2), lambda a, b: True, lambda one: one)
    assert len(groups) + MAX_PLANNED - len(set().union(*groups)) <= 14
