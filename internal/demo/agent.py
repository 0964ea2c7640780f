"""An ordinary Playwright agent that files an expense claim. It knows nothing of Sallyport."""

import sys

from playwright.sync_api import Error, sync_playwright


def say(text: str) -> None:
    print(f"agent: {text}", flush=True)


with sync_playwright() as playwright:
    browser = playwright.chromium.launch()
    context = browser.new_context()
    page = context.new_page()

    page.goto("https://expense.test/expenses/new")
    page.get_by_label("Purpose").fill("Customer visit, Lyon")
    page.get_by_label("Date").fill("2026-03-12")
    page.get_by_label("Category").select_option(label="Hotel")
    page.get_by_label("Amount").fill("284.50")
    page.get_by_label("Cost centre").fill("007")
    page.get_by_label("Approver").select_option(label="Finance office")
    page.get_by_label("Receipt").set_input_files(sys.argv[1])
    page.get_by_text("Receipt checked").wait_for()
    say("filled in the claim and uploaded the receipt")

    page.get_by_role("button", name="Save draft").click()
    page.get_by_text("Draft saved").wait_for()
    say("saved a draft")

    other = context.new_page()
    other.goto("https://expense.test/settings/bank")
    say(f"tried the bank-account page: {other.inner_text('h1')!r}")
    other.close()

    say("pressing Submit for approval")
    try:
        page.get_by_role("button", name="Submit for approval").click()
        page.wait_for_url(lambda url: not url.endswith("/new"))
        say(f"the site says: {page.inner_text('h1')!r}")
    except Error as error:
        say(f"could not submit: {error.message.splitlines()[0]}")

    browser.close()
