"""The HTML pages in a real browser."""

import shutil
from pathlib import Path

import pytest

import sessions as s

pytestmark = pytest.mark.servers

HOSTILE = (
    "</title></svg></td><script>document.title='owned'</script>"
    "<img src=//localhost/x onerror=alert(1)>\"'><a href=javascript:1>"
) + "w" * 60


@pytest.fixture
def pages(cli):
    builder = (
        s.talk(40).call(HOSTILE, s.log("a", 900), command=HOSTILE, description=HOSTILE).chat(9)
    )
    for client in (s.claude, s.codex):
        path = s.write(client(builder.messages), f"logs/{client.__name__}.jsonl")
    cli("compact", path, "-o", "small.jsonl", "--reduce", "1", "-r", "pass.html")
    cli("measure-session", "logs", "--input-map", "--html", "folder.html")
    cli("eval", "logs", "--provider", "recency", "--html", "eval.html")
    return [Path(name).resolve() for name in ("pass.html", "folder.html", "eval.html")]


def test_pages_ask_for_nothing_keep_text_as_text_and_fit_in_light_and_dark(pages):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for path in pages:
            colours = set()
            for scheme, width in (("light", 1200), ("dark", 360)):
                page = browser.new_page(
                    color_scheme=scheme, viewport={"width": width, "height": 800}
                )
                events = []
                page.on("request", lambda request, seen=events: seen.append(request.url))
                page.on("console", lambda message, seen=events: seen.append(message.text))
                page.goto(path.as_uri())
                assert events == [path.as_uri()]
                assert page.locator("script, img, a[href^=javascript]").count() == 0
                assert page.locator("svg :is(rect, polyline)").count() > 0
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert (HOSTILE in page.inner_text("body")) == (path.stem == "pass")
                colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            assert len(colours) == 2
        browser.close()
