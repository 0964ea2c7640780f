"""browser-use clicks a link to a file, and prints what it got as cases.js does."""

import asyncio
import json
from pathlib import Path

from browser_use import Browser
from browser_use.browser.events import ClickElementEvent, FileDownloadedEvent

PAGE = "https://app.test/?html=<a href=/redirect?to=https://assets.test/file>File</a>"


async def main():
    browser = Browser(headless=True, downloads_path="downloads", enable_default_extensions=False)
    await browser.start()
    await browser.navigate_to(PAGE)
    links = []
    while not links:
        state = await browser.get_browser_state_summary(include_screenshot=False)
        links = [node for node in state.dom_state.selector_map.values() if node.tag_name == "a"]
    downloaded = asyncio.create_task(browser.event_bus.expect(FileDownloadedEvent, timeout=20))
    await browser.event_bus.dispatch(ClickElementEvent(node=links[0]))
    file = Path((await downloaded).path)
    print("case link:", json.dumps([file.name, file.read_text()], separators=(",", ":")))
    await browser.kill()


asyncio.run(main())
