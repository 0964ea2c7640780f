"""What the tasks share. Like them, it knows nothing of Sallyport."""

import os
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

USER = os.environ["APP_USER"]
PASSWORD = os.environ["APP_PASSWORD"]
# Where a task leaves its sign-in for a later program, if anywhere.
SESSION = os.environ.get("APP_SESSION")


@contextmanager
def open_page(resumed: bool = False):
    """Yields a page. Arguments, if there are any, name a browser and its flags."""
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        options = {"executable_path": sys.argv[1], "args": sys.argv[2:]} if sys.argv[1:] else {}
        browser = playwright.chromium.launch(**options)
        page = browser.new_page(storage_state=SESSION if resumed else None)
        page.on("pageerror", lambda error: print("page error:", error))
        yield page
        if SESSION and not resumed:
            page.context.storage_state(path=SESSION)
        browser.close()
