"""Signs in to JupyterLab, makes a notebook, runs a cell that deletes a file, saves, and renames a file."""

from browser import PASSWORD, open_page
from playwright.sync_api import expect

with open_page() as page:
    files = page.locator(".jp-DirListing-content")
    notebook = page.locator(".jp-NotebookPanel")

    page.goto("https://lab.test/lab")
    page.get_by_label("Password or token").fill(PASSWORD)
    page.get_by_role("button", name="Log in", exact=True).click()
    expect(files).to_contain_text("old.csv")

    page.locator(".jp-LauncherCard[data-category=Notebook]").click()
    expect(page.get_by_text("Python 3 (ipykernel) | Idle")).to_be_visible()

    notebook.get_by_role("textbox").fill('import os; os.remove("old.csv")')
    notebook.get_by_role("button", name="Run this cell and advance").click()
    expect(notebook.locator(".jp-InputPrompt").first).to_have_text("[1]:")

    notebook.get_by_role("button", name="Save and create checkpoint").click()
    # The first save offers another name. Keeping this one only saves.
    page.get_by_role("button", name="Rename and Save").click()
    expect(page.locator(".lm-TabBar-tab.jp-mod-dirty")).to_have_count(0)

    files.get_by_text("draft.txt").click(button="right")
    page.get_by_role("menuitem", name="Rename").click()
    files.locator("input.jp-DirListing-editor").fill("notes.txt")
    page.keyboard.press("Enter")
    expect(files).to_contain_text("notes.txt")
