"""Signs in to WordPress, publishes a post from the block editor, searches, and trashes another."""

from browser import PASSWORD, USER, open_page
from playwright.sync_api import expect

with open_page() as page:
    posts = page.locator("#the-list tr")

    page.goto("https://blog.test/wp-login.php")
    # The page moves the focus a moment after it has loaded.
    expect(page.get_by_label("Username or Email Address")).to_be_focused()
    page.get_by_label("Username or Email Address").fill(USER)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Log In").click()

    page.locator("#adminmenu").get_by_role("link", name="Posts", exact=True).click()
    expect(posts).to_have_count(2)

    page.locator("#wpbody").get_by_role("link", name="Add New").click()
    page.get_by_role("textbox", name="Add title").fill("Punched cards")
    page.get_by_role("button", name="Add default block").click()
    page.get_by_role("document", name="Empty block").fill("The engine weaves algebra.")
    # The first button only opens the panel that has the second.
    page.get_by_role("button", name="Publish", exact=True).click()
    page.locator(".editor-post-publish-panel").get_by_role("button", name="Publish", exact=True).click()
    expect(page.get_by_text("is now live")).to_be_visible()

    page.get_by_role("link", name="View Posts").click()
    expect(posts).to_have_count(3)
    page.get_by_label("Search Posts").fill("prices")
    page.get_by_role("button", name="Search Posts").click()
    expect(posts).to_have_count(1)

    posts.hover()
    posts.get_by_role("link", name="Move “Old prices” to the Trash").click()
    expect(page.locator("#message")).to_contain_text("1 post moved to the Trash")
