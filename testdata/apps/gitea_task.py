"""Signs in to Gitea, browses, searches, edits a file, and takes an issue from creation to deletion."""

import re

from browser import PASSWORD, USER, open_page
from playwright.sync_api import expect

with open_page() as page:
    page.on("dialog", lambda dialog: dialog.accept())

    page.goto("https://git.test/")
    page.get_by_role("link", name="Sign In").click()
    page.get_by_label("Username or Email Address").fill(USER)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign In", exact=True).click()
    expect(page.locator(".dashboard").first).to_be_visible()

    page.get_by_role("link", name="Explore").click()
    page.get_by_placeholder("Search repos").fill("engine")
    page.get_by_placeholder("Search repos").press("Enter")
    expect(page).to_have_url(re.compile("q=engine"))
    page.get_by_role("link", name="engine", exact=True).click()
    page.get_by_role("button", name="Star", exact=True).click()
    expect(page.get_by_role("button", name="Unstar")).to_be_visible()
    page.get_by_role("link", name="1 Commit").click()
    expect(page.locator("#commits-table")).to_contain_text("Initial commit")
    page.go_back()

    page.locator("#repo-files-table").get_by_role("link", name="README.md").click()
    page.locator("a[href*='/_edit/']").click()
    page.locator(".monaco-editor .view-lines").click()
    page.keyboard.type("Weaves algebra.")
    page.locator("[name=commit_summary]").fill("Describe the engine")
    page.get_by_role("button", name="Commit Changes").click()
    expect(page.locator(".file-view")).to_contain_text("Weaves algebra.")

    page.locator("a[href='/ada/engine/issues']").click()
    page.locator(".issue-list-search [name=q]").fill("jam")
    with page.expect_navigation():
        page.locator(".issue-list-search [name=q]").press("Enter")
    expect(page.locator("#issue-list")).to_contain_text("Cards jam")

    page.get_by_role("link", name="New Issue").click()
    page.get_by_placeholder("Title").fill("Mill is slow")
    page.get_by_placeholder("Leave a comment").fill("It takes **three** minutes.")
    page.locator("[data-tab-for=markdown-previewer]").click()
    expect(page.locator("[data-tab-panel=markdown-previewer] strong")).to_have_text("three")
    page.get_by_role("button", name="Create Issue").click()

    page.wait_for_url("**/issues/2")
    page.locator("#issue-title-edit-show").click()
    page.locator("#issue-title-editor input").fill("Mill is too slow")
    with page.expect_navigation():
        page.locator("#issue-title-editor").get_by_role("button", name="Save").click()

    page.locator("#comment-form textarea").fill("Oil helps.")
    with page.expect_navigation():
        page.locator("#comment-form").get_by_role("button", name="Comment", exact=True).click()
    comment = page.locator(".timeline-item.comment", has_text="Oil helps.")
    comment.locator(".context-dropdown").click()
    comment.locator(".delete-comment").click()
    expect(comment).to_have_count(0)

    with page.expect_navigation():
        page.get_by_role("button", name="Close Issue").click()
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()

    page.locator(".issue-content-right").get_by_role("button", name="Delete").click()
    page.locator("#sidebar-delete-issue").get_by_role("button", name="Yes").click()
    page.wait_for_url("**/issues")
