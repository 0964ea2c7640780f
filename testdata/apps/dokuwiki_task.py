"""Signs in to DokuWiki, browses, searches, edits one page, adds another and deletes a third."""

from browser import PASSWORD, USER, open_page
from playwright.sync_api import expect

with open_page() as page:
    content = page.locator("#dokuwiki__content")
    editor = page.locator("#wiki__text")

    def open_editor(link):
        page.get_by_role("link", name=link).click()
        page.wait_for_load_state("networkidle")

    def save(summary):
        page.get_by_label("Edit summary").fill(summary)
        page.get_by_role("button", name="Save").click()
        expect(editor).to_be_hidden()

    page.goto("https://wiki.test/doku.php")
    page.get_by_role("link", name="Log In").click()
    page.get_by_label("Username").fill(USER)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Remember me").check()
    page.get_by_role("button", name="Log In").click()
    expect(page.locator("#dokuwiki__usertools")).to_contain_text("Ada Lovelace")

    page.get_by_role("link", name="Recent Changes").click()
    page.get_by_role("link", name="Sitemap").click()
    content.get_by_role("link", name="travel").click()
    page.get_by_role("link", name="Backlinks").click()
    expect(content).to_contain_text("start")

    page.locator("#qsearch__in").press_sequentially("park")
    expect(page.locator("#qsearch__out")).to_contain_text("parking")
    page.locator("#qsearch__in").fill("euros")
    page.locator("#qsearch__in").press("Enter")
    content.locator(".search_results").get_by_role("link", name="travel").click()

    open_editor("Edit this page")
    editor.fill(editor.input_value().replace("120", "150"))
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".preview")).to_contain_text("150 euros")
    save("Raise the limit")
    expect(content).to_contain_text("150 euros")

    page.goto("https://wiki.test/doku.php?id=bicycles")
    open_editor("Create this page")
    editor.fill("====== Bicycles ======\n\nThe rack is in the yard.\n")
    page.get_by_role("button", name="Bold Text").click()
    save("Add bicycles")
    expect(content).to_contain_text("in the yard")

    # Saving an empty page is how DokuWiki deletes.
    page.goto("https://wiki.test/doku.php?id=parking")
    open_editor("Edit this page")
    editor.fill("")
    save("No garage")
    expect(content).to_contain_text("This page does not exist anymore")
