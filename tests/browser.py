"""A real Chromium on the console, for tests, benchmarks and the check of an installed package."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@contextmanager
def console(browser, url, *, width=1280, expected_errors=(), **options):
    """A page on the console. Any error in it, or any outside request, fails the caller."""
    faults = []

    def note_message(message):
        if message.type == "error" and not any(text in message.text for text in expected_errors):
            faults.append(f"{message.text} at {message.location['url']}")

    def note_request(request):
        if not request.url.startswith((f"{url}/", "data:", "blob:")):
            faults.append(f"outside request: {request.url}")

    with browser.new_context(
        viewport={"width": width, "height": 900}, base_url=f"{url}/", **options
    ) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", note_message)
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", note_request)
        try:
            page.goto("")
            yield page
        finally:
            assert not faults, faults


def drop(page, texts):
    """Drop a file for each name and text."""
    files = page.evaluate_handle(
        """texts => {
            const held = new DataTransfer();
            for (const [name, text] of Object.entries(texts)) held.items.add(new File([text], name));
            return held;
        }""",
        texts,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": files})


def settle(page):
    """Wait until everything on the page has loaded and every chart is drawn."""
    # `expect` looks ever less often, which would blur the benchmark's times.
    page.evaluate(
        """patience => new Promise((done, fail) => {
            const pending = () => document.querySelector("[aria-busy=true], .chart:not(:has(.trace))");
            const look = () => (pending() ? setTimeout(look, 5) : done());
            setTimeout(() => fail(new Error(`still waiting for ${pending()?.outerHTML}`)), patience);
            look();
        })""",
        PATIENCE_MS,
    )


def visit(page, address):
    page.evaluate(
        """address => new Promise(done => {
            if (location.hash === address) return done();
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = address;
        })""",
        address,
    )
    settle(page)
