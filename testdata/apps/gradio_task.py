"""Searches a Gradio application key by key, adds an employee, removes another, and runs the payroll."""

from browser import open_page
from playwright.sync_api import expect

with open_page() as page:
    page.goto("https://gradio.test/")
    expect(page.get_by_text("Charles: 3000")).to_be_visible()

    # Gradio merges the keys that come while it waits for an answer, so each key waits for its own.
    for typed in ("g", "gr", "gra"):
        page.get_by_label("Search").press_sequentially(typed[-1])
        expect(page.get_by_text(f"Staff matching “{typed}”")).to_be_visible()

    page.get_by_label("Name").fill("Alan")
    page.get_by_label("Salary").fill("3500")
    page.get_by_role("button", name="Add employee").click()
    expect(page.get_by_text("Added Alan")).to_be_visible()

    page.get_by_label("Name").fill("Charles")
    page.get_by_role("button", name="Remove employee").click()
    expect(page.get_by_text("Removed Charles")).to_be_visible()

    page.get_by_role("button", name="Run payroll").click()
    expect(page.get_by_text("Paid 7500")).to_be_visible()
