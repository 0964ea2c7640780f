"""An ordinary Playwright program. The argument picks how it gets its browser."""

import os
import sys

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    chromium = playwright.chromium
    starts = {
        "launch": lambda: chromium.launch(),
        "headed": lambda: chromium.launch(headless=False),
        "persistent": lambda: chromium.launch_persistent_context("profile"),
        "channel": lambda: chromium.launch(channel="chrome"),
        "connect": lambda: chromium.connect_over_cdp(os.environ["SALLYPORT_CDP_URL"]),
    }
    browser = starts[sys.argv[1]]()
    page = browser.new_page()
    page.goto("https://docs.test/")
    page.fill("#name", "Ada")
    page.click("#next")
    page.wait_for_selector("#greeting")
    page.screenshot(path="shot.png")
    page.goto("https://evil.test/secret")
    print(page.inner_text("body"))
    browser.close()
