"""Adds an expense in a Streamlit application, approves all, ticks a box, filters, and deletes one."""

from browser import open_page
from playwright.sync_api import expect

with open_page() as page:
    page.goto("https://streamlit.test/")
    expect(page.get_by_text("Showing 2 of 2")).to_be_visible()

    page.get_by_label("Purpose").fill("Train")
    page.get_by_label("Euros").fill("85")
    page.get_by_role("button", name="Add expense").click()
    expect(page.get_by_text("Train: 85 euros, open")).to_be_visible()

    page.get_by_role("button", name="Approve all").click()
    expect(page.get_by_text("Train: 85 euros, approved")).to_be_visible()

    page.get_by_text("Send reminders").click()
    expect(page.get_by_text("Reminders are on")).to_be_visible()

    page.get_by_label("Filter").fill("taxi")
    page.get_by_label("Filter").press("Enter")
    expect(page.get_by_text("Showing 1 of 3")).to_be_visible()

    page.get_by_role("button", name="Delete Taxi").click()
    expect(page.get_by_text("Showing 0 of 2")).to_be_visible()
