import re
from pathlib import Path

import pytest

from fencewalk.errors import BadInput
from fencewalk.site import generate
from fencewalk.site.measurements import load_measurements
from fencewalk.site.results import load_case, load_results
from tests.support.pages import CASE, MEASUREMENT, RESULTS, Page
from tests.support.records import failed_record, save_all


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("count = 1", "count = 5", "at least as large"),
        ("count = 1, of = 4", "count = 1", "at least as large"),
        ("of = 4", "of = 0", "bars.0.of"),
        ("count = 1", "percent = 25", "so that its sample shows"),
        ("percent = 31", "percent = 31, count = 90", "either"),
        ("percent = 31", "percent = nan", "bars.1.percent"),
        ("[5, 70]", "[0.05, 0.7]", "in percent, around 25"),
        ("[5, 70]", "[70, 5]", "in percent"),
        ('"The samples differ."', '" "', "limits"),
        ("front =", "frnot =", "frnot"),
        ("[[charts]]", "[[charts", "line 6"),
    ],
)
def test_a_doubtful_figure_is_refused(tmp_path, old, new, problem):
    (tmp_path / "results.toml").write_text(RESULTS.replace(old, new))
    with pytest.raises(BadInput, match=f"results.toml is not valid.*{problem}"):
        load_results(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ('"Made-up projects."', '""', "figures.0.sample"),
        (', "no record"', "", "one cell for each column"),
        ("}]}", "", "Invalid JSON"),
    ],
)
def test_a_doubtful_measurement_is_refused(tmp_path, old, new, problem):
    (tmp_path / "runs.json").write_text(MEASUREMENT.replace(old, new))
    with pytest.raises(BadInput, match=f"runs.json is not valid.*{problem}"):
        load_measurements(tmp_path)


def test_a_figure_on_the_front_page_leads_to_its_rows(tmp_path):
    runs = save_all([failed_record()], tmp_path / "runs")
    (runs / "results").mkdir()
    (runs / "results/runs.json").write_text(MEASUREMENT, encoding="utf-8-sig")
    front = generate(runs, tmp_path / "site")
    assert "Made-up projects." in Page(front).text
    assert "results.html#runs" in Page(front).values("href")
    assert "runs" in Page(front.with_name("results.html")).values("id")


def test_files_saved_on_windows_read_the_same(tmp_path):
    (tmp_path / "results.toml").write_text(RESULTS, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "case.md").write_text(CASE, encoding="utf-16", newline="\r\n")
    assert [bar.share for bar in load_results(tmp_path).charts[0].bars] == [25, 31]
    assert load_case(tmp_path).title == "A made-up case"


def test_one_setting_gives_the_front_page_its_install_command(tmp_path):
    runs = save_all([failed_record()], tmp_path / "runs")
    (runs / "site.toml").write_text('repository = "https://example.org/me/fencewalk"')
    text = Page(generate(runs, tmp_path / "site")).text
    assert "pip install git+https://example.org/me/fencewalk" in text
    (runs / "site.toml").write_text('repository = "https://example.org; rm a"')
    with pytest.raises(BadInput, match=r"site\.toml is not valid: repository"):
        generate(runs, tmp_path / "site")


def test_a_case_needs_a_title(tmp_path):
    (tmp_path / "case.md").write_text("No title.\nText.")
    with pytest.raises(BadInput, match="# Title"):
        load_case(tmp_path)


def test_the_example_in_the_manual_is_valid(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/site.md").read_text(encoding="utf-8")
    (tmp_path / "results.toml").write_text(re.search("(?s)```toml\n(.*?)```", manual)[1])
    assert [bar.source for bar in load_results(tmp_path).charts[0].bars] == ["ours", "published"]
