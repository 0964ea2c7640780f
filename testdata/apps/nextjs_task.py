"""Signs in to a Next.js application, adds an item and deletes another, all by server actions."""

from browser import PASSWORD, USER, open_page
from playwright.sync_api import expect

with open_page() as page:
    items = page.get_by_role("listitem")

    page.goto("https://next.test/")
    expect(page.get_by_role("button", name="Sign in")).to_be_enabled()
    page.get_by_label("User").fill(USER)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(items).to_have_count(2)

    page.get_by_label("Name").fill("Brass gears")
    page.get_by_label("Quantity").fill("12")
    page.get_by_role("button", name="Add item").click()
    expect(items.last).to_contain_text("Brass gears (12)")

    items.filter(has_text="Oil").get_by_role("button", name="Delete").click()
    expect(items).to_have_count(2)
