"""The page in a real browser, which opens nothing but local files."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = ["--disable-quic", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND"]

pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium")


@pytest.fixture(scope="module")
def visit():
    assert CHROMIUM, "CI must have Chromium"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)

        def visit(path, width):
            """The page with everything unfolded, and its console messages, errors and further requests."""
            page, noise = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
            page.on("console", lambda message: noise.append(message.text))
            page.on("pageerror", lambda error: noise.append(str(error)))
            page.on("request", lambda request: noise.append(request.url) if request.url != path.as_uri() else None)
            page.goto(path.as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
            return page, noise

        yield visit
        browser.close()


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_is_whole_quiet_and_fits(visit, folder, awkward, width):
    page, noise = visit(folder / "report.html", width)
    widths = page.evaluate("Promise.all([...document.images].map(image => image.decode().then(() => image.width)))")
    assert len(widths) > 30
    assert min(widths) > 300
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert set(awkward) <= set(page.locator("#final td").all_inner_texts())
    assert noise == []


def test_a_method_stays_in_sight_while_its_row_scrolls_on_a_phone(visit, folder):
    page, _ = visit(folder / "report.html", 360)
    table = page.locator("#tune .scroll").first
    before = table.locator("td").first.bounding_box()["x"]
    assert table.evaluate("table => { table.scrollLeft = 999; return table.scrollLeft }") > 50
    assert table.locator("td").first.bounding_box()["x"] == pytest.approx(before, abs=1)


def test_the_browser_would_notice_an_error_and_a_request(visit, tmp_path):
    (tmp_path / "bad.html").write_text('<img src="lost.png"><script>undefinedName</script>')
    noise = " ".join(visit(tmp_path / "bad.html", 360)[1])
    assert "lost.png" in noise
    assert "undefinedName" in noise
