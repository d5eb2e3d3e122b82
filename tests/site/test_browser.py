"""The generated site, driven in Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from fencewalk.live.app import create_app
from fencewalk.site import write_page
from tests.support.model_server import ModelServer
from tests.support.pages import hostile
from tests.support.records import MODEL, gap_record, large_record
from tests.support.upstash import redis_server, upstash_server
from tests.support.visitors import serving, timed_app

QUIET = ["background-networking", "component-update", "sync", "quic", "gpu"]
PHONE, DESKTOP = {"width": 375, "height": 700}, {"width": 1280, "height": 760}
FINDING = "runs/gap/finding-gap-1.html"
LIVE = {"answer": "It is `<img src=x>` that matters.", "model": "fresh/model", "live": True}
UNFOLD = "document.querySelectorAll('details').forEach((fold) => (fold.open = true))"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "These tests need Chromium on PATH."
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="module")
def url(site, runs):
    """The site beside the real function, which has no key and no counter."""
    with serving(site, create_app(runs, {})) as port:
        yield f"http://127.0.0.1:{port}"


@contextmanager
def watched_page(browser):
    with browser.new_context(viewport=DESKTOP, reduced_motion="reduce") as context:
        page = context.new_page()
        page.errors, page.posts = errors, posts = [], []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda said: said.type == "error" and errors.append(said.text))
        page.on("request", lambda request: request.method == "POST" and posts.append(request))
        yield page


@pytest.fixture
def page(browser):
    """Any console error, which includes a breach of the security policy, fails the test."""
    with watched_page(browser) as page:
        yield page
    # The browser itself logs a failed request; the tests of the button cause those on purpose.
    assert [error for error in page.errors if not (page.posts and "Failed to load" in error)] == []


@pytest.fixture(scope="module")
def shared_page(browser):
    with watched_page(browser) as page:
        yield page


@pytest.fixture
def reader(shared_page):
    """A page for tests that store nothing. A new one needs a new process, and compiles axe anew."""
    shared_page.errors.clear()
    shared_page.emulate_media(color_scheme="light")
    shared_page.set_viewport_size(DESKTOP)
    yield shared_page
    assert shared_page.errors == []


def violations(page):
    # Preloading would have axe fetch the stylesheet, which a page on disk may not do.
    options = {"resultTypes": ["violations"], "preload": False}
    found = page.evaluate("async (options) => (await axe.run(options)).violations", options)
    return [(rule["id"], [node["html"] for node in rule["nodes"]][:3]) for rule in found]


def check_both_themes(page):
    page.evaluate(Axe().axe_script)
    for theme, size in (("light", DESKTOP), ("dark", PHONE)):
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size(size)
        assert violations(page) == [], theme
        assert page.evaluate(OVERFLOW) == 0


@pytest.mark.parametrize(
    "name",
    [
        "index",
        "how-it-works",
        "results",
        "runs/gap/finding-gap-2",
        "runs/gap/review",
        "runs/regression/review",
        "runs/board/finding-probe-1",
        "runs/board/review",
        "runs/difference/review",
        "runs/partial/review",
        "runs/interrupted/review",
        "runs/failed/review",
    ],
)
def test_a_page_opened_from_disk_is_accessible_and_fits_a_phone(reader, site, name):
    reader.goto((site / f"{name}.html").as_uri())
    expect(reader.locator("html")).to_have_class("scripted")
    expect(reader.locator("body")).to_have_css("margin-top", "0px")
    # One row of each list stands for the rest.
    reader.evaluate("document.querySelectorAll('.row + .row').forEach((row) => row.remove())")
    reader.evaluate(UNFOLD)
    check_both_themes(reader)


@pytest.mark.parametrize("step", ["gap/tour.html#replay", "board/tour.html#board"])
def test_the_tour_is_accessible(reader, site, step):
    reader.goto(f"{site.as_uri()}/runs/{step}")
    check_both_themes(reader)


@pytest.mark.parametrize("record", [hostile(gap_record()), large_record(60)], ids=["odd", "long"])
def test_odd_text_and_long_fences_still_fit_a_phone(reader, tmp_path, record):
    reader.set_viewport_size(PHONE)
    reader.goto(write_page(record, tmp_path).as_uri())
    reader.evaluate(UNFOLD)
    assert reader.evaluate(OVERFLOW) == 0


def test_the_policy_stops_a_script_that_got_into_a_page(browser, tmp_path):
    path = write_page(gap_record(), tmp_path)
    html = path.read_text(encoding="utf-8")
    path.write_text(html.replace("</main>", "<script>window.ran = 1</script>"), encoding="utf-8")
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(path.as_uri())
        assert page.evaluate("window.ran") is None


def test_with_no_script_the_tour_is_one_page_with_no_dead_buttons(browser, site):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((site / "runs/gap/tour.html").as_uri())
        assert page.locator(".step:visible").count() == 7
        assert page.locator("button:visible").count() == 0


def test_the_tour_by_mouse_keyboard_and_history(page, site):
    def expect_step(name):
        expect(page.locator(".step:visible")).to_have_id(name)
        assert page.evaluate(OVERFLOW) == 0

    page.set_viewport_size(PHONE)
    page.goto(f"{site.as_uri()}/index.html?demo")
    expect_step("change")
    page.keyboard.press("ArrowLeft")
    page.get_by_role("link", name="Next").click()
    expect_step("replay")
    page.keyboard.press("Enter")
    expect_step("gap")
    page.go_back()
    expect_step("replay")
    page.go_forward()
    page.reload()
    expect_step("gap")
    for name in ("why", "test", "differences", "answer", "answer"):
        page.keyboard.press("ArrowRight")
        expect_step(name)
    expect(page.get_by_role("link", name="Next")).to_be_hidden()
    expect(page.get_by_role("link", name="All the evidence →")).to_be_in_viewport()
    page.get_by_role("link", name="Back").click()
    expect_step("differences")


def test_the_tour_keeps_its_place_and_its_keys(page, site):
    page.goto(f"{site.as_uri()}/runs/gap/tour.html#replay")
    entries = page.evaluate("history.length")
    page.locator("[aria-current=step]").click()
    page.locator(".skip").focus()
    page.keyboard.press("Enter")
    expect(page.locator("#replay h2")).to_be_focused()
    assert page.evaluate("history.length") == entries
    page.get_by_role("slider").click()
    expect(page.get_by_role("slider")).not_to_be_focused()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".step:visible")).to_have_id("gap")


def test_a_bar_of_the_replay_opens_its_run_every_time(page, site):
    page.set_viewport_size(PHONE)
    page.goto((site / "runs/gap/review.html").as_uri())
    bar = page.locator(".lanes .missed").first
    assert bar.bounding_box()["width"] >= 8
    for _ in range(2):
        bar.click()
        expect(page.locator(":target .output")).to_be_in_viewport()
        page.locator(":target > summary").click()


def test_demo_on_a_review_opens_its_own_tour(page, url):
    page.goto(f"{url}/runs/board/review.html?demo")
    expect(page).to_have_url(f"{url}/runs/board/tour.html?demo")


def stop_the_clock(page):
    page.clock.install(time=0)
    page.clock.pause_at(3600)


def test_the_replay_plays_pauses_and_steps(page, site):
    stop_the_clock(page)
    page.goto((site / "runs/gap/review.html").as_uri())
    clock, standing = page.locator(".clock"), page.locator(".replay .fence i:not(.waiting)")
    expect(standing).to_have_count(12)
    page.get_by_role("button", name="Play").click()
    expect(standing).to_have_count(0)
    page.clock.run_for(1100)
    page.get_by_role("button", name="Pause").click()
    page.clock.run_for(5000)
    expect(clock).to_have_text("2 of 17 runs · 1.2 s")
    page.get_by_role("button", name="Step").click()
    expect(page.locator(".caption")).to_have_text(
        "Line 6, total >= 50 changed to not total >= 50: caught. Its output"
    )
    expect(standing).to_have_count(2)
    page.get_by_role("button", name="Play").click()
    page.clock.run_for(60_000)
    expect(page.locator(".caption")).to_contain_text("10 caught, 2 missed")
    expect(page.get_by_role("button", name="Play")).to_be_visible()


@pytest.mark.parametrize(("motion", "button"), [("reduce", "Play"), ("no-preference", "Pause")])
def test_the_tour_starts_the_replay_unless_motion_is_reduced(page, site, motion, button):
    stop_the_clock(page)
    page.emulate_media(reduced_motion=motion)
    page.goto(f"{site.as_uri()}/runs/gap/tour.html#replay")
    expect(page.locator("[data-action=play]")).to_have_text(button)


def test_a_link_unfolds_the_run_that_it_points_to(page, site):
    page.goto((site / FINDING).as_uri())
    page.locator(".grid .point a").click()
    expect(page.locator(":target .output")).to_be_in_viewport()


def test_copy_gives_the_exact_patch(page, url):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{url}/{FINDING}")
    page.locator(".code-label .copy").click()
    expect(page.locator(".code-label .copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == gap_record().findings[0].test.patch


def ask(page, state):
    box = page.locator(".ask").first
    box.get_by_role("button", name="Ask Nemotron").click(force=True)
    expect(box).to_have_attribute("data-state", state)
    expect(box.locator(".recorded")).to_be_visible()
    return box.locator(".fresh").text_content()


def test_a_live_answer_is_asked_for_once_in_a_browser(page, site, runs):
    with redis_server() as database, upstash_server(database) as upstash, ModelServer() as model:
        model.on(None, "Customers would be overcharged.")
        with serving(site, timed_app(runs, upstash.environment | model.environ)) as port:
            page.goto(f"http://127.0.0.1:{port}/{FINDING}")
            assert "Customers would be overcharged." in ask(page, "live")
            expect(page.locator(".recorded").first).to_contain_text(f"Recorded answer from {MODEL}")
            page.goto(f"http://127.0.0.1:{port}/runs/gap/review.html")
            assert "asked earlier in this browserCustomers would" in ask(page, "given")
    assert [post.post_data_json for post in page.posts] == [{"run": "gap", "finding": "gap-1"}]


def test_a_refusal_shows_the_recorded_answer_and_does_not_count(page, url):
    page.goto(f"{url}/runs/board/finding-probe-1.html")
    expect(page.locator(".recorded").first).to_be_hidden()
    assert ask(page, "recorded").startswith("No live answer")
    expect(page.locator(".recorded").first).to_contain_text("from execution, not from a model")
    page.route("**/api/ask", lambda route: route.fulfill(json=LIVE))
    assert "from fresh/model, just nowIt is <img src=x> that matters." in ask(page, "live")
    check_both_themes(page)


def test_every_failure_ends_in_words(page, url):
    refusal = {"answer": "Recorded.", "model": None, "live": False, "reason": "All used up."}
    replies = [
        ({"json": refusal | {"retry_after": 610}}, "All used up. Try again in 11 minutes."),
        ({"status": 500, "json": LIVE}, "gave no answer"),
        ({"json": refusal | {"retry_after": 20_000}}, "Try again in 6 hours."),
        ({"body": "<html>"}, "gave no answer"),
        ({"body": "null"}, "gave no answer"),
        ({"json": LIVE | {"answer": " "}}, "gave no answer"),
    ]
    page.goto(f"{url}/{FINDING}")
    for reply, words in replies:
        page.route("**/api/ask", lambda route, _, reply=reply: route.fulfill(**reply), times=1)
        assert words in ask(page, "recorded")
    page.route("**/api/ask", lambda route: route.abort())
    assert "gave no answer" in ask(page, "recorded")
    assert len(page.posts) == len(replies) + 1


def test_silence_ends_in_the_recorded_answer(page, url):
    stop_the_clock(page)
    held = []
    page.route("**/api/ask", lambda route: held.append(route))
    page.goto(f"{url}/{FINDING}")
    ask(page, "asking")
    ask(page, "asking")
    page.clock.run_for(25_000)
    expect(page.locator(".fresh").first).to_contain_text("took too long. Try again in a minute.")
    assert len(page.posts) == 1
    for route in held:
        route.abort()


def test_with_storage_blocked_an_answer_lasts_as_long_as_the_page(page, url):
    page.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw 0 }})")
    page.route("**/api/ask", lambda route: route.fulfill(json=LIVE))
    page.goto(f"{url}/{FINDING}")
    ask(page, "live")
    ask(page, "given")
    assert len(page.posts) == 1


def test_from_disk_the_button_explains_itself(page, site):
    page.goto((site / FINDING).as_uri())
    assert "plain file, with no server" in ask(page, "recorded")
    assert page.posts == []
