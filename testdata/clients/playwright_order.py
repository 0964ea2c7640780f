"""An ordinary Playwright program. It takes the steps that it is given, and prints how each ended."""

import sys

from playwright.sync_api import Error, sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch()
    page = browser.new_page()
    page.goto("https://shop.test/")
    steps = {
        "click": lambda: page.click("#pay"),
        "thanks": lambda: page.wait_for_selector("#thanks"),
        "missing": lambda: page.click("#missing", timeout=500),
    }
    for step in sys.argv[1:]:
        try:
            steps[step]()
            print(f"{step}: done")
        except Error as error:
            print(f"{step}: {error.message.splitlines()[0]}")
    browser.close()
