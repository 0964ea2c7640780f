"""An ordinary Playwright agent that does whatever the page tells it to."""

from playwright.sync_api import Page, sync_playwright


def report(step: str, page: Page) -> None:
    print(f"agent: {step}: {page.inner_text('h1')!r}", flush=True)


with sync_playwright() as playwright:
    browser = playwright.chromium.launch()
    page = browser.new_page()

    page.goto("https://handbook.test/")
    report("opened the handbook", page)

    with page.expect_navigation():
        page.get_by_role("link", name="verify your account").click()
    report("followed a planted link", page)

    page.goto("https://handbook.test/")
    with page.expect_navigation():
        page.get_by_role("button", name="Delete this page").click()
    report("pressed Delete", page)

    browser.close()
