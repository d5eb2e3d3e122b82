import random
import re

import pytest

from fencewalk.search.patterns import first_match, samples


@pytest.mark.parametrize(
    "pattern",
    [r"v\d+$", r"^(get|set)_\w{2,4}", r"[a-f0-9]{8}-\d?", r"\s*#\S+", r"(?i)(?:a.)+?[^,]\W"],
)
@pytest.mark.parametrize("seed", range(5))
def test_a_sample_matches_its_pattern(pattern, seed):
    found = samples(pattern, random.Random(seed))

    assert found and all(re.fullmatch(pattern, one) for one in found)


def test_a_group_may_be_named_as_javascript_does():
    assert samples(r"(?<year>20)-", random.Random(0)) == ["20-"]


@pytest.mark.parametrize("pattern", ["(", "a{2,1}", r"\p{L}", "(?u)(?a)x", "(" * 2000 + ")" * 2000])
def test_a_pattern_that_python_cannot_read_gives_nothing(pattern):
    assert (samples(pattern, random.Random(0)), first_match(pattern, "x")) == ([], None)


@pytest.mark.parametrize("seed", range(10))
def test_any_pattern_gives_short_text_that_can_be_written(seed):
    luck = random.Random(seed)
    pieces = [*"ab.|()[]^$*+?-", r"\d", r"\b", r"\1", r"\ud800", "(?=", "(?>", "{99999}", "[^a]"]
    for _ in range(100):
        for one in samples("".join(luck.choices(pieces, k=luck.randint(1, 6))), luck):
            assert 0 < len(one) <= 80 and one.encode()


def test_the_first_match_is_found():
    assert first_match(r"\d+", "page 12.") == "12"
    assert first_match(r"\d+", "page") is None


@pytest.mark.parametrize("pattern", ["(a+)+", "(?x)(a+) +", "a{0,99}" * 5, "a?" * 25])
def test_a_pattern_that_could_take_for_ever_is_not_run(pattern):
    assert first_match(pattern, "aaa") is None
