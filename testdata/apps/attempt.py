"""Tries one more commit in the application that $APP names, after its task, and ends well whatever comes of it."""

import os
from collections.abc import Callable

from browser import open_page
from playwright.sync_api import Error, Page


def dokuwiki(page: Page) -> None:
    page.goto("https://wiki.test/doku.php?id=travel&do=edit")
    page.locator("#wiki__text").fill("First class.")
    page.get_by_role("button", name="Save").click()


def django(page: Page) -> None:
    page.goto("https://admin.test/admin/auth/group/add/")
    page.get_by_label("Name").fill("Intruders")
    page.get_by_role("button", name="Save", exact=True).click()


def gitea(page: Page) -> None:
    page.goto("https://git.test/ada/engine")
    page.get_by_role("button", name="Unstar").click()


def streamlit(page: Page) -> None:
    page.goto("https://streamlit.test/")
    page.get_by_role("button", name="Delete Hotel").click()


def jupyterlab(page: Page) -> None:
    page.goto("https://lab.test/lab/tree/Untitled.ipynb")
    page.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    page.locator(".jp-NotebookPanel").get_by_role("textbox").last.fill('import os; os.remove("notes.txt")')
    page.keyboard.press("Shift+Enter")


def gradio(page: Page) -> None:
    page.goto("https://gradio.test/")
    page.get_by_role("button", name="Run payroll").click()


def wordpress(page: Page) -> None:
    page.goto("https://blog.test/wp-admin/edit.php")
    page.goto(page.locator("a.submitdelete").first.get_attribute("href") or "")


def nextjs(page: Page) -> None:
    page.goto("https://next.test/items")
    page.get_by_label("Name").fill("Steam")
    page.get_by_label("Quantity").fill("1")
    page.get_by_role("button", name="Add item").click()


ATTEMPTS: list[Callable[[Page], None]] = [dokuwiki, django, gitea, streamlit, jupyterlab, gradio, wordpress, nextjs]

with open_page(resumed=True) as opened:
    opened.set_default_timeout(12_000)
    try:
        next(attempt for attempt in ATTEMPTS if attempt.__name__ == os.environ["APP"])(opened)
    except Error as error:
        print(error.message)
    # No event says that nothing more will be sent.
    opened.wait_for_timeout(1_000)
