"""What the tasks share. Like them, it knows nothing of Sallyport."""

import os
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

USER = os.environ["APP_USER"]
PASSWORD = os.environ["APP_PASSWORD"]


@contextmanager
def open_page():
    """Yields a page. Arguments, if there are any, name a browser and its flags."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        options = {"executable_path": sys.argv[1], "args": sys.argv[2:]} if sys.argv[1:] else {}
        browser = playwright.chromium.launch(**options)
        page = browser.new_page()
        page.on("pageerror", lambda error: print("page error:", error))
        yield page
        browser.close()
