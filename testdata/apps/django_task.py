"""Signs in to Django's admin, browses, searches, edits, adds, and deletes in both of its ways."""

from browser import PASSWORD, USER, open_page
from playwright.sync_api import expect

with open_page() as page:
    message = page.locator(".messagelist")
    results = page.locator("#result_list")

    def search(text):
        page.locator("#searchbar").fill(text)
        page.get_by_role("button", name="Search").click()
        expect(results.locator("tbody tr")).to_have_count(1)

    page.goto("https://admin.test/admin/")
    page.get_by_label("Username").fill(USER)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()

    page.get_by_role("link", name="Users", exact=True).click()
    page.locator("#changelist-filter").get_by_role("link", name="No", exact=True).first.click()
    results.get_by_role("link", name="Email address").click()
    search("grace")
    results.get_by_role("link", name="grace").click()
    page.get_by_label("Email address").fill("grace@admin.test")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(message).to_contain_text("changed successfully")

    page.get_by_role("link", name="Groups", exact=True).click()
    page.get_by_role("link", name="Add group").click()
    page.get_by_label("Name:").fill("Auditors")
    page.locator("#id_permissions_from").select_option(label="auth | user | Can view user")
    page.get_by_role("link", name="Choose", exact=True).click()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(message).to_contain_text("added successfully")

    results.get_by_role("link", name="Interns").click()
    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Yes, I’m sure").click()
    expect(message).to_contain_text("deleted successfully")

    page.get_by_role("link", name="Users", exact=True).click()
    search("alan")
    results.locator(".action-select").check()
    page.get_by_label("Action:").select_option("delete_selected")
    page.get_by_role("button", name="Go", exact=True).click()
    page.get_by_role("button", name="Yes, I’m sure").click()
    expect(message).to_contain_text("Successfully deleted 1 user")
