"""browser-use with a window, and with the permissions that it grants by default."""

import asyncio

from browser_use import Browser

ASK = """() => navigator.permissions.query({name: 'clipboard-read'})
    .then(({state}) => `case ${location.host}: ${state} ${/\\w*Chrome/.exec(navigator.userAgent)}`)"""


async def main():
    browser = Browser(headless=False)
    await browser.start()
    for host in ("a.wild.test", "other.test"):
        await browser.navigate_to(f"https://{host}/")
        page = await browser.must_get_current_page()
        print(await page.evaluate(ASK))
    print("case screenshot:", (await browser.take_screenshot())[1:4].decode())
    await browser.kill()


asyncio.run(main())
