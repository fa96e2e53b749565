"""The dashboard, in headless Chromium."""

import re
import shutil
from urllib.parse import unquote

import pytest
from harness import PATIENCE_S
from playwright.sync_api import expect, sync_playwright

MARKUP = "<img src=x onerror=document.title=1><b>bold</b>"
expect.set_options(timeout=PATIENCE_S * 1000)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    assert path, "these tests need Debian's package chromium"
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=path, args=[only_loopback])


@pytest.fixture
def page(browser):
    """A page that must raise no error, break no content policy and ask only its own server."""
    page, problems = browser.new_page(), []
    page.set_default_timeout(PATIENCE_S * 1000)
    page.on("pageerror", lambda error: problems.append(error))
    # The sign-in begins with a 401.
    page.on("console", lambda line: line.type != "error" or "Failed to load" in line.text or problems.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or problems.append(sent.url))
    yield page
    page.close()
    assert problems == []


def test_from_sign_in_and_the_empty_state_to_a_live_execution(serve, store, page):
    server = serve(FUELBOX_TOKEN="secret", FUELBOX_DATABASE_URL=store)
    assert "default-src 'none'" in page.goto(server.url).headers["content-security-policy"]
    for token, then in [("wrong", "That token is wrong"), ("secret", "No executions yet")]:
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_text(then)).to_be_visible()
    expect(page.locator("#example")).to_contain_text(f"curl {server.url}/v1/executions -H")

    with server.begin("kept = bytearray(40 << 20)\nwhile True: pass", id=MARKUP):
        cells = page.locator("#running td")
        expect(cells.first).to_have_text(MARKUP)
        expect(cells.last).to_have_text(re.compile(r"^4\d(\.\d)? MB of 100 MB"))
        expect(cells.nth(3)).not_to_have_text(cells.nth(3).inner_text())
    expect(page.locator("#running")).to_have_text("Nothing is running.")
    expect(page.locator("#history")).to_contain_text("CANCELLED")

    server.stop()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")


def test_charts_history_detail_and_alerts(serve, store, page):
    server = serve(FUELBOX_DATABASE_URL=store)
    for number in range(12):
        server.run(f"print({number})", metadata={"user": "ann"})
    for _ in range(20):
        failed = server.run(f"x = 1\nraise ValueError({MARKUP!r})", policy="agent", metadata={MARKUP: MARKUP})
    page.goto(server.url)

    expect(page.locator("#tiles")).to_contain_text("37.5%")
    expect(page.locator("#alerts")).to_contain_text(MARKUP)
    expect(page.locator("#errors")).to_contain_text(MARKUP)
    for chart, colour in zip(page.locator(".chart").all(), ["#E05252", *3 * ["#3F7FE8"]], strict=True):
        expect(chart).to_have_js_property("naturalWidth", 600)
        assert colour in unquote(chart.get_attribute("src"))

    rows = page.locator("#history tbody tr")
    expect(rows).to_have_count(25)
    rows.first.get_by_role("link").click()
    detail = page.get_by_role("dialog")
    expect(detail).to_contain_text(failed["execution_id"])
    expect(detail.locator(".culprit")).to_have_text(f"raise ValueError({MARKUP!r})")
    expect(detail.locator("dt").first).to_have_text(MARKUP)
    assert page.locator("b, img[src=x]").count() == 0
    detail.get_by_role("button", name="Close").click()

    page.get_by_role("button", name="Older").click()
    expect(rows).to_have_count(7)
    page.get_by_label("Status").select_option("FAILURE")
    expect(rows).to_have_count(20)
    page.get_by_label("Metadata").fill("user=ann")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator("#history")).to_contain_text("No execution matches")
    page.get_by_role("button", name="Clear").click()
    expect(rows).to_have_count(25)
    page.locator("#programs").get_by_role("button", name=failed["code_hash"][:16]).click()
    expect(rows).to_have_count(20)


def test_a_store_that_is_down_is_an_alert(serve, page, tmp_path):
    blocker = tmp_path / "metrics.db"
    blocker.mkdir()
    server = serve(FUELBOX_DATABASE_URL=f"sqlite:{blocker}")
    server.run("print(1)")
    page.goto(server.url)
    expect(page.locator("#alerts")).to_contain_text(re.compile("ACTIVE.*store_unwritable", re.DOTALL))
    expect(page.locator("#problem")).to_contain_text(str(blocker))

    blocker.rmdir()
    expect(page.locator("#alerts")).to_contain_text("ENDED")
    expect(page.locator("#history")).to_contain_text("SUCCESS")
    expect(page.locator("#problem")).to_be_hidden()
