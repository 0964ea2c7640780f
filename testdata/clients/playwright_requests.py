"""Sends requests from Playwright's own process, and prints what became of each."""

import contextlib

from playwright.sync_api import Error, Route, sync_playwright


def relay(route: Route) -> None:
    response = route.fetch()
    print("routed", response.status)
    route.fulfill(response=response)


with sync_playwright() as playwright:
    browser = playwright.chromium.launch()
    page = browser.new_page()
    page.goto("https://shop.test/enter")
    print("read", page.request.get("https://shop.test/read").status)
    print("renewed", page.request.get("https://shop.test/renew").headers["set-cookie"])
    page.goto("https://shop.test/after")
    try:
        page.request.post("https://evil.test/post")
    except Error:
        print("undeclared failed")
    print("post", page.request.post("https://shop.test/post", form={"item": "7"}).status)
    page.route("**/routed", relay)
    with page.expect_response("**/routed"), contextlib.suppress(Error):
        page.get_by_role("button").click()
    browser.close()
